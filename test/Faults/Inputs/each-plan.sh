#!/usr/bin/env bash
# usage: each-plan.sh FILE LOOPS SLICES [splitk-run flags]
#
# Runs FILE in each of the main loops with each way to add SLICES slices, and
# checks what it prints against FILE's CHECK lines.

set -euo pipefail
file=$1 loops=$2 slices=$3
shift 3

splits=(
  "partitions = $slices, combine = parallel"
  "partitions = $slices, combine = last_arriver"
  "partitions = $slices, combine = serial"
  "slicing = stream_k, blocks = $slices"
)
if ((slices <= 16)); then
  splits+=("partitions = $slices, combine = cluster")
else
  splits+=("partitions = $slices, combine = last_arriver, cluster_size = 16")
fi

for loop in ${loops//,/ }; do
  for split in "${splits[@]}"; do
    echo "main_loop = $loop, $split"
    splitk-run "$file" --device emulator --chip sm_90a --check --print \
      --plan "main_loop = $loop, $split" "$@" | FileCheck "$file"
  done
done
