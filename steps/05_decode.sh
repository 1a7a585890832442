#!/usr/bin/env bash
# Stage 5: score the test clips with the first paper's systems, and take their vote.
#   in:  data/SPLIT/test, the models of stages 2 and 4
#   out: exp/SPLIT/SYSTEM/{scores.ark,hyp}
#   by hand: asc apply-part dnn_hmm data/fold1/test exp/fold1
. "$(dirname "$0")/common.sh"

fan_out apply_gaussian "${decode_cmd[@]}"
fan_out apply_frame_nnet "${decode_nnet_cmd[@]}"
run_here collect
run_here vote
