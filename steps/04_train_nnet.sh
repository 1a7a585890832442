#!/usr/bin/env bash
# Train a network on frames. The alignments decide its targets: the states of a gmm_hmm (dnn_hmm),
# the Gaussians of a gmm (dnn_gmm), or without any, the scenes (dnn).
#   usage: steps/04_train_nnet.sh [OPTIONS] [--ali ALI_DIR] DATA MODEL_DIR
#    e.g.: steps/04_train_nnet.sh --ali exp/fold1/ali data/fold1/train exp/fold1/dnn_hmm
ali=
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 2 2 "$@"

if [ -n "$ali" ]; then
  asc step train "${options[@]}" --ali "$ali" "$1" "$2"
else
  asc step train "${options[@]}" --system dnn "$1" "$2"
fi
