# shellcheck shell=bash
# Source this to put `asc` on the PATH. In a fresh clone, it first installs the toolkit in .venv.

ASC_RECIPE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
export ASC_RECIPE

if ! command -v asc >/dev/null || [ "$(command -v asc)" -ef "$ASC_RECIPE/.venv/bin/asc" ]; then
  bash "$ASC_RECIPE/utils/install.sh" || return
  export PATH="$ASC_RECIPE/.venv/bin:$PATH"
fi
