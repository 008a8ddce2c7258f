# shellcheck shell=bash
equigrad() {
    command equigrad "$@" --seconds 0
}

prepare() {
    make_data
    mkdir sst
    cp trees.txt sst/train.txt
    ln -s "$ROOT/tools" tools
    equigrad bench sin --json >results.json
}

verify() {
    xmllint --noout chart.svg
}
