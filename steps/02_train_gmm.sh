#!/usr/bin/env bash
# Stage 2: train a GMM and an ergodic GMM-HMM for each scene, and join them.
#   in:  data/SPLIT/train
#   out: exp/SPLIT/{gmm,gmm_hmm}/final.mdl
#   by hand: asc train-part gmm_hmm data/fold1/train exp/fold1
. "$(dirname "$0")/common.sh"

fan_out train_gaussian "${train_cmd[@]}"
run_here join_gaussian
