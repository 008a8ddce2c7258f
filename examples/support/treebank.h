/* Files of labelled words and of labelled trees, with one sentence to a line. */
#ifndef EXAMPLES_TREEBANK_H
#define EXAMPLES_TREEBANK_H

#include "text.h"

/* Sentence s has the items from starts[s] to just before starts[s + 1]. An item is a word, or a
 * tree's node in post-order. */
struct treebank {
    struct corpus corpus;
    size_t *starts;
    size_t longest;
    int64_t label_count;

    /* By item. */
    struct numbering words; /* an inner node's means nothing */
    int32_t *labels;
    size_t *children; /* how many */
};

/* Lines of "Mary|I-PER sang|O". The paths are as for read_corpus. */
struct treebank read_tagged(const char *training, const char *test);

/* Lines of "(3 (2 It) (4 works))". */
struct treebank read_trees(const char *training, const char *test);

void free_treebank(struct treebank *treebank);

#endif
