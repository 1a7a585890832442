#!/usr/bin/env bash
# The recipe on dcase2016, working in this folder. It takes the options of ../../run.sh.
here=$(dirname "$0")
exec bash "$here/../../run.sh" --corpus dcase2016 --work-dir "$here" "$@"
