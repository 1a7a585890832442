#!/usr/bin/env bash
# Segment each scene with a loop-back HMM, and grow acoustic units from its states.
#   usage: steps/06_train_units.sh [OPTIONS] DATA SCENES_DIR UNITS_DIR
#    e.g.: steps/06_train_units.sh data/fold1/train exp/fold1/unit_scenes exp/fold1/units
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 3 3 "$@"

asc step train "${options[@]}" --system unit_scenes "$1" "$2"
asc step train "${options[@]}" --system units --from "$2" "$1" "$3"
