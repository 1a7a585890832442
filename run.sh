#!/usr/bin/env bash
# Acoustic scene classification, from audio to a table and a model.
#
#   ./run.sh                                          # a generated corpus, in about two minutes
#   ./run.sh --corpus folder --corpus-dir DIR         # your own recordings
#   ./run.sh --corpus esc10 --stage 3                 # again, from stage 3 on
#   ./run.sh --help
#
# This file is the method: edit it to change that. Its lines run in the work directory, and a step
# redoes only what is out of date. SPLIT stands for each fold, and for `full`, which trains on
# everything. MODEL stands for each model that is trained above and not yet decoded.
# cmd.sh says where jobs run, and docs/recipe.md says more.
set -euo pipefail
# shellcheck source=utils/start_run.sh
. "$(dirname "${BASH_SOURCE[0]}")/utils/start_run.sh"

if stage 0 "prepare the data"; then
  steps/00_prepare.sh data
fi

if stage 1 "compute features"; then
  steps/01_features.sh --subsets "data/*/train data/fold*/test" data/all feats
  if $has_evaluation; then
    steps/01_features.sh --name eval data/full/test feats
  fi
fi

# Bao et al.: a generative model of each scene, and networks that learn its finer units.

if stage 2 "train GMMs and GMM-HMMs"; then
  steps/02_train_gmm.sh --system gmm data/SPLIT/train exp/SPLIT/gmm
  steps/02_train_gmm.sh data/SPLIT/train exp/SPLIT/gmm_hmm
fi

if stage 3 "align"; then
  steps/03_align.sh data/SPLIT/train exp/SPLIT/gmm exp/SPLIT/ali_gmm
  steps/03_align.sh data/SPLIT/train exp/SPLIT/gmm_hmm exp/SPLIT/ali
fi

if stage 4 "train frame networks"; then
  steps/04_train_nnet.sh data/SPLIT/train exp/SPLIT/dnn
  steps/04_train_nnet.sh --ali exp/SPLIT/ali_gmm data/SPLIT/train exp/SPLIT/dnn_gmm
  steps/04_train_nnet.sh --ali exp/SPLIT/ali data/SPLIT/train exp/SPLIT/dnn_hmm
fi

if stage 5 "decode"; then
  steps/08_train.sh --system dnn_gmm_np --from exp/SPLIT/dnn_gmm data/SPLIT/train exp/SPLIT/dnn_gmm_np
  steps/09_combine.sh --system vote data/SPLIT/train exp/SPLIT/{dnn,dnn_gmm,dnn_hmm} exp/SPLIT/vote
  steps/05_decode.sh data/SPLIT/test exp/SPLIT/MODEL exp/SPLIT/MODEL
fi

# Bai et al.: each clip as a transcript of units that all scenes share, classified as a text is.

if stage 6 "learn acoustic segment units"; then
  steps/06_train_units.sh data/SPLIT/train exp/SPLIT/unit_scenes exp/SPLIT/units
  for set in train test; do
    steps/05_decode.sh data/SPLIT/$set exp/SPLIT/units exp/SPLIT/units/$set
  done
fi

if stage 7 "LSA and its classifiers"; then
  steps/07_train_lsa.sh data/SPLIT/train exp/SPLIT/units exp/SPLIT/lsa
  for set in train test; do
    steps/05_decode.sh data/SPLIT/$set exp/SPLIT/lsa exp/SPLIT/lsa/$set
  done
  steps/08_train.sh --system asm_svm --from exp/SPLIT/lsa data/SPLIT/train exp/SPLIT/asm_svm
  steps/08_train.sh --system asm_dnn --from exp/SPLIT/lsa data/SPLIT/train exp/SPLIT/asm_dnn
  steps/05_decode.sh data/SPLIT/test exp/SPLIT/MODEL exp/SPLIT/MODEL
fi

# Systems that see a whole clip, with those of local/systems, and the fusion of the best.

if stage 8 "clip-level systems"; then
  for system in cnn2018 stats cnn embed $own_systems; do
    steps/08_train.sh --system "$system" data/SPLIT/train "exp/SPLIT/$system"
  done
  steps/05_decode.sh data/SPLIT/test exp/SPLIT/MODEL exp/SPLIT/MODEL
fi

if stage 9 "fuse, score and report"; then
  steps/09_combine.sh data/SPLIT/train exp/SPLIT/fusion
  steps/05_decode.sh data/SPLIT/test exp/SPLIT/MODEL exp/SPLIT/MODEL
  steps/09_report.sh data exp
fi

if stage 10 "package the model"; then
  steps/10_package.sh "data/$model_split/train" "exp/$model_split/$model_system" exp/model
fi
