#!/usr/bin/env bash
# The recipe on esc50, working in this folder. It takes the options of ../../run.sh.
here=$(dirname "$0")
exec bash "$here/../../run.sh" --corpus esc50 --work-dir "$here" "$@"
