#!/usr/bin/env bash
# Acoustic scene classification, from audio to a table and a model.
#
#   stage  does                                        systems it finishes
#    0     prepare and validate data and splits
#    1     feature archives
#    2     train GMMs and ergodic GMM-HMMs
#    3     forced alignment: states and Gaussians
#    4     train frame-level networks
#    5     decode                                      gmm gmm_hmm dnn dnn_gmm_np dnn_gmm dnn_hmm vote
#    6     learn acoustic segment units, transcribe
#    7     LSA and its classifiers                     asm_svm asm_dnn
#    8     clip-level systems                          cnn2018 stats cnn embed
#    9     fuse, score, report                         fusion
#   10     package the model
#
#   ./run.sh                                          # a generated corpus, in about two minutes
#   ./run.sh --corpus folder --corpus-dir DIR         # your own recordings
#   ./run.sh --corpus esc10 --stage 3                 # again, from stage 3 on
#   ./run.sh --help
#
# Each stage is a script in steps/. cmd.sh says where its jobs run.
set -euo pipefail

# shellcheck source=path.sh
. "$(dirname "${BASH_SOURCE[0]}")/path.sh"
exec asc run "$@"
