#!/usr/bin/env bash
# Apply any model to a set, and write scores.ark and hyp in DECODE_DIR. Units write transcripts
# there instead, and LSA its vectors. Each set needs a DECODE_DIR of its own.
#   usage: steps/05_decode.sh [OPTIONS] DATA MODEL_DIR DECODE_DIR
#    e.g.: steps/05_decode.sh data/fold1/train exp/fold1/gmm exp/fold1/gmm/decode_train
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 3 3 "$@"

asc step decode "${options[@]}" "$1" "$2" "$3"
