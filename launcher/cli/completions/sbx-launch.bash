# shellcheck shell=bash
# Where the launcher has no suggestion, bash falls back on file names.
_sbx_launch() {
  mapfile -t COMPREPLY < <(sbx-launch complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  if [[ ${COMP_WORDS[COMP_CWORD - 1]} == -- ]]; then
    mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[COMP_CWORD]}")
  fi
}
complete -o default -F _sbx_launch sbx-launch
