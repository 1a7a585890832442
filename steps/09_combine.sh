#!/usr/bin/env bash
# Make one model of several: their calibrated fusion, or with `--system vote` their majority.
# Without any MEMBER_DIR, fusion takes the folders beside MODEL_DIR that fusion.members names.
#   usage: steps/09_combine.sh [OPTIONS] [--system fusion|vote] DATA [MEMBER_DIR]... MODEL_DIR
#    e.g.: steps/09_combine.sh data/fold1/train exp/fold1/{stats,gmm_hmm} exp/fold1/fusion2
system=fusion
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 2 100 "$@"

members=("${@:2:$#-2}")
asc step train "${options[@]}" --system "$system" "${members[@]/#/--from=}" "$1" "${!#}"
