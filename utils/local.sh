#!/usr/bin/env bash
# A launcher with the interface of Kaldi's run.pl.
#   utils/local.sh [--mem M] [--num-threads N] [--gpu N] JOB=1:N LOG COMMAND...
exec asc launch local "$@"
