# shellcheck shell=bash
# Small data for the examples, in the current folder. Each label follows from the input by a rule.

# bytes NUMBER...
bytes() {
    printf '%b' "$(printf '\\0%03o' "$@")"
}

# make_images PART COUNT: pictures of 4 by 4, where the label's pixel is the bright one.
make_images() {
    local pixels=() labels=() image pixel
    for ((image = 0; image < $2; image++)); do
        labels+=($((image * 7 % 10)))
        for ((pixel = 0; pixel < 16; pixel++)); do
            pixels+=($((pixel == labels[image] ? 255 : (image * 31 + pixel * 17) % 64)))
        done
    done
    bytes 0 0 8 3 0 0 0 "$2" 0 0 0 4 0 0 0 4 "${pixels[@]}" | gzip >"$1-images-idx3-ubyte.gz"
    bytes 0 0 8 1 0 0 0 "$2" "${labels[@]}" | gzip >"$1-labels-idx1-ubyte.gz"
}

make_data() {
    make_images train 100
    make_images t10k 30
    local names=(Ann Bob Zoë) verbs=(likes hates) i name verb other
    for ((i = 0; i < 40; i++)); do
        name=${names[i % 3]} verb=${verbs[i % 2]} other=${names[i / 2 % 3]}
        echo "the cat sat on my mat" >&3
        echo "$name|PER $verb|O $other|PER$( ((i % 4)) || echo ' today|O')" >&4
        echo "($((i % 2)) (2 $name) ($((i % 2)) ($((i % 2)) $verb) (2 $other)))" >&5
    done 3>text.txt 4>tagged.txt 5>trees.txt
}

# make_llama FOLDER: a tiny model for `llama --random`, whose tokens are the letters and the space.
make_llama() {
    local letter vocabulary='"Ġ": 1' id=2
    for letter in {a..z}; do
        vocabulary+=", \"$letter\": $((id++))"
    done
    mkdir "$1"
    cat >"$1/tokenizer.json" <<TEXT
{"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
 "model": {"type": "BPE", "vocab": {$vocabulary, "at": 28}, "merges": ["a t"]}}
TEXT
    cat >"$1/config.json" <<TEXT
{"vocab_size": 29, "hidden_size": 40, "intermediate_size": 70, "num_hidden_layers": 2,
 "num_attention_heads": 4, "num_key_value_heads": 2, "dtype": "bfloat16", "initializer_range": 0.2,
 "eos_token_id": null, "rope_scaling": {"rope_type": "yarn", "factor": 2}}
TEXT
}
