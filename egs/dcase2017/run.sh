#!/usr/bin/env bash
# The recipe on dcase2017, working in this folder. It takes the options of ../../run.sh.
here=$(dirname "$0")
exec bash "$here/../../run.sh" --corpus dcase2017 --work-dir "$here" "$@"
