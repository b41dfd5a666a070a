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
  'untrusted.json',
)

# For reading and copying. The launcher uses the copies that it carries.
install_data(builtin_profiles, install_dir: get_option('datadir') / 'sbx' / 'policies')
