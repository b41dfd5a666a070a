threads = dependency('threads')
unsanitized = ['b_sanitize=none']

probes = []
foreach name : ['failing', 'lacking']
  probes += executable(name, name + '.cpp', dependencies: core)
endforeach
foreach name, link_args : {'probe': [], 'probe-static': ['-static'], 'probe-static-pie': ['-static-pie']}
  probes += executable(
    name,
    'probe.c',
    c_args: '-fPIE',
    link_args: link_args,
    dependencies: threads,
    override_options: unsanitized,
  )
endforeach
