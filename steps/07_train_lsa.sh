#!/usr/bin/env bash
# Learn to turn transcripts of units into vectors, by TF-IDF and an SVD.
#   usage: steps/07_train_lsa.sh [OPTIONS] DATA UNITS_DIR LSA_DIR
#    e.g.: steps/07_train_lsa.sh data/fold1/train exp/fold1/units exp/fold1/lsa
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 3 3 "$@"

asc step train "${options[@]}" --system lsa --from "$2" "$1" "$3"
