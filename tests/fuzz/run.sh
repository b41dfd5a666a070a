#!/usr/bin/env bash
# run.sh BUILD SECONDS [TARGET...]: fuzzes each target for that long, on a corpus that grows from run to run. With 0,
# it makes a short run from the seeds alone, which is the same each time. Logs and findings stay in BUILD/fuzzing.
# shellcheck disable=SC2016 # the dollar signs in seeds are data
set -euo pipefail

source=$(cd "$(dirname "$0")/../.." && pwd)
build=$1 seconds=$2
shift 2
(($#)) || set -- agents control dns git_config host_entry host_text http policy program proxy_reply settings step wire

# Writes each argument, with its backslash escapes, to a file of its own.
seed() {
  local count=0 text
  for text; do
    count=$((count + 1))
    printf %b "$text" >"seed-$count"
  done
}

make_seeds() {
  case $1 in
    agents) seed '# c\r\na=b "c \\" d" ~/e \x27f\x27 g\\ h # i\nb = A=1 c\n' ;;
    control)
      seed 'allow\0--allow-host\0*.a.test:22\0\0' 'revoke\0--rw\0/a/b\0/c\0' 'allow\0--publish\00001:2\0\0' 'log\00001\0' \
        'a\0/b\00005\0c\00000\00001\0/b\00002\0d\0e\0' '01\0xterm\0/a\0id\00002\0b\0c\0'
      ;;
    dns)
      seed '\0\01\01\0\0\01\0\0\0\0\0\0\01a\04test\0\0\01\0\01' \
        '\0\01\x81\x80\0\01\0\01\0\0\0\0\01a\04test\0\0\01\0\01\xc0\x0c\0\01\0\01\0\0\0\01\0\04\x7f\0\0\01'
      ;;
    git_config) seed '[remote "a"]\n\turl = a:r ; c\n\tfetch = +refs/*:refs/remotes/a/*\n[branch.b] remote = "a"\\\n\nmerge\n' ;;
    settings)
      seed '[a]\nb = https://u:p@c/ ; d\n  e\ntoken: f\n' '{"a": [{"token": 1}], "projects": {"/a": {}}}' \
        '[[a."b"]]\nc = [\n1, {d = 2}]\ntoken = """\ne"""\n' 'a:\n- b: 1 # c\n  token: |\n    d\n'
      ;;
    host_entry) seed 'A.test.' '*.a.test:22' '192.0.2.1:80' '[2001:db8::1]:443' '::ffff:192.0.2.1' localhost:1 ;;
    host_text)
      seed 'http://u%40:p@[::1]:3128/\n.a.test:443, 192.0.2.0/24,*' '::1 b A.test # c\n' '1 2 0:1 / /a\\040b rw - ext4 x rw\n' \
        '1:cpu:/\n0::/a.slice/b.scope/sbx-outside\n' '0:://a\n' \
        'glibc-ld.so.cache1.1\01\0\0\0%s%s%s%s%s%s%s%s%s%s%s%s\0\0\0\0H\0\0\0H\0\0\0%s%s%s%s%s%slibc.so.6\0'
      ;;
    http)
      local id=1111111111111111111111111111111111111111
      seed 'GET /ok/a%2f;b/./c?d HTTP/1.1\r\nHost: a.test\r\nAuthorization: Basic YTpwbGFjZWhvbGRlcg==\r\n\r\n' \
        'PUT /ok HTTP/1.1\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n1;a=b\r\nc\r\n0\r\nD: e\r\n\r\n' \
        "POST /r.git/git-receive-pack HTTP/1.1\r\nHost: a.test\r\nContent-Length: 102\r\n\r\n0062$id $id refs/heads/b0000" \
        'HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\na'
      ;;
    policy)
      cp "$source"/policies/*.json .
      rm policy.schema.json agents.json
      seed '{"syscalls": {"allow": "bpf", "deny": ["open"]}, "penalty": "kill", "deny_promises": "inet", "uid": 1, "gid": "a"}' \
        '{"overlays": {"a?": "keep"}, "writable": ["$${a}"], "cwd": "~", "hide": ["a\\\\*/**/b", "!c"], "keep_fds": [3]}' \
        '{"limits": {"timeout": 0.5, "file_size": "1M"}, "capabilities": ["chown"], "env": {"set": {"A": "b"}}}' \
        '{"network": {"allow": "a.test", "bind_ports": [0], "connect_ports": [], "publish": 1}, "best_effort": true}' \
        '{"network": {"deny": "*.a.test", "http": "* a.test:1/a/**", "push": "a.test/r.git a/*,b"}}' \
        '{"secrets": {"A": {"hosts": "a.test", "file": "~/a", "header": "B", "aliases": "C"}}}' \
        '{"backend": "auto", "container": {"image": "a", "engine": "b"}, "readonly_root": true, "$schema": ""}'
      ;;
    step) seed 'sbx-step 1\0undo\00005 1 1 \000033188 0 0 2 7 1 2 3 4 2.1 a/b\00000 0 0 0 0 0 0 0 0  /c\0end' ;;
    program)
      seed '#! /usr/bin/env -S a b \n'
      echo 'int main(void) { return 0; }' |
        cc -x c - -s -Wl,-rpath,/a,-z,noseparate-code,-z,norelro,-z,max-page-size=4096 -o seed-elf
      ;;
    proxy_reply) seed 'HTTP/1.1 200 OK\r\nA: b\r\n\r\nSSH' 'HTTP/1.0 407\n\n' ;;
    wire)
      seed '1:promises=stdio,rpath:files=tty:allow=bpf:deny=open:kill:net=own:paths:ports=c443,b0:grant=rwop,/a+20b:end' \
        '1:script:pids:notify:connect-ports:bind-ports:no-listen:best-effort:net=none:end'
      ;;
  esac
}

status=0
for target; do
  work=$build/fuzzing/$target
  corpus=$work/corpus length=(-max_total_time="$seconds")
  if ((seconds == 0)); then
    corpus=$work/brief length=(-seed=1 -runs=5000)
    rm -rf "$corpus"
  fi
  mkdir -p "$corpus"
  (cd "$corpus" && make_seeds "$target")
  if "$build/tests/fuzz/$target" "${length[@]}" -timeout=10 -artifact_prefix="$work/" "$corpus" >"$work/log" 2>&1; then
    echo "[       OK ] Fuzz.$target ($(grep -a '^Done' "$work/log"))"
  else
    tail -n 40 "$work/log"
    echo "[  FAILED  ] Fuzz.$target (0 ms)"
    status=1
  fi
done
exit "$status"
