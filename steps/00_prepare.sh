#!/usr/bin/env bash
# Stage 0: read every file of the corpus, and write data directories and folds.
#   in:  the corpus, as listed in data/listing
#   out: data/all, data/SPLIT/{train,test}, data/classes.txt
#   by hand: asc split data/all data
. "$(dirname "$0")/common.sh"

fan_out inspect "${train_cmd[@]}"
run_here assemble
