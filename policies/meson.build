builtin_profiles = files(
  'strict.json',
  'readonly.json',
  'netclient.json',
  'worker.json',
  'service.json',
  'workspace.json',
  'agent.json',
  'claude.json',
  'codex.json',
  'gemini.json',
  'opencode.json',
  'untrusted.json',
  'ssh.json',
  'gpu.json',
  'credentials.json',
  'logins.json',
  'secret-anthropic.json',
  'secret-github.json',
  'secret-npm.json',
  'secret-openai.json',
  'hosts-anthropic.json',
  'hosts-cargo.json',
  'hosts-github.json',
  'hosts-go.json',
  'hosts-maven.json',
  'hosts-npm.json',
  'hosts-openai.json',
  'hosts-pypi.json',
  'hosts-rubygems.json',
)

builtin_agents = files('agents.json')
known_files = files('files.json')

# For reading and copying. The launcher uses the copies that it carries.
install_data(builtin_profiles, install_dir: get_option('datadir') / 'sbx' / 'policies')
install_data('policy.schema.json', install_dir: get_option('datadir') / 'sbx')
install_data('apparmor-profile', install_dir: get_option('datadir') / 'sbx' / 'apparmor', rename: 'sbx-launch')
