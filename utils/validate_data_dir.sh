#!/usr/bin/env bash
# Check a data directory by Kaldi's rules, and read all of its audio.
#   utils/validate_data_dir.sh DATA_DIR
exec asc validate "$@"
