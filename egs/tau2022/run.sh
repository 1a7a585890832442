#!/usr/bin/env bash
# The recipe on tau2022, working in this folder. It takes the options of ../../run.sh.
here=$(dirname "$0")
exec bash "$here/../../run.sh" --corpus tau2022 --work-dir "$here" "$@"
