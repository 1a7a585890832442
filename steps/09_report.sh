#!/usr/bin/env bash
# Score every current decoding of a split's test set, and write EXP_ROOT/RESULTS.md, results.json
# and report.html. For one file of decisions on any set, see `asc score`.
#   usage: steps/09_report.sh [OPTIONS] DATA_ROOT EXP_ROOT
#    e.g.: steps/09_report.sh data exp
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 2 2 "$@"

asc step report "${options[@]}" "$1" "$2"
