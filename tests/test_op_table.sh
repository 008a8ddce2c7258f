#!/usr/bin/env bash
# test_op_table.sh EQUIGRAD OPS_HEADER: the harness has samples for every public op.
set -eu
# shellcheck source=tests/expect.sh
. "$(dirname "$0")/expect.sh"

expect 0 '^sin$' sed -nE 's/^EG_API eg_expr eg_([a-z0-9_]+)\(.*/\1/p' "$2"
mapfile -t ops <"$scratch/output"
for op in "${ops[@]}"; do
    expect 0 "^$op +[1-9][0-9]* +ok " "$1" check --backends reference --ops "$op" --max-elements 100
done
