# shellcheck shell=bash
# Sourced by every step, as Kaldi's is. `--some-name VALUE` sets the variable some_name, if the step
# has given that a default, and adds to it if it is an array. The options that all steps share go
# into the array `options`. What remains is left in $1, $2 and so on.
set -eo pipefail

step_help() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  cat <<'END'
OPTIONS: --cmd CMD                  where jobs run (default: see cmd.sh)
         --nj N                     jobs at once
         --config FILE              settings in TOML
         --set section.key=value    one setting; see `asc settings`
END
}

step_error() {
  printf 'error: %s\n\n' "$1" >&2
  step_help >&2
  exit 2
}

# expect_arguments FEWEST MOST "$@"
expect_arguments() {
  local given=$(($# - 2))
  if [ "$given" -lt "$1" ] || [ "$given" -gt "$2" ]; then
    step_error "$(basename "$0") cannot take $given arguments."
  fi
}

options=()
step_arguments=()
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) step_help; exit 0 ;;
    --*=*) set -- "${1%%=*}" "${1#*=}" "${@:2}"; continue ;;
    --*) [ $# -ge 2 ] || step_error "$1 needs a value." ;;
    *) step_arguments+=("$1"); shift; continue ;;
  esac
  option=${1#--}
  option=${option//-/_}
  if [[ " cmd nj config set " == *" $option "* ]]; then
    options+=("$1=$2")
  elif [[ $option == *[!a-z0-9_]* ]] || ! declared=$(declare -p "$option" 2>/dev/null); then
    step_error "$(basename "$0") has no option $1."
  elif [[ $declared == "declare -a"* ]]; then
    eval "$option+=(\"\$2\")"
  else
    printf -v "$option" %s "$2"
  fi
  shift 2
done
set -- "${step_arguments[@]}"

# shellcheck source=path.sh
[ -n "${ASC_RUN:-}" ] || . "$(cd -P "$(dirname "${BASH_SOURCE[0]}")" && pwd)/../path.sh"
