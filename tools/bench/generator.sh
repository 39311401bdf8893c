#!/bin/bash
# Times `ptxbind generate` on a directory of .cu files beside bare nvcc runs, and compares sizes with nvcc's fatbins.
set -euo pipefail
(($# >= 2)) || { echo 'usage: generator.sh PTXBIND DIRECTORY [TARGET...]' >&2; exit 2; }
source "$(dirname "$0")/report.sh"
ptxbind=$(realpath -e "$1")
sources=$(realpath -e "$2")
targets=("${@:3}")
((${#targets[@]})) || targets=(75 80 86 89 90 100 120)
mapfile -t files < <(grep -ls __global__ "$sources"/*.cu)
((${#files[@]})) || { echo "no .cu file in $sources has a kernel" >&2; exit 1; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export XDG_CACHE_HOME=$work/cache

generate() { "$ptxbind" generate --quiet --arch "$(IFS=,; echo "${targets[*]}")" "$@" "${files[@]}"; }

bare_nvcc() {
  for file in "${files[@]}"; do
    for sm in "${targets[@]}"; do printf '%s\0' "-arch=compute_$sm" "$file" "-o=${file##*/}.$sm.ptx"; done
  done | xargs -0 -n 3 -P "$(nproc)" nvcc -ptx
}

fatbins() {
  local codes=()
  for sm in "${targets[@]}"; do codes+=("-gencode=arch=compute_$sm,code=compute_$sm"); done
  printf '%s\0' "${files[@]}" | xargs -0 -n 1 -P "$(nproc)" nvcc -fatbin --compress-mode=size "${codes[@]}"
}

# Shows a command's output only if it fails.
quietly() { "$@" >log 2>&1 || { cat log >&3; exit 1; }; }
exec 3>&2

# CPU time, unlike the wall clock, hardly depends on the number of cores or on what else runs.
measure() {
  local TIMEFORMAT='%U %S'
  { time quietly "${@:2}"; } 2>seconds
  report generator time "$1" "$(tr , . <seconds | LC_ALL=C awk '{ printf "%.3f", $1 + $2 }')" s
}

report_conditions generator "${#files[@]} files; targets ${targets[*]}"
measure 'one nvcc run for each file and target' bare_nvcc
measure '`generate --compress`' generate -o nvcc --compress
measure 'the same again, with nothing changed' generate -o nvcc --compress
measure 'the same with `--check`' generate -o nvcc --compress --check
measure '`generate --compiler nvrtc`' generate -o nvrtc --compiler nvrtc
quietly fatbins
report generator size "nvcc's fatbins with \`--compress-mode=size\`" "$(cat ./*.fatbin | wc -c)" bytes
# Each table is its first line and the bytes that the line states.
report generator size 'tables with `--compress`' \
  "$(grep -ho 'ptxbind table [0-9a-z ]*' nvcc/*.cpp | awk '{ total += length($0) + 1 + $5 } END { print total }')" bytes
