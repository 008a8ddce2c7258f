# shellcheck shell=bash
prepare() {
    make_data
    cp trees.txt train.txt
    cp text.txt book.txt
    ln -s "$ROOT/examples" examples
    make_onnx encoder minilm/onnx/model.onnx
    printf '%s\n' '[PAD]' '[UNK]' '[CLS]' '[SEP]' one two 1 2 >minilm/vocab.txt
    printf 'one\t1\ntwo\t2\n' >pairs.tsv
}

verify() {
    cmp <(tree train.txt | tail -n 1) <(tree train.txt --resume state.safetensors | tail -n 1)
    equigrad inspect tuned.onnx
}
