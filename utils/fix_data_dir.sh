#!/usr/bin/env bash
# Sort a data directory and drop what some table lacks. The old files go to .backup.
#   utils/fix_data_dir.sh DATA_DIR
exec asc fix-data-dir "$@"
