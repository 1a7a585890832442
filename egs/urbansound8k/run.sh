#!/usr/bin/env bash
# The recipe on urbansound8k, working in this folder. It takes the options of ../../run.sh.
here=$(dirname "$0")
exec bash "$here/../../run.sh" --corpus urbansound8k --work-dir "$here" "$@"
