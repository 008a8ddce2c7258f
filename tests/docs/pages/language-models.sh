# shellcheck shell=bash
prepare() {
    make_language_model smol
    llama score smol --tokens 5,4,3 --logits logits
}

verify() {
    cmp notes.txt restored
    cmp <(llama finetune smol notes.txt --steps 60 | tail -n 1) \
        <(llama finetune smol notes.txt --steps 60 --resume tuned | tail -n 1)
}
