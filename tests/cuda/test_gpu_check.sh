#!/usr/bin/env bash
# test_gpu_check.sh BUILD: rehearses tools/gpu-check on the emulator, as from a carried build. CUB
# and compute-sanitizer need a GPU, so scripts take their places.
set -eu
# shellcheck source=tests/expect.sh
. "$(dirname "$0")/../expect.sh"

mkdir -p "$scratch/carried/bin" "$scratch/path" "$scratch/no-vendors"
ln -s "$1/bin/equigrad" "$1/bin/large_tensor" "$scratch/carried/bin/"
printf '#!/bin/sh\necho copy 1000000 ms; echo sum 0.000001 ms\n' >"$scratch/carried/bin/cub"
# shellcheck disable=SC2016 # The script expands these.
printf '#!/bin/sh\n[ "$2" != "$FAILING_TOOL" ]\n' >"$scratch/path/compute-sanitizer"
chmod +x "$scratch/carried/bin/cub" "$scratch/path/compute-sanitizer"

# rehearse [VARIABLE=VALUE...]
rehearse() {
    env "PATH=$scratch/path:$PATH" "OCL_ICD_VENDORS=$scratch/no-vendors" "$@" \
        "$(dirname "$0")/../../tools/gpu-check" --from "$scratch/carried" --report "$scratch/report" \
        --elements 10000 --ops tanh
}

expect 0 '^passed +Check on cuda' rehearse
for line in '^NOTE .*nothing here ran on a GPU' '^passed +Case files on cuda' '^not run +opencl' \
    '^passed +Digest on cuda' '^passed +Random graphs on cuda' '^passed +Vendor products on cuda' \
    '^tanh .*target 85%: met' '^sum .*target 1.2x: MISSED' '^cumsum .*no peer' \
    "^matmul .*x cuBLAS's speed" "^deep .*x cuBLAS's speed" \
    '^MISSED .* sum$' '^passed +A tensor' '^passed +compute-sanitizer racecheck'; do
    expect 0 "$line" cat "$scratch/report"
done
expect 1 '^FAILED +compute-sanitizer racecheck' rehearse FAILING_TOOL=racecheck
expect 1 '^FAILED +Check on cuda' rehearse CUDA_VISIBLE_DEVICES=
