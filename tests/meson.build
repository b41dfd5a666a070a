gtest = dependency('gtest', main: true, required: get_option('tests'))
gmock = dependency('gmock', required: get_option('tests'))
if not (gtest.found() and gmock.found())
  subdir_done()
endif
libseccomp = dependency('libseccomp', required: false)

subdir('probes')

# Tests are not timed, so they are built for the speed of building.
test_options = ['optimization=0']
test_headers = declare_dependency(
  include_directories: [include_directories('.'), public_include],
  link_with: libsbx_static,
  compile_args: [
    '-DSBX_BUILD_DIR="@0@"'.format(meson.project_build_root()),
    '-DSBX_SOURCE_DIR="@0@"'.format(meson.project_source_root()),
    '-DSBX_PREFIX="@0@"'.format(get_option('prefix')),
  ],
  dependencies: [core, gtest, gmock, threads],
)

support = declare_dependency(
  link_with: static_library(
    'support',
    'support/bpf.cpp',
    'support/end_to_end.cpp',
    'support/fake_machine.cpp',
    'support/listener.cpp',
    'support/process.cpp',
    'support/scratch.cpp',
    'support/stage.cpp',
    'support/terminal.cpp',
    'support/web_server.cpp',
    dependencies: test_headers,
    override_options: test_options,
  ),
  dependencies: test_headers,
)

unit_sources = files(
  'unit/box/agents_test.cpp',
  'unit/cli/arguments_test.cpp',
  'unit/confine/environment_test.cpp',
  'unit/confine/layers_test.cpp',
  'unit/confine/wire_test.cpp',
  'unit/host/elf_test.cpp',
  'unit/host/host_test.cpp',
  'unit/host/program_test.cpp',
  'unit/net/parsers_test.cpp',
  'unit/changes/diff_test.cpp',
  'unit/plan/filtering_test.cpp',
  'unit/plan/limits_test.cpp',
  'unit/plan/plan_test.cpp',
  'unit/plan/planted_links_test.cpp',
  'unit/plan/serialise_test.cpp',
  'unit/plan/views_test.cpp',
  'unit/plan/without_mounts_test.cpp',
  'unit/policy/loader_test.cpp',
  'unit/policy/traffic_test.cpp',
  'unit/policy/values_test.cpp',
  'unit/query/query_test.cpp',
  'unit/run/channel_test.cpp',
  'unit/run/git_settings_test.cpp',
  'unit/run/run_test.cpp',
  'unit/seccomp/filter_test.cpp',
  'unit/util/text_test.cpp',
  'unit/util/tree_test.cpp',
)
if libseccomp.found()
  unit_sources += files('unit/kernel/syscalls_test.cpp')
endif

# Apart, because the public headers and the private ones each have an sbx::Error.
api_test_sources = files(
  'unit/api/capture_test.cpp',
  'unit/api/enter_test.cpp',
  'unit/api/spawn_test.cpp',
)

# What the virtual machines run. Their few programs make the rest of the suite pointless there.
confinement_sources = files(
  'e2e/added_paths_test.cpp',
  'e2e/agents_test.cpp',
  'e2e/allowlist_test.cpp',
  'e2e/covers_test.cpp',
  'e2e/exec_test.cpp',
  'e2e/following_test.cpp',
  'e2e/hiding_test.cpp',
  'e2e/hosts_test.cpp',
  'e2e/launch_test.cpp',
  'e2e/overlays_test.cpp',
  'e2e/paths_test.cpp',
  'e2e/ports_test.cpp',
  'e2e/promises_test.cpp',
  'e2e/properties_test.cpp',
  'e2e/serving_test.cpp',
  'e2e/sharing_test.cpp',
  'e2e/stage_two_file_test.cpp',
  'e2e/stages_test.cpp',
  'e2e/supervisor_test.cpp',
  'e2e/views_test.cpp',
)

e2e_sources = files(
  'e2e/advice_properties_test.cpp',
  'e2e/asking_test.cpp',
  'e2e/audit_test.cpp',
  'e2e/box_options_test.cpp',
  'e2e/boxes_test.cpp',
  'e2e/changes_test.cpp',
  'e2e/commands_test.cpp',
  'e2e/compatibility_test.cpp',
  'e2e/container_test.cpp',
  'e2e/control_test.cpp',
  'e2e/env_test.cpp',
  'e2e/examples_test.cpp',
  'e2e/explain_test.cpp',
  'e2e/extremes_test.cpp',
  'e2e/faults_test.cpp',
  'e2e/feature_faults_test.cpp',
  'e2e/forecast_test.cpp',
  'e2e/git_settings_test.cpp',
  'e2e/harness_test.cpp',
  'e2e/http_rules_test.cpp',
  'e2e/learn_test.cpp',
  'e2e/libraries_test.cpp',
  'e2e/live_network_test.cpp',
  'e2e/lived_in_test.cpp',
  'e2e/log_test.cpp',
  'e2e/losses_test.cpp',
  'e2e/manual_test.cpp',
  'e2e/outcomes_test.cpp',
  'e2e/process_test.cpp',
  'e2e/real_agents_test.cpp',
  'e2e/repositories_test.cpp',
  'e2e/rounds_test.cpp',
  'e2e/secrets_test.cpp',
  'e2e/services_test.cpp',
  'e2e/serving_servers_test.cpp',
  'e2e/serving_tools_test.cpp',
  'e2e/store_test.cpp',
  'e2e/system_files_test.cpp',
  'e2e/undo_test.cpp',
  'e2e/watched_daemons_test.cpp',
  'e2e/ways_test.cpp',
  'e2e/workloads_test.cpp',
)

parts = {}
foreach name, sources : {
  'unit': unit_sources,
  'api': api_test_sources,
  'confinement': confinement_sources,
  'e2e': e2e_sources,
}
  parts += {
    name: static_library(
      name + '_cases',
      sources,
      cpp_pch: 'support/pch.hpp',
      dependencies: [support, libseccomp],
      override_options: test_options,
    ),
  }
endforeach

foreach name, cases : {'unit': [parts['unit'], parts['api']], 'e2e': [parts['confinement'], parts['e2e']]}
  suite = executable(name + '-tests', link_whole: cases, dependencies: [support, libseccomp])
  test(name, suite, protocol: 'gtest', timeout: 900, depends: [launcher, injector, serving_injector, probes])
endforeach

confinement_tests = executable(
  'confinement-tests',
  link_whole: parts['confinement'],
  dependencies: support,
  build_by_default: false,
)
systemd_tests = executable(
  'systemd-tests',
  'systemd/cgroups_test.cpp',
  'systemd/units_test.cpp',
  dependencies: support,
  override_options: test_options,
  build_by_default: false,
)
alias_target('confinement', confinement_tests, launcher, injector, serving_injector, probes)

subdir('bench')
if get_option('fuzzers')
  subdir('fuzz')
endif
