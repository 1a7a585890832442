#!/usr/bin/env bash
# Stage 6: segment each scene with a loop-back HMM, learn units, and transcribe all clips.
#   in:  data/SPLIT/{train,test}
#   out: exp/SPLIT/units/{final.mdl,{train,test}/{text,ctm}}
#   by hand: asc train-part units data/fold1/train exp/fold1
. "$(dirname "$0")/common.sh"

fan_out train_scenes "${train_cmd[@]}"
run_here join_scenes
fan_out train_units "${train_cmd[@]}"
fan_out apply_units "${decode_cmd[@]}"
run_here collect
