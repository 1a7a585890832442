#!/usr/bin/env bash
# The recipe on tau2020, working in this folder. It takes the options of ../../run.sh.
here=$(dirname "$0")
exec bash "$here/../../run.sh" --corpus tau2020 --work-dir "$here" "$@"
