bench_sources = files(
  'http.cpp',
  'lasting.cpp',
  'launches.cpp',
  'main.cpp',
  'observing.cpp',
  'race.cpp',
  'relay.cpp',
  'running.cpp',
  'sizes.cpp',
  'spawns.cpp',
  'workloads.cpp',
)

executable('bench', bench_sources, dependencies: support)

if get_option('b_sanitize') != 'none'
  subdir_done()
endif
executable(
  'floor',
  'floor/floor.cpp',
  cpp_args: confine_args,
  include_directories: inject_include,
  link_with: confine_library,
  link_args: '-static',
  
)
shared_module('nothing', 'floor/nothing.cpp', link_args: ['-nostdlib', '-Wl,-z,noseparate-code'])
