# shellcheck shell=bash
# Shared by the stage scripts, which run in the work directory. The driver has written each list of
# unfinished tasks to exp/tasks, and the launchers of cmd.sh to exp/tasks/cmd.sh.
set -euo pipefail
. ./path.sh
. exp/tasks/cmd.sh

# fan_out LIST LAUNCHER...: at most $nj jobs, each of which takes tasks until none is left.
fan_out() {
  local list=$1 launcher=("${@:2}") jobs
  [ -s "exp/tasks/$list" ] || return 0
  jobs=$(wc -l <"exp/tasks/$list")
  [[ " ${launcher[*]} " == *" --mem "* ]] || launcher+=(--mem 2G)
  "${launcher[@]}" JOB=1:$((jobs < nj ? jobs : nj)) "exp/log/$list.JOB.log" asc work "exp/tasks/$list"
}

# run_here LIST: tasks too light to be worth a place in a queue.
run_here() {
  [ ! -s "exp/tasks/$1" ] || asc work "exp/tasks/$1"
}
