#!/usr/bin/env bash
# A launcher with the interface of Kaldi's run.pl, on Slurm job arrays. See conf/slurm.conf.
#   utils/slurm.sh [--mem M] [--num-threads N] [--gpu N] JOB=1:N LOG COMMAND...
exec asc launch slurm "$@"
