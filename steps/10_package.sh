#!/usr/bin/env bash
# Stage 10: gather a trained system into one folder that labels new audio anywhere.
#   in:  exp/full
#   out: exp/model
#   by hand: asc package fusion data/full/train exp/full exp/model
. "$(dirname "$0")/common.sh"

run_here package
