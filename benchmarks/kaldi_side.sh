#!/usr/bin/env bash
# Kaldi's half of against_kaldi.py: kaldi_side.sh WORK_DIR STEP. It writes to WORK_DIR/kaldi.
# The steps named prepare_* and check_* are not timed.
set -euo pipefail
cd "$1"
mkdir -p kaldi

ours=exp/fold1
train="ark,s,cs:add-deltas --delta-window=4 scp:data/fold1/train/mfcc.scp ark:- |"
test="ark,s,cs:add-deltas --delta-window=4 scp:data/fold1/test/mfcc.scp ark:- |"
# With the graph holding all probabilities unscaled, Kaldi searches for the path that we do.
in_graph=(--transition-scale=1 --self-loop-scale=1)
unscaled=(--acoustic-scale=1 --transition-scale=0 --self-loop-scale=0)
nnet=(--use-gpu=no "--feature-transform=$ours/dnn_hmm/final.feature_transform")

features() {
  local options=(--sample-frequency=44100 --frame-length=40 --frame-shift=20 --window-type=hamming
    --num-mel-bins=40 --use-energy=false --dither=0)
  compute-mfcc-feats "${options[@]}" --num-ceps=20 scp:data/all/wav.scp ark:kaldi/mfcc.ark
  compute-fbank-feats "${options[@]}" scp:data/all/wav.scp ark:kaldi/fbank.ark
}

prepare_graphs() {
  local lang=$ours/gmm_hmm/lang
  fstcompile $lang/L.txt kaldi/L.fst
  awk 'NR == FNR {id[$1] = $2; next} {print $1, id[$2]}' \
    $lang/words.txt data/fold1/train/text >kaldi/words
  compile-train-graphs "${in_graph[@]}" $ours/gmm_hmm/{tree,final.mdl} kaldi/L.fst \
    ark:kaldi/words ark:kaldi/own_scene.fsts
  # For each test clip, a grammar of any one scene.
  awk 'NR == FNR {if ($2) arcs = arcs "0 1 " $2 " " $2 "\n"; next} {print $1 "\n" arcs "1\n"}' \
    $lang/words.txt data/fold1/test/text |
    compile-train-graphs-fsts "${in_graph[@]}" $ours/gmm_hmm/{tree,final.mdl} kaldi/L.fst \
      ark:- ark:kaldi/any_scene.fsts
}

# The passes, the realignments, the beams and the growth of train_mono.sh, without its CMVN and
# its diagnostics.
train_gmm_hmm() {
  local model=kaldi/final.mdl size=105 step=$(((3000 - 105) / 30)) beam=6 pass
  gmm-init-mono "--train-feats=$train subset-feats --n=10 ark:- ark:- |" \
    $ours/gmm_hmm/lang/topo 60 $model kaldi/tree
  compile-train-graphs kaldi/tree $model kaldi/L.fst ark:kaldi/words ark:kaldi/train.fsts
  align-equal-compiled ark:kaldi/train.fsts "$train" ark:kaldi/train.ali
  gmm-acc-stats-ali $model "$train" ark:kaldi/train.ali kaldi/acc
  gmm-est --min-gaussian-occupancy=3 --mix-up=$size --power=0.25 $model kaldi/acc $model
  for pass in {1..39}; do
    if [[ " 1 2 3 4 5 6 7 8 9 10 12 14 16 18 20 23 26 29 32 35 38 " == *" $pass "* ]]; then
      gmm-align-compiled --transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1 \
        --beam=$beam --retry-beam=40 $model ark:kaldi/train.fsts "$train" ark:kaldi/train.ali
    fi
    gmm-acc-stats-ali $model "$train" ark:kaldi/train.ali kaldi/acc
    gmm-est --mix-up=$size --power=0.25 $model kaldi/acc $model
    ((pass > 30)) || size=$((size + step))
    beam=10
  done
}

# The likelihood of the training frames under each side's model and its alignment: Kaldi's first.
check_gmm_hmm() {
  gmm-acc-stats-ali kaldi/final.mdl "$train" ark:kaldi/train.ali /dev/null
  gmm-align-compiled "${unscaled[@]}" $ours/gmm_hmm/final.mdl ark:kaldi/own_scene.fsts "$train" ark:- |
    gmm-acc-stats-ali $ours/gmm_hmm/final.mdl "$train" ark:- /dev/null
}

align() {
  gmm-align-compiled "${unscaled[@]}" $ours/gmm_hmm/final.mdl ark:kaldi/own_scene.fsts "$train" \
    ark:kaldi/ali
}

check_align() {
  ali-to-pdf $ours/gmm_hmm/final.mdl ark:kaldi/ali ark:kaldi/their_states
  ali-to-pdf $ours/gmm_hmm/final.mdl "ark:gunzip -c $ours/ali/ali.*.gz |" ark:kaldi/our_states
}

decode() {
  gmm-align-compiled "${unscaled[@]}" --beam=1e5 $ours/gmm_hmm/final.mdl ark:kaldi/any_scene.fsts \
    "$test" ark:kaldi/paths
}

check_decode() {
  ali-to-phones $ours/gmm_hmm/final.mdl ark:kaldi/paths ark:kaldi/scenes
}

prepare_nnet() {
  # Kaldi shuffles only a few clips' frames at a time, so its recipes shuffle the list first.
  shuf --random-source=$ours/gmm_hmm/final.mdl data/fold1/train/feats.scp >kaldi/shuffled.scp
  head -n 2 kaldi/shuffled.scp >kaldi/two.scp
  ali-to-pdf $ours/gmm_hmm/final.mdl "ark:gunzip -c $ours/ali/ali.*.gz |" ark:- |
    ali-to-post ark:- ark:kaldi/targets
}

train_nnet() {
  nnet-train-frmshuff "${nnet[@]}" --minibatch-size=256 --learn-rate=0.001 \
    "ark:add-deltas --delta-window=4 scp:kaldi/shuffled.scp ark:- |" ark:kaldi/targets \
    kaldi/first.nnet kaldi/final.nnet
}

# The same first network, trained on two clips' frames in order, for comparing the update itself.
check_nnet() {
  local frames="ark:add-deltas --delta-window=4 scp:kaldi/two.scp ark:- |"
  nnet-train-frmshuff "${nnet[@]}" --minibatch-size=256 --learn-rate=0.001 --randomize=false \
    "$frames" ark:kaldi/targets kaldi/first.nnet kaldi/two.nnet
  nnet-forward "${nnet[@]}" --apply-log=true kaldi/two.nnet "$frames" ark:kaldi/two.log_posteriors
  nnet-forward --use-gpu=no $ours/dnn_hmm/final.feature_transform "$frames" ark:kaldi/two.inputs
}

forward() {
  nnet-forward "${nnet[@]}" --apply-log=true $ours/dnn_hmm/final.nnet \
    "ark:add-deltas --delta-window=4 scp:data/fold1/test/feats.scp ark:- |" "ark:${1:-/dev/null}"
}

check_forward() {
  forward kaldi/log_posteriors
}

"$2"
