project(
  'sbx',
  'cpp', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=0.61',
  # A launch runs most of its code once, so smaller code is no slower.
  default_options: ['cpp_std=c++20', 'optimization=s', 'debug=false', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
is_glibc = cpp.has_header_symbol('features.h', '__GLIBC__')

add_project_arguments(
  '-Wshadow',
  '-Wconversion',
  '-Wno-missing-field-initializers',
  cpp.get_supported_arguments('-Wno-restrict'),  # GCC 12 sees overlaps in every string concatenation
  '-ffunction-sections',
  '-fdata-sections',
  language: 'cpp',
)
add_project_link_arguments('-Wl,--gc-sections', language: 'cpp')

subdir('libsbinject')
subdir('policies')
subdir('launcher')
if not meson.is_subproject()
  subdir('docs')
  subdir('tests')
endif
