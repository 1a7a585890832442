#!/usr/bin/env bash
# Stage 9: fuse the calibrated systems, score every system, and write the report.
#   in:  exp/SPLIT/SYSTEM/{scores.ark,hyp}
#   out: exp/SPLIT/fusion, exp/{results.json,RESULTS.md,report.html}
#   by hand: asc score exp/fold1/gmm/hyp data/fold1/test
. "$(dirname "$0")/common.sh"

run_here fusion
run_here report
