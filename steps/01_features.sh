#!/usr/bin/env bash
# Stage 1: compute the features that the chosen systems need, once for all splits.
#   in:  data/pieces
#   out: feats/*.ark, and an scp for each in every data directory
#   by hand: asc extract fbank data/pieces/all/1 feats all.1
. "$(dirname "$0")/common.sh"

fan_out features "${train_cmd[@]}"
fan_out features_nnet "${train_nnet_cmd[@]}"
fan_out index "${train_cmd[@]}"
