#!/usr/bin/env bash
# Install the checkout into .venv at the pinned versions, unless that is done already.
#   utils/install.sh [EXTRA]      EXTRA is embed, test or lint
set -euo pipefail
cd "$(dirname "$0")/.."

if [ ! -f pyproject.toml ]; then
  echo "error: asc is not on the PATH. Activate the environment that it is installed in." >&2
  exit 1
fi

# Written last, so that a failed or interrupted install is never trusted. It holds the folder too,
# since a virtual environment doesn't survive a move.
mark=.venv/installed${1:+-$1}
wanted="$(cat pyproject.toml constraints.txt | cksum) $(pwd -P)"
[ "$(cat "$mark" 2>/dev/null)" != "$wanted" ] || exit 0

if [ "$(cat .venv/installed 2>/dev/null)" != "$wanted" ]; then
  for python in python3 python3.13 python3.12 python3.11 ""; do
    if [ -z "$python" ]; then
      echo "error: Python 3.11 or newer is needed." >&2
      exit 1
    fi
    ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || break
  done
  echo "Installing into $PWD/.venv. This happens once, and takes a few minutes." >&2
  "$python" -m venv --clear .venv
fi
if ! .venv/bin/python -m pip install -q -c constraints.txt -e ".${1:+[$1]}" >.venv/pip.log 2>&1; then
  tail -n 20 .venv/pip.log >&2
  echo "error: the install failed; see $PWD/.venv/pip.log. The next run tries again." >&2
  exit 1
fi
.venv/bin/python -m compileall -q asc  # as pip does for all that is not editable
echo "$wanted" | tee .venv/installed >"$mark"
