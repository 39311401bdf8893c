#!/bin/bash
# Times `ptxbind generate` on a directory of .cu files beside bare nvcc runs, and compares sizes with nvcc's fatbins.
# Usage: generator.sh PTXBIND DIRECTORY
set -euo pipefail
ptxbind=$(realpath "$1")
sources=$(realpath "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export XDG_CACHE_HOME=$work/cache

targets=(75 80 86 89 90 100 120)
mapfile -t files < <(grep -l __global__ "$sources"/*.cu)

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

measure() {
  local TIMEFORMAT="$1"$'\t%R s wall\t%U s user\t%S s system'
  shift
  time "$@" 2>/dev/null
}

echo "${#files[@]} files, ${#targets[@]} targets, $(nproc) cores"
measure "nvcc for each file and target" bare_nvcc
measure "generate" generate -o nvcc --compress
measure "generate again" generate -o nvcc --compress
measure "generate --check" generate -o nvcc --compress --check
measure "generate --compiler nvrtc" generate -o nvrtc --compiler nvrtc
fatbins 2>/dev/null
echo "fatbins, --compress-mode=size"$'\t'"$(cat ./*.fatbin | wc -c) bytes"
# Each table is its first line and the bytes that the line states.
grep -ho 'ptxbind table [0-9a-z ]*' nvcc/*.cpp |
  awk '{ total += length($0) + 1 + $5 } END { print "tables, --compress\t" total " bytes" }'
