inject_include = include_directories('.')

confine_sources = files(
  'confine/apply.cpp',
  'confine/builtin_grants.cpp',
  'confine/environment.cpp',
  'confine/layers.cpp',
  'confine/rulesets.cpp',
  'confine/stage_two.cpp',
  'confine/wire.cpp',
  'kernel/fd.cpp',
  'kernel/syscalls.cpp',
  'landlock/ruleset.cpp',
  'seccomp/assembler.cpp',
  'seccomp/decision.cpp',
  'seccomp/filter.cpp',
  'seccomp/promise.cpp',
  'seccomp/rule.cpp',
)

# clang stops evaluating the rule table early unless told otherwise.
confine_args = cpp.get_supported_arguments('-fconstexpr-steps=20000000')

# The filter's compiler is the one hot loop of a launch, and its accessors have to be inlined.
as_one_unit = ['unity=on', 'unity_size=100']
confine_library = static_library(
  'sbx_confine',
  confine_sources,
  cpp_args: confine_args + (get_option('fuzzers') ? ['-fsanitize=fuzzer-no-link'] : []),
  include_directories: inject_include,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: as_one_unit + (get_option('optimization') == 's' ? ['optimization=2'] : []),
)

# Each of these would otherwise call into libc or libstdc++, which the injector must do without.
freestanding_args = [
  '-fno-exceptions',
  '-fno-rtti',
  '-fno-stack-protector',
  '-fno-asynchronous-unwind-tables',
  '-fno-unwind-tables',
  '-fno-lto',
  '-include', meson.current_source_dir() / 'preload/freestanding.hpp',
] + cpp.get_supported_arguments('-fno-tree-loop-distribute-patterns')

# Every launch copies and maps it, so it is always built small, whatever the build type.
injector_options = ['optimization=s', 'debug=false', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false']

injector_runtime = static_library(
  'injector_runtime',
  'preload/runtime.cpp',
  cpp_args: freestanding_args + '-fno-builtin',
  override_options: injector_options,
)

injector_parts = static_library(
  'injector_parts',
  confine_sources,
  'preload/constructor.cpp',
  cpp_args: confine_args + freestanding_args,
  gnu_symbol_visibility: 'inlineshidden',
  include_directories: inject_include,
  override_options: injector_options + as_one_unit,
)

injector_link_args = ['-nostdlib', '-s', '-Wl,-z,norelro,--hash-style=gnu,--build-id=none']
injector_link_args += cpp.get_supported_link_arguments('-Wl,-z,noseparate-code')
# Stage 2 has to come before the constructors of other libraries. musl has no such flag, and neither have some of its linkers.
if is_glibc or cpp.has_link_argument('-Wl,-z,initfirst')
  injector_link_args += '-Wl,-z,initfirst'
endif
injector_settings = {
  'cpp_args': freestanding_args,
  'include_directories': inject_include,
  'gnu_symbol_visibility': 'inlineshidden',
  'link_whole': [injector_parts, injector_runtime],
  'link_args': injector_link_args + ['-Wl,--version-script=' + meson.current_source_dir() / 'preload/exports.map'],
  'link_depends': 'preload/exports.map',
  'override_options': injector_options,
}
injector = shared_library('sbinject', 'preload/whole_policy.cpp', install: true, kwargs: injector_settings)

# LD_PRELOAD names the installed file by its path, and then by this descriptor. As that is also its soname, glibc's
# loader goes through /proc only if the path has failed.
stage_two_fd = 47
stage_two_injector = shared_library(
  'sbinject-stage2',
  'preload/stage_two_only.cpp',
  install: true,
  install_dir: get_option('libdir') / 'sbx',
  kwargs: injector_settings + {
    'link_args': injector_settings['link_args'] + '-Wl,-soname,/proc/self/fd//@0@'.format(stage_two_fd),
  },
)

# A thread that is cancelled in accept unwinds through it. Arm's atomics would otherwise call into libgcc.
serving_args = ['-fasynchronous-unwind-tables'] + (host_machine.cpu_family() == 'aarch64' ? ['-mno-outline-atomics'] : [])
serving_injector = shared_library(
  'sbinject-serving',
  'preload/narrowing.cpp',
  'preload/serving.cpp',
  install: true,
  kwargs: injector_settings + {
    'cpp_args': freestanding_args + serving_args,
    'link_args': injector_link_args + ['-Wl,--version-script=' + meson.current_source_dir() / 'preload/serving.map'],
    'link_depends': 'preload/serving.map',
  },
)
