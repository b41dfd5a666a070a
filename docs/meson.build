scdoc = find_program('scdoc', native: true, required: get_option('man'))
foreach page : scdoc.found() ? ['sbx-launch.1', 'sbx-policy.5', 'sbx.3'] : []
  custom_target(
    input: 'man' / page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[1],
  )
endforeach

install_subdir(
  '.',
  install_dir: get_option('datadir') / 'doc' / 'sbx',
  strip_directory: true,
  exclude_directories: 'man',
  exclude_files: ['meson.build', 'examples/meson.build'],
)

if not get_option('tests').disabled()
  subdir('examples')
endif
