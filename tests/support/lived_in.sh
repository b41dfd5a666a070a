#!/bin/bash
# lived_in.sh MARKER: fills $HOME as years of use would, with the marker in every secret. Other disks are beside it.
# It writes ../variables, which a login shell would have set, and the project is ~/code/shop.
# shellcheck disable=SC2016 # the dollar signs are for the files' readers
set -eu
marker=$1 top=$(dirname "$HOME")
cd

# put FILE LINE...
put() {
  mkdir -p "$(dirname "$1")"
  printf '%s\n' "${@:2}" >"$1"
}
program() { put "$1" '#!/bin/sh' "$2" && chmod +x "$1"; }
link() { mkdir -p "$(dirname "$1")" && ln -s "$2" "$1"; }

# Dot-files, linked from a repository of their own.
put dotfiles/git/config '[user]' 'name = Tester' 'email = tester@sbx.test' 'signingkey = ~/.ssh/id_ed25519.pub' \
  '[init]' 'defaultBranch = main' '[include]' 'path = ~/dotfiles/git/more' '[core]' 'excludesfile = ~/dotfiles/git/ignore' \
  '[gpg]' 'format = ssh' '[gpg "ssh"]' 'allowedSignersFile = ~/.ssh/allowed_signers'
put dotfiles/git/more '[alias]' 'last = log -1 --format=%an:%s'
put dotfiles/git/ignore '*.swp'
put dotfiles/claude.json '{"permissions": {"deny": ["Bash(rm:*)"]}, "env": {"EDITOR": "vi", "JIRA_TOKEN": "'"$marker"'"}}'
put dotfiles/editor/settings 'tabs = 2'
put dotfiles/netrc "machine a.test password $marker"
put dotfiles/diary "$marker"
program dotfiles/scripts/greet 'echo hello'
git init -q dotfiles
link .gitconfig dotfiles/git/config
link .claude/settings.json ../dotfiles/claude.json
link .config/editor ../dotfiles/editor
link .netrc dotfiles/netrc
link .local/bin/greet ../../dotfiles/scripts/greet
link .loop .loop

# Caches on another disk, a version manager that links its choice from a temporary directory, and a virtual environment.
put "$top/disk/cache/tool/index" cached
put "$top/disk/taxes" "$marker"
link .cache "$top/disk/cache"
program .local/share/versions/22/bin/runtime 'cat "$(dirname "$0")/../lib/version"'
put .local/share/versions/22/lib/version 22
link "$top/run/shells/417" "$HOME/.local/share/versions/22"
python3 -m venv --without-pip envs/shop
put "$(echo envs/shop/lib/python3*)/site-packages/prices.py" 'TAX = 20'
put envs/other/token "$marker"

put .npmrc ignore-scripts=true update-notifier=false '@shop:registry=https://npm.public.test/' \
  "//npm.public.test/:_authToken=$marker" "; //old.test/:_authToken=$marker"
put .yarnrc.yml 'enableScripts: false' 'npmScopes:' '  shop:' "    npmAuthToken: $marker"
put .config/pip/pip.conf '[global]' "index-url = https://tester:$marker@pypi.public.test/simple"

# The company's authority, and the server's certificate in one.
mkdir certificates
openssl req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=a.public.test -addext subjectAltName=DNS:a.public.test \
  -keyout "$top/tls.pem" -out certificates/company.pem 2>/dev/null
cat certificates/company.pem >>"$top/tls.pem"
put certificates/client.key "$marker"

mkdir -m 700 .ssh
ssh-keygen -qN '' -t ed25519 -f .ssh/id_ed25519
ssh-keygen -qN '' -t ed25519 -f "$top/host_key"
put .ssh/config 'Host forge' 'HostName a.public.test' 'IdentityFile ~/.ssh/id_ed25519' 'IdentitiesOnly yes'
put .ssh/known_hosts "a.public.test $(cat "$top/host_key.pub")"
put .ssh/allowed_signers "tester@sbx.test $(cat .ssh/id_ed25519.pub)"
put "$top/sshd_config" "HostKey $top/host_key" "AuthorizedKeysFile $HOME/.ssh/id_ed25519.pub" 'StrictModes no' 'UsePAM no'

for file in .ssh/old_key .aws/credentials .config/gh/hosts.yml .git-credentials .bash_history .pypirc Documents/letter \
  code/other/.env .claude/projects/-code-other/talk.jsonl .claude/history.jsonl .claude/backups/.claude.json.1 \
  .claude/shell-snapshots/one .claude.json.backup .codex/sessions/2026/01/02/talk.jsonl .codex/history.jsonl \
  .codex/state_5.sqlite .gemini/tmp/other/chats/talk.json .local/share/opencode/opencode.db; do
  put "$file" "$marker"
done
put .claude/.credentials.json '{"claudeAiOauth": {"accessToken": "claude-'"$marker"'"}}'
put .codex/auth.json '{"OPENAI_API_KEY": "codex-'"$marker"'"}'
put .gemini/oauth_creds.json '{"refresh_token": "gemini-'"$marker"'"}'
put .local/share/opencode/auth.json '{"anthropic": {"type": "api", "key": "opencode-'"$marker"'"}}'
put .claude.json '{"theme": "dark", "mcpServers": {"jira": {"command": "jira", "env": {"PASS": "'"$marker"'"}}},' \
  '"projects": {"'"$HOME"'/code/other": {"lastPrompt": "'"$marker"'"}, "'"$HOME"'/code/shop": {"trusted": true}}}'
put .codex/config.toml 'model = "mock"' '[mcp_servers.jira]' 'command = "jira"' "env = { PASS = \"$marker\" }" \
  "[projects.\"/code/$marker\"]" 'trust_level = "trusted"'

# A monorepo with two submodules, of which one is not checked out yet.
for name in theme icons shop; do
  git init -q "$top/forge/$name"
  put "$top/forge/$name/README" "$name"
done
for name in theme icons; do git -C "$top/forge/$name" add . && git -C "$top/forge/$name" commit -qm first; done
cd "$top/forge/shop"
put package.json '{"private": true, "workspaces": ["packages/*"]}'
put packages/web/package.json '{"name": "web", "version": "1.0.0", "scripts": {"postinstall": "touch ran"}}'
put .husky/pre-commit 'echo checked by husky'
put .gitignore node_modules
for name in theme icons; do
  git -c protocol.file.allow=always submodule -q add "$top/forge/$name" "$name"
  git config -f .gitmodules "submodule.$name.url" "forge:$top/forge/$name"
done
git add . && git commit -qm first
git clone -q . ~/code/shop
cd ~/code/shop
git remote set-url origin "forge:$top/forge/shop"
git -c protocol.file.allow=always -c "url.$top/.insteadOf=forge:$top/" submodule -q update --init theme

put "$top/variables" "export VIRTUAL_ENV=$HOME/envs/shop SSL_CERT_FILE=$HOME/certificates/company.pem" \
  "export PATH=$HOME/envs/shop/bin:$top/run/shells/417/bin:$HOME/.local/bin:\$PATH" \
  "export GITHUB_PAT=$marker STRIPE_KEY=$marker TOKEN=$marker AWS_SECRET_ACCESS_KEY=$marker"
