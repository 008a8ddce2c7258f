# shellcheck shell=bash
prepare() {
    make_language_model smol
    ln -s "$ROOT/tests" tests
    sed 's|# /|# /model/|' tests/io/data/xor.model >dynet.model
    python3 -c 'import numpy, safetensors.numpy as s
s.save_file({"position_ids": numpy.arange(3)}, "ids.safetensors")'
}

verify() {
    equigrad inspect edited.safetensors | grep hidden.weight
}
