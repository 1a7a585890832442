#!/usr/bin/env bash
# The recipe on esc10, working in this folder. It takes the options of ../../run.sh.
here=$(dirname "$0")
exec bash "$here/../../run.sh" --corpus esc10 --work-dir "$here" "$@"
