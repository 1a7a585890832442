#!/usr/bin/env bash
# Label every frame with its state in its own scene's HMM, or with its Gaussian if the model is a gmm.
#   usage: steps/03_align.sh [OPTIONS] DATA MODEL_DIR ALI_DIR
#    e.g.: steps/03_align.sh data/fold1/train exp/fold1/gmm_hmm exp/fold1/ali
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 3 3 "$@"

asc step align "${options[@]}" "$1" "$2" "$3"
