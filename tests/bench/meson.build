bench_sources = files(
  'launches.cpp',
  'main.cpp',
  'race.cpp',
  'spawns.cpp',
)

executable('bench', bench_sources, dependencies: support)
