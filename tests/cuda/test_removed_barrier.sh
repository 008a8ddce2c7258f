#!/usr/bin/env bash
# test_removed_barrier.sh EQUIGRAD: the emulator shows a missing __syncthreads in every kernel that
# needs one, in both warp orders.
set -eu
# shellcheck source=tests/expect.sh
. "$(dirname "$0")/../expect.sh"

for order in forward reverse; do
    for op in sum cumsum argmax; do
        # A scan takes carries from earlier warps only, so it fails forwards through its block sums.
        expect 1 "^$op .* DIFFER\$" env EMULATOR_REMOVE_BARRIERS=1 EMULATOR_WARP_ORDER=$order \
            "$1" check --backends cpu,cuda --ops $op
    done
done
