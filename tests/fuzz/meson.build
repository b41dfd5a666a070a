fuzz_options = ['optimization=1']
fuzz_headers = declare_dependency(include_directories: include_directories('..'), dependencies: core)
fuzz_entry = static_library('fuzz_entry', 'entry.cpp', dependencies: fuzz_headers, override_options: fuzz_options)

fuzzers = []
foreach name : [
  'agents', 'control', 'dns', 'git_config', 'host_entry', 'host_text', 'http', 'policy', 'program', 'proxy_reply',
  'settings', 'step', 'wire',
]
  fuzzers += executable(
    name,
    [name + '.cpp', name == 'host_text' ? '../support/fake_machine.cpp' : []],
    dependencies: [fuzz_headers, name == 'http' ? http_core : []],
    link_whole: fuzz_entry,
    link_args: '-fsanitize=fuzzer',
    override_options: fuzz_options,
  )
endforeach
alias_target('fuzzers', fuzzers)
