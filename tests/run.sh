#!/usr/bin/env bash
# Set up as run.sh does, and run the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v asc >/dev/null || ! python3 -c 'import asc, build, hypothesis, transformers, xdist' 2>/dev/null; then
  bash utils/install.sh test
  export PATH="$PWD/.venv/bin:$PATH"
fi
exec python3 -m pytest --numprocesses auto --maxprocesses 4 --dist loadscope "$@"
