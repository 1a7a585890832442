#!/usr/bin/env bash
# Train an HMM for each scene by Baum-Welch, or with `--system gmm` a plain mixture.
#   usage: steps/02_train_gmm.sh [OPTIONS] [--system gmm|gmm_hmm] DATA MODEL_DIR
#    e.g.: steps/02_train_gmm.sh --set gmm_hmm.states=3 data/fold1/train exp/fold1/gmm_hmm3
system=gmm_hmm
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 2 2 "$@"

asc step train "${options[@]}" --system "$system" "$1" "$2"
