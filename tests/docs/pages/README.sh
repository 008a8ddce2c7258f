# shellcheck shell=bash
prepare() {
    make_onnx encoder model.onnx
    make_language_model smol
    ln -s "$BUILD" build
}

verify() {
    cmp notes.txt restored
}
