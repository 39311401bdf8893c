#!/bin/bash
# Measures the CPU time and peak memory of `ptxbind opt` on ever longer kernels, beside those of ptxas. Needs GNU time.
set -euo pipefail
(($# == 1)) || { echo 'usage: optimizer.sh PTXBIND' >&2; exit 2; }
source "$(dirname "$0")/report.sh"
ptxbind=$(realpath -e "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Prints a kernel of about $2 instructions, which repeats those in $1 with a new number for each #.
kernel() {
  local semicolons=${1//[^;]/} round
  echo '.version 8.0
.target sm_90
.address_size 64
.visible .entry k(.param .u64 source, .param .u64 result, .param .u32 count) {
  .reg .u64 x, y, at; .reg .u32 n, i, j, row; .reg .f32 sum, value; .reg .pred p;
  ld.param.u64 x, [source]; ld.param.u64 y, [result]; ld.param.u32 n, [count]; mov.u32 i, %tid.x;
  mul.wide.u32 at, i, 4; add.u64 y, y, at; ld.global.f32 sum, [y]; ld.global.f32 value, [x];'
  for ((round = 1; round <= $2 / ${#semicolons}; round++)); do echo "${1//#/$round}"; done
  echo 'st.global.f32 [y], sum; ret; }'
}

# Arguments: a case, a contender, what the command must print, and the command.
measure() {
  command time --quiet --output=usage --format='%U %S %M' "${@:4}" >log 2>&1 || true
  grep -qF "$3" log || { echo "$1, $2: the output lacks '$3'" >&2; head log >&2; exit 1; }
  report optimizer "$1" "$2" "$(LC_ALL=C awk '{ printf "%.2f", $1 + $2 }' usage)" s
  report optimizer "$1" "$2" "$(awk '{ print int($3 / 1024) }' usage)" MiB
}

# Arguments: a name, the instructions to repeat, the passes, how many launches, and what `ptxbind opt` must print.
measure_kernel() {
  local launches=() launch length
  for ((launch = 0; launch < $4; launch++)); do launches+=(--launch "k(x, y$launch, 1000)"); done
  for length in 5000 20000 80000; do
    kernel "$2" $length >$length.ptx
    measure "$1" $length "$5" "$ptxbind" opt $length.ptx --passes "$3" --grid 1 --block 256 "${launches[@]}"
  done
  measure "$1" ptxas 'Used ' ptxas -v -arch=sm_90 5000.ptx
}

merged() { measure_kernel "merged: $1" "$2" bake,merge,dependent-launch 8 '; merged'; }
fused() { measure_kernel "fused: $1" "$2" fuse,bake 2 'too long to compile'; }

report_conditions optimizer "$("$ptxbind" --version)"
merged '`fma` after `fma`' 'fma.rn.f32 sum, sum, value, sum;'
merged 'a branch every four instructions' \
  'setp.gt.f32 p, sum, value; @p bra past#; fma.rn.f32 sum, sum, value, value; past#: add.rn.f32 value, value, sum;'
fused 'a guarded load through `/` and `%` every nine' \
  'add.u32 j, i, #; div.u32 row, j, 7; rem.u32 j, j, 7; mad.lo.u32 j, row, 8, j; setp.lt.u32 p, j, n;
   mul.wide.u32 at, j, 4; add.u64 at, x, at; @p ld.global.f32 value, [at]; add.rn.f32 sum, sum, value;'
fused 'a loop with a load every eight' \
  'mov.u32 j, i; loop#: mul.wide.u32 at, j, 4; add.u64 at, x, at; ld.global.f32 value, [at];
   add.rn.f32 sum, sum, value; add.u32 j, j, 256; setp.lt.u32 p, j, n; @p bra loop#;'
