#!/usr/bin/env bash
# Train any registered system, your own included.
#   usage: steps/08_train.sh [OPTIONS] --system NAME [--from MODEL_DIR]... DATA MODEL_DIR
#    e.g.: steps/08_train.sh --system cnn data/fold1/train exp/fold1/cnn
#   --from  a model that it builds on or reads; by default, the one of that name beside MODEL_DIR
system=
from=()
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 2 2 "$@"
[ -n "$system" ] || step_error "name a system with --system."

asc step train "${options[@]}" --system "$system" "${from[@]/#/--from=}" "$1" "$2"
