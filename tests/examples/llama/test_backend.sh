#!/usr/bin/env bash
# test_backend.sh LLAMA OTHER...: the command OTHER, which is `llama` on another backend or machine,
# gets the bits that LLAMA gets on the CPU. This needs no Python, so that it can run anywhere.
set -eu
# shellcheck source=tests/support/expect.sh
. "$(dirname "$0")/../../support/expect.sh"
# shellcheck source=tests/examples/example_data.sh
. "$(dirname "$0")/../example_data.sh"
here=(env EQUIGRAD_BACKEND=cpu "$1")
there=("${@:2}")
cd "$scratch"
make_data
make_llama tiny
"${here[@]}" quantize tiny model --random

# alike PATTERN ARGUMENT...: both print the same lines of that pattern.
alike() {
    "${here[@]}" "${@:2}" >wanted
    "${there[@]}" "${@:2}" >output
    also "$1"
    diff <(grep -E "$1" wanted) <(grep -E "$1" output) || complain "other bits from ${*:2}"
}

for types in stored f32 q8 q4 'q8 --activations int8' 'q4 --activations int8 --cache q8'; do
    # shellcheck disable=SC2086 # it holds several options
    alike '^logits: ' score model --tokens "$(seq -s , 2 20)" --tokens 5,4,3 --step 9 --weights $types
done
alike '^the cat.' generate model 'the cat' --count 8

{ head -c 60 text.txt && printf 'Bytes \377\0'; } >original
"${here[@]}" compress model original packed --context 32
"${there[@]}" decompress model packed restored
cmp original restored
"${there[@]}" compress model original packed_there --context 32
cmp packed packed_there

# Users keep such files, so this one may change only with the format's or the numerics' version.
kept=6UwBAgAgAFEejHV9G1wYiSZ97YumkiTvbbnxJVvwD5b0BxrMsHop800RWEcmgGr2jW0UnRf1tNf6kPNUuOdMuVeZAlWFGHjaNw==
expect 0 "^$kept\$" base64 --wrap 0 packed

alike '^weights: ' finetune model text.txt --length 9 --batch 2 --steps 2
"${here[@]}" finetune model text.txt --length 9 --steps 1 --full --save half >/dev/null
alike '^weights: ' finetune model text.txt --length 9 --steps 2 --full --resume half
