fmt = dependency('fmt', version: '>=8').partial_dependency(compile_args: true, includes: true)
json = dependency('nlohmann_json', version: '>=3.10')
libcap = dependency('libcap', static: true)

embed = find_program('util/embed.py')
embedded_sources = []
foreach function, inputs : {'embedded_profiles': builtin_profiles, 'embedded_libraries': [injector, stage_two_injector]}
  embedded_sources += custom_target(
    input: inputs,
    output: function + '.cpp',
    command: [embed, '@OUTPUT@', function, '@INPUT@'],
  )
endforeach

# Relative as well as absolute, so that an installed tree can be moved.
libdir_from_bindir = []
foreach _ : get_option('bindir').split('/')
  libdir_from_bindir += '..'
endforeach

launcher_headers = declare_dependency(
  include_directories: [include_directories('.'), inject_include],
  compile_args: confine_args + [
    '-DFMT_HEADER_ONLY',
    '-DFMT_STATIC_THOUSANDS_SEPARATOR=\',\'',
    '-DJSON_NO_IO',
    '-DSBX_VERSION="@0@"'.format(meson.project_version()),
    '-DSBX_LIBDIR="@0@"'.format(get_option('prefix') / get_option('libdir')),
    '-DSBX_LIBDIR_FROM_BINDIR="@0@"'.format('/'.join(libdir_from_bindir) / get_option('libdir')),
  ],
  dependencies: [fmt, libcap],
)

core_sources = files(
  'util/environment.cpp',
  'util/error.cpp',
  'util/files.cpp',
  'util/format.cpp',
  'util/ip_address.cpp',
  'util/passing.cpp',
  'util/path.cpp',
  'util/quoting.cpp',
  'util/strings.cpp',
  'util/tree.cpp',
  'host/accounts.cpp',
  'host/elf.cpp',
  'host/glob.cpp',
  'host/helper.cpp',
  'host/host.cpp',
  'host/injector.cpp',
  'host/libraries.cpp',
  'host/loader_cache.cpp',
  'host/local.cpp',
  'host/machine.cpp',
  'host/mount_table.cpp',
  'host/program.cpp',
  'host/proxy.cpp',
  'host/resolver.cpp',
  'policy/flags.cpp',
  'policy/json.cpp',
  'policy/keys.cpp',
  'policy/limits.cpp',
  'policy/loader.cpp',
  'policy/network.cpp',
  'policy/path_text.cpp',
  'policy/profiles.cpp',
  'policy/reader.cpp',
  'policy/variables.cpp',
  'policy/ways.cpp',
  'policy/words.cpp',
  'plan/advice.cpp',
  'plan/confinement.cpp',
  'plan/credentials.cpp',
  'plan/export.cpp',
  'plan/findings.cpp',
  'plan/hiding.cpp',
  'plan/invocation.cpp',
  'plan/layout.cpp',
  'plan/mount_steps.cpp',
  'plan/network.cpp',
  'plan/overlays.cpp',
  'plan/path_rules.cpp',
  'plan/planner.cpp',
  'plan/planted_links.cpp',
  'plan/private_views.cpp',
  'plan/project.cpp',
  'plan/serialise.cpp',
  'plan/stages.cpp',
  'plan/views.cpp',
  'plan/without_mounts.cpp',
  'query/coverage.cpp',
  'query/description.cpp',
  'query/diagnosis.cpp',
  'query/remedy.cpp',
  'query/verdict.cpp',
  'child/descriptors.cpp',
  'child/exec_image.cpp',
  'child/fresh_start.cpp',
  'child/id_mapping.cpp',
  'child/mounts.cpp',
  'child/namespaces.cpp',
  'child/network_helper.cpp',
  'child/privileges.cpp',
  'child/process_setup.cpp',
  'child/sandbox_setup.cpp',
  'run/channel.cpp',
  'run/cover_watch.cpp',
  'run/descendants.cpp',
  'run/detached_supervisor.cpp',
  'run/directories.cpp',
  'run/failure.cpp',
  'run/forecast.cpp',
  'run/foreground.cpp',
  'run/git_watch.cpp',
  'run/in_child.cpp',
  'run/in_place.cpp',
  'run/init.cpp',
  'run/outcome.cpp',
  'run/plan_cache.cpp',
  'run/probes.cpp',
  'run/run.cpp',
  'run/self_test.cpp',
  'run/signals.cpp',
  'run/supervisor.cpp',
  'changes/apply.cpp',
  'changes/changes.cpp',
  'changes/diff.cpp',
  'changes/inventory.cpp',
  'changes/leases.cpp',
  'changes/project.cpp',
  'changes/store.cpp',
  'net/broker.cpp',
  'net/connect_request.cpp',
  'net/connection.cpp',
  'net/dns.cpp',
  'net/lookups.cpp',
  'net/pump.cpp',
  'net/reactor.cpp',
  'net/relay.cpp',
  'net/relay_service.cpp',
  'net/sockets.cpp',
  'net/stub.cpp',
  'observe/call.cpp',
  'observe/draft.cpp',
  'observe/explainer.cpp',
  'observe/file_access.cpp',
  'observe/generalise.cpp',
  'observe/learner.cpp',
  'observe/observer.cpp',
  'observe/socket_access.cpp',
  'box/agents.cpp',
  'box/doctor.cpp',
  'box/policy.cpp',
  'box/store.cpp',
  'container/backend.cpp',
  'container/engine.cpp',
  'container/mounts.cpp',
  'container/translation.cpp',
  'api/services.cpp',
)

cli_sources = files(
  'cli/arguments.cpp',
  'cli/box_manage.cpp',
  'cli/box_run.cpp',
  'cli/change_selection.cpp',
  'cli/changes.cpp',
  'cli/check.cpp',
  'cli/commands.cpp',
  'cli/complete.cpp',
  'cli/describe.cpp',
  'cli/env.cpp',
  'cli/learn.cpp',
  'cli/output.cpp',
  'cli/profiles.cpp',
  'cli/run.cpp',
  'cli/store.cpp',
  'cli/test.cpp',
)

core_library = static_library(
  'sbx_core',
  core_sources,
  embedded_sources,
  objects: confine_library.extract_all_objects(recursive: true),
  cpp_args: get_option('fuzzers') ? ['-fsanitize=fuzzer-no-link'] : [],
  dependencies: [launcher_headers, json],
  gnu_symbol_visibility: 'inlineshidden',
)
cli_library = static_library('sbx_cli', cli_sources, dependencies: launcher_headers)
core = declare_dependency(link_with: [cli_library, core_library], dependencies: launcher_headers)

# Loading libstdc++ alone would cost more than the rest of a launch. The sanitizers need a dynamic program.
static_link_args = ['-static-pie']
# A static program relocates itself, and knows the packed form from glibc 2.36 on.
if cpp.compiles('#include <features.h>\nstatic_assert(__GLIBC_PREREQ(2, 36));', name: 'glibc 2.36')
  static_link_args += cpp.get_supported_link_arguments('-Wl,-z,pack-relative-relocs')
endif
launcher = executable(
  'sbx-launch',
  link_whole: static_library('sbx_main', 'cli/main.cpp', dependencies: launcher_headers),
  dependencies: core,
  link_args: get_option('b_sanitize') == 'none' ? static_link_args : [],
  install: true,
)
meson.override_find_program('sbx-launch', launcher)

subdir('api')

install_data('cli/completions/sbx-launch.bash', install_dir: get_option('datadir') / 'bash-completion/completions', rename: 'sbx-launch')
install_data('cli/completions/_sbx-launch', install_dir: get_option('datadir') / 'zsh/site-functions')
