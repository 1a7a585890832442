#!/usr/bin/env bash
# The recipe on demo, working in this folder. It takes the options of ../../run.sh.
here=$(dirname "$0")
exec bash "$here/../../run.sh" --corpus demo --work-dir "$here" "$@"
