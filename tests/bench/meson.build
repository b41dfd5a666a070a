executable(
  'bench',
  'launches.cpp',
  'main.cpp',
  'race.cpp',
  dependencies: support,
)
