# shellcheck shell=bash disable=SC2034
# Where jobs run. `--cmd CMD` sets the first two for one run.
#   local                    on this machine
#   slurm                    as Slurm job arrays, set up in conf/slurm.conf
#   "queue.pl --mem 4G"      any of Kaldi's launchers, with its options

train_cmd=local
decode_cmd=local

# Networks run through this, with --gpu 1, when it is set. A local GPU is found without it.
cuda_cmd=
