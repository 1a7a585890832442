#!/usr/bin/env bash
# Compute features into archives in FEATURE_DIR, and index them in DATA: the MFCC as feats.scp, and
# the others as NAME.scp. By default they are those that the chosen systems read.
#   usage: steps/01_features.sh [OPTIONS] [--features a,b] [--subsets PATTERNS] [--name NAME] DATA FEATURE_DIR
#    e.g.: steps/01_features.sh data/train feats
#   --subsets  directories whose clips are all in DATA, and which share its archives
#   --name     of the set, in the names of the archives
features=
subsets=
name=
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 2 2 "$@"

asc step features "${options[@]}" --features "$features" --subsets "$subsets" --name "$name" "$1" "$2"
