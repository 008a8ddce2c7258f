#!/usr/bin/env bash
# test_op_table.sh EQUIGRAD HEADERS CASES...: every op that the folder of headers declares has
# samples in the harness, and a case whose values come from elsewhere.
set -eu
# shellcheck source=tests/support/expect.sh
. "$(dirname "$0")/../support/expect.sh"

expect 0 '^sin$' sed -nE 's/^EG_API eg_expr eg_([a-z0-9_]+)\(.*/\1/p' "$2"/*.h
sort "$scratch/output" >"$scratch/declared"

# has_every_op: the last table has trials for just the declared ops.
has_every_op() {
    sed -nE 's/^([a-z0-9_]+) +[1-9][0-9]* +(ok|-) .*/\1/p' "$scratch/output" | sort >"$scratch/found"
    expect 0 identical diff --report-identical-files "$scratch/declared" "$scratch/found"
}

expect 0 ' passed, 0 failed' "$1" check --backends cpu --max-elements 64
underived=$(sed -nE 's/^([a-z0-9_]+) +[0-9]+ +- .*/\1/p' "$scratch/output" | xargs)
[ "$underived" = "to_float constant arange arange_indices one_hot random_uniform random_normal random_gumbel random_bernoulli rotary_frequencies constant_integer" ] ||
    complain "only the ops without inputs may have no derivative checked"
has_every_op

expect 0 ' passed, 0 failed' "$1" check --backends reference --cases "${@:3}"
has_every_op
