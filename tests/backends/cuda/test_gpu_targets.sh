#!/usr/bin/env bash
# Gives made-up timings to the comparison that tools/gpu-check holds a GPU to.
set -eu
# shellcheck source=tests/support/expect.sh
. "$(dirname "$0")/../../support/expect.sh"
comparison=$(dirname "$0")/../../../tools/gpu/compare.awk

# judge [EDIT]: the table and the verdicts of timings that just meet each target, after sed's EDIT.
# The copy moves 8,000 bytes in 1 ms.
judge() {
    local who
    sed "${1:-}" >"$scratch/all" <<'TEXT'
cub copy 1 ms
cub sum 1 ms
pytorch copy 2 ms
pytorch matmul 9.5 ms
pytorch matmul.tf32 1.25 ms
pytorch training 20 ms 5.00 loss
pytorch decoding 10 ms
cuda round 1 ms
cuda tanh 1.11 ms
cuda sum 9 ms
cuda matmul 10 ms
cuda matmul.vendor 9.01 ms
cuda deep 10 ms
cuda deep.vendor 1 ms
cuda matvec.float32 0.5 ms 4000 bytes
cuda matvec.q4 1 ms 6810 bytes
cuda training 20 ms 5.04 loss
cuda generating 64: 100.0 tokens/s, which reads the weights at 1.0 GB/s
opencl tanh 99 ms
TEXT
    for who in cub cuda opencl pytorch; do
        sed -n "s/^$who //p" "$scratch/all" >"$scratch/$who"
    done
    awk -v elements=1000 -v "verdicts=$scratch/verdicts" -f "$comparison" "$scratch"/{cub,cuda,opencl,pytorch}
    tr '\t' ' ' <"$scratch/verdicts"
    echo "$(grep -c ^passed "$scratch/verdicts") passed"
}

# only VERDICT EDIT: the edit leaves the other four targets met.
only() {
    expect 0 "^$1" judge "$2"
    also '^4 passed'
}

expect 0 '^5 passed' judge
also '^matmul +10 +9.01 +9.5 +1.25 .* 0.901x'
also '^sum .*9.00x CUB.*slow'
never MISSED

only 'FAILED The target for maps.* tanh has 0.893x' 's/tanh 1.11/tanh 1.12/'
only 'FAILED The target for products' 's/vendor 9.01/vendor 8.99/'
only 'FAILED The target for products' 's/matmul 9.5/matmul 8.99/'
only 'FAILED The target for matrix times vector.* matvec.q4 has 0.849x' 's/6810/6790/'
only 'FAILED The target for training' 's/cuda training 20/&.1/'
only 'FAILED The target for training: our loss is 5.06' 's/5.04/5.06/'
only 'FAILED The target for training: our loss is nan' 's/5.04/nan/'
only 'FAILED The target for decoding' 's/100.0 tokens/99.9 tokens/'

# A missing time is never a pass.
only 'not run The target for decoding' '/pytorch decoding/d'
only 'not run The target for training' '/cuda training/d'
only 'not run The target for products' '/vendor/d; /pytorch matmul /d'
only 'not run The target for products' 's/cuda matmul 10/cuda matmul 0.0000/'
expect 0 '^0 passed' judge '/^cuda/!d; /vendor/d'

# Either peer's copy serves, and the quicker counts.
expect 0 '^tanh .* 1.802x' judge '/cub copy/d'
expect 0 '^FAILED The target for maps' judge 's/pytorch copy 2/pytorch copy 0.9/'
