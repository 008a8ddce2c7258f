#!/usr/bin/env bash
# test_launches.sh PROGRAMS EXAMPLE...: an unrecorded training step of each example stays within its
# launches and transfers, and ends with the weights that the CPU gets without batching. The layers
# are narrow, but the batches, trees and windows are as large as by default.
set -eu
# shellcheck source=tests/support/expect.sh
. "$(dirname "$0")/../support/expect.sh"
# shellcheck source=tests/examples/example_data.sh
. "$(dirname "$0")/../examples/example_data.sh"
programs=$1
shift
cd "$scratch"

# The sizes are like those of the Stanford Sentiment Treebank, where a sentence has 19 words on
# average, and the deepest of 16 trees has 18 levels. Here it has 27, as in one batch of 200.
make_trees() {
    awk 'function draw(n) { state = (state * 1103 + 12345) % 65537; return state % n }
    function tree(words, levels,    left) {
        if (words == 1)
            return "(" draw(5) " w" draw(60) ")"
        left = levels > 2 ? 1 + draw(2) * (words > levels + 1) : 1 + draw(words - 1)
        return "(" draw(5) " " tree(left, 0) " " tree(words - left, levels - 1) ")"
    }
    BEGIN {
        state = split("3 6 8 10 12 14 16 17 19 21 23 25 27 30 34 45", lengths)
        for (i = 1; i <= 16; i++)
            print tree(lengths[i], int(lengths[i] / 2) - 3)
    }'
}

make_trees >trees.txt
head -n 1 trees.txt >test.txt
for ((i = 0; i < 1700; i++)); do
    echo -n "w$((i * i % 397)) "
done >text.txt
make_images train 128
make_images t10k 1

for example in "$@"; do
    narrow=(--embedding 16 --hidden 16)
    case $example in
    tree) options=(trees.txt test.txt "${narrow[@]}") launches=300 ;;
    lm) options=(text.txt "${narrow[@]}" --sample 0) launches=250 ;;
    fashion) options=(. --hidden 16) launches=25 ;;
    esac
    options+=(--steps 2)
    expect 0 '^weights' env EQUIGRAD_BACKEND=cpu EQUIGRAD_AUTOBATCH=0 "$programs/$example" "${options[@]}"
    hash=$(tail -n 1 output)

    # Every chain fuses at once, as it would after many steps. The first step also makes the
    # trainer's state.
    expect 0 "^$hash\$" env EQUIGRAD_FUSION=always "$programs/launches_$example" "${options[@]}"
    read -r _ launched _ transferred _ < <(grep '^step: ' output | sed -n 2p)
    echo "$example: $launched launches, $transferred transfers"
    ((launched > 0 && launched <= launches && transferred <= 50)) ||
        complain "wanted at most $launches launches and 50 transfers"
done
