# shellcheck shell=bash
# What the scripts in `pages` share. ROOT is the source's folder, and BUILD the build's.
# shellcheck source=tests/examples/example_data.sh
. "$ROOT/tests/examples/example_data.sh"

prepare() { :; }
verify() { :; }

make_onnx() {
    "$ROOT/tests/docs/make_onnx.py" "$@"
}

# make_language_model FOLDER: tiny, with SmolLM2's settings and random weights. And notes.txt.
make_language_model() {
    make_llama untrained
    jq 'del(.rope_scaling) + {rope_theta: 100000, rms_norm_eps: 1e-5, tie_word_embeddings: true}' \
        untrained/config.json >config.json
    mv config.json untrained/
    llama quantize untrained "$1" --random
    echo 'the cat sat on my mat' >notes.txt
}

# with_fault FAULT COMMAND...: a command that must find that fault of the backend `faulty`.
with_fault() {
    ! EQUIGRAD_TEST_FAULT=$1 "${@:2}" 2>&1
}
