# Linked dynamically, so that it gets the system's updates of OpenSSL.
openssl = dependency('openssl', version: '>=3', required: get_option('http'))
http_core = disabler()
if not openssl.found() or not cpp.has_header('boost/beast/http/basic_parser.hpp', required: get_option('http'))
  subdir_done()
endif

http_library = static_library(
  'sbx_http',
  'authority.cpp',
  'exchange.cpp',
  'judge.cpp',
  'keystore.cpp',
  'message.cpp',
  'opening.cpp',
  'push.cpp',
  'session.cpp',
  'stream.cpp',
  'vault.cpp',
  cpp_args: get_option('fuzzers') ? ['-fsanitize=fuzzer-no-link'] : [],
  dependencies: [launcher_headers, openssl],
)
http_core = declare_dependency(link_with: [http_library, core_library], dependencies: [launcher_headers, openssl])

executable(
  'sbx-http',
  link_whole: static_library('sbx_http_main', 'main.cpp', dependencies: [launcher_headers, openssl]),
  dependencies: http_core,
  link_args: static_runtime_args,
  install: true,
  install_dir: get_option('libdir') / 'sbx',
)
