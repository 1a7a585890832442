#!/usr/bin/env bash
# Stage 4: train networks whose targets are scenes, Gaussians and HMM states.
#   in:  data/SPLIT/train, exp/SPLIT/ali
#   out: exp/SPLIT/{dnn,dnn_gmm,dnn_hmm}
#   by hand: asc train-part dnn_hmm data/fold1/train exp/fold1
. "$(dirname "$0")/common.sh"

fan_out train_frame_nnet "${train_nnet_cmd[@]}"
