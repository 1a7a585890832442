#!/usr/bin/env bash
# Read every file of a corpus, and write its data directories: DATA_ROOT/all, and
# DATA_ROOT/SPLIT/{train,test} for each fold. In a work directory, the corpus is that directory's.
#   usage: steps/00_prepare.sh [OPTIONS] [--corpus NAME] [--corpus-dir DIR] [--eval-dir DIR]... DATA_ROOT
#    e.g.: steps/00_prepare.sh --corpus folder --corpus-dir recordings data
corpus=
corpus_dir=
eval_dir=()
. "$(dirname "$0")/../utils/parse_options.sh"
expect_arguments 1 1 "$@"

asc step prepare "${options[@]}" --corpus "$corpus" --corpus-dir "$corpus_dir" \
  "${eval_dir[@]/#/--eval-dir=}" "$1"
