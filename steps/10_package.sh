#!/usr/bin/env bash
# Gather a model, and all that it reads from, into one folder that labels new audio anywhere.
#   usage: steps/10_package.sh [OPTIONS] DATA MODEL_DIR PACKAGE_DIR
#    e.g.: steps/10_package.sh data/full/train exp/full/fusion exp/model
#   DATA is what it was trained on.
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 3 3 "$@"

asc step package "${options[@]}" "$1" "$2" "$3"
