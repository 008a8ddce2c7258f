# shellcheck shell=bash
prepare() {
    make_data
    head -n 8 trees.txt | tee train.txt >dev.txt
    ln -s "$BUILD" build
    ln -s program train
}
