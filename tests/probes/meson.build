threads = dependency('threads')
unsanitized = ['b_sanitize=none']

probes = []
foreach name : ['failing', 'lacking']
  probes += executable(name, name + '.cpp', dependencies: core)
endforeach
probes += executable('through', 'through.cpp', link_with: libsbx_static, dependencies: core)
foreach name : ['hog', 'notifier']
  probes += executable(name, name + '.c', override_options: unsanitized)
endforeach
# With -fexceptions, a cancelled thread cleans up by unwinding, as in C++.
probes += executable('acceptor', 'acceptor.c', c_args: '-fexceptions', dependencies: threads, override_options: unsanitized)
probe_code = static_library('probe_code', 'probe.c', override_options: unsanitized)
foreach name, link_args : {'probe': [], 'probe-static': ['-static'], 'probe-static-pie': ['-static-pie']}
  probes += executable(
    name,
    link_whole: probe_code,
    link_args: link_args,
    dependencies: threads,
    override_options: unsanitized,
  )
endforeach
alias_target('probes', probes)
