#!/usr/bin/env bash
# Stage 8: train the systems that see a whole clip, calibrate them, and score the test clips.
#   in:  data/SPLIT/{train,test}
#   out: exp/SPLIT/{cnn2018,stats,cnn,embed}/{scores.ark,hyp}
#   by hand: asc train-part stats data/fold1/train exp/fold1
. "$(dirname "$0")/common.sh"

fan_out train_clip "${train_cmd[@]}"
fan_out train_clip_nnet "${train_nnet_cmd[@]}"
run_here join_clip
fan_out apply_clip "${decode_cmd[@]}"
fan_out apply_clip_nnet "${decode_nnet_cmd[@]}"
run_here collect
