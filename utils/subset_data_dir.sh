#!/usr/bin/env bash
# Copy some utterances of a data directory, with their labels.
#   utils/subset_data_dir.sh (--utt-list F | --spk-list F | --first N) DATA_DIR NEW_DIR
exec asc subset-data-dir "$@"
