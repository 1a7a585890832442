#!/usr/bin/env bash
# Stage 7: turn transcripts into vectors by TF-IDF and an SVD, and classify those.
#   in:  exp/SPLIT/units
#   out: exp/SPLIT/lsa, exp/SPLIT/{asm_svm,asm_dnn}/{scores.ark,hyp}
#   by hand: asc train-part lsa data/fold1/train exp/fold1
. "$(dirname "$0")/common.sh"

fan_out train_lsa "${train_cmd[@]}"
fan_out apply_lsa "${decode_cmd[@]}"
fan_out train_asm "${train_cmd[@]}"
fan_out train_asm_nnet "${train_nnet_cmd[@]}"
fan_out apply_asm "${decode_cmd[@]}"
fan_out apply_asm_nnet "${decode_nnet_cmd[@]}"
