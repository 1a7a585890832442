# shellcheck shell=bash
# Sourced by run.sh. Called by you, it hands the options to `asc run`. That opens the work
# directory, and runs the script again in there, this time past this point.

if [ -z "${ASC_RUN:-}" ]; then
  # shellcheck source=path.sh
  . "$(dirname "${BASH_SOURCE[0]}")/../path.sh"
  ASC_SCRIPT=$(cd "$(dirname "$0")" && pwd)/$(basename "$0")
  export ASC_SCRIPT
  exec asc run "$@"
fi

# The run sets these, and nj, train_cmd, decode_cmd and cuda_cmd.
: "${has_evaluation:?}" "${own_systems=}" "${model_system:?}" "${model_split:?}" "${stop_stage=}"

# stage NUMBER [TITLE]: whether to enter it, by --stage and --stop-stage.
stage() {
  local status=0
  # Asking the run takes 30 ms, which a short run would notice ten times over.
  [ -z "$stop_stage" ] || [ "${1%.*}" -le "$stop_stage" ] || return 1
  asc step stage "$@" || status=$?
  [ "$status" -le 1 ] || exit "$status"
  return "$status"
}

# The work directory has no steps/, utils/ or local/, so those names lead to the recipe's.
for file in "$ASC_RECIPE"/{steps,utils,local}/*; do
  name=${file#"$ASC_RECIPE"/}
  if [ -f "$file" ] && [[ $name != *[!A-Za-z0-9_./-]* ]]; then
    if [ -x "$file" ]; then shell=; else shell=bash; fi
    eval "function $name { $shell \"\$ASC_RECIPE/$name\" \"\$@\"; }"
  fi
done
unset file name shell
