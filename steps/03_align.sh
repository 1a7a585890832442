#!/usr/bin/env bash
# Stage 3: label every training frame with its HMM state and its Gaussian.
#   in:  data/SPLIT/train, exp/SPLIT/{gmm,gmm_hmm}
#   out: exp/SPLIT/ali/{ali,subclass}.N.gz
#   by hand: asc align data/fold1/train exp/fold1/gmm_hmm exp/fold1/ali
. "$(dirname "$0")/common.sh"

fan_out align "${train_cmd[@]}"
