bench_sources = files(
  'lasting.cpp',
  'launches.cpp',
  'main.cpp',
  'observing.cpp',
  'race.cpp',
  'relay.cpp',
  'spawns.cpp',
)

executable('bench', bench_sources, dependencies: support)
