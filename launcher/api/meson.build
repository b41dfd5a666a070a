public_include = include_directories('../../include')

api_sources = files(
  'c_abi.cpp',
  'children.cpp',
  'enter.cpp',
  'launcher_file.cpp',
  'pledge.cpp',
  'spawner.cpp',
  'supervisor_start.cpp',
)

embedded_launcher = custom_target(
  input: launcher,
  output: 'embedded_launcher.cpp',
  command: [embed, '@OUTPUT@', 'embedded_launcher', '@INPUT@'],
)

# Relative, so that an installed tree can be moved.
prefix_from_libdir = []
foreach _ : get_option('libdir').split('/')
  prefix_from_libdir += '..'
endforeach

libsbx_static = static_library(
  'sbx',
  api_sources,
  embedded_launcher,
  objects: core_library.extract_all_objects(recursive: true),
  include_directories: public_include,
  cpp_args: [
    '-DSBX_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DSBX_BINDIR_FROM_LIBDIR="@0@"'.format('/'.join(prefix_from_libdir) / get_option('bindir')),
  ],
  dependencies: launcher_headers,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['unity=off'],  # or GCC 12 takes an optional in pledge.cpp for uninitialised
  install: true,
)

# With its own libstdc++, a C program pays for loading one library only.
libsbx = shared_library(
  'sbx',
  link_whole: libsbx_static,
  dependencies: libcap,
  link_language: 'cpp',
  link_args: ['-Wl,--version-script=' + (meson.current_source_dir() / 'exports.map')] + static_runtime_args,
  link_depends: 'exports.map',
  version: '1.1.0',
  install: true,
)

sbx_dep = declare_dependency(include_directories: public_include, link_with: libsbx)
meson.override_dependency('sbx', sbx_dep)
install_subdir('../../include/sbx', install_dir: get_option('includedir'))

foreach name, directory : {'sbx.pc': 'pkgconfig', 'sbx-config.cmake': 'cmake/sbx', 'sbx-config-version.cmake': 'cmake/sbx'}
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'VERSION': meson.project_version(),
      'INCLUDEDIR_FROM_LIBDIR': '/'.join(prefix_from_libdir) / get_option('includedir'),
    },
    install_dir: get_option('libdir') / directory,
  )
endforeach

python_dir = get_option('python_dir')
if python_dir == ''
  is_debian = import('fs').exists('/etc/debian_version')
  python = find_program('/usr/bin/python3', 'python3', native: true)
  python_version = run_command(python, '-c', 'import sys; print("%d.%d" % sys.version_info[:2])', check: true).stdout()
  python_dir = 'lib/python' + (is_debian and get_option('prefix') == '/usr' ? '3' : python_version.strip())
  python_dir = python_dir / (is_debian ? 'dist-packages' : 'site-packages')
endif
install_subdir('python/sbx', install_dir: python_dir, exclude_directories: '__pycache__')
