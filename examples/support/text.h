/* Text files, their words, and vocabularies. */
#ifndef EXAMPLES_TEXT_H
#define EXAMPLES_TEXT_H

#include "memory.h"

struct line {
    char *text;
    const char *path;
    size_t number;
};

/* The lines that are not blank. The first so many are for training, and the rest for testing. */
struct corpus {
    struct line *lines;
    size_t count, training;
};

/* Adds the lines of a file, whatever its line ends, with or without a byte-order mark. */
void read_lines(struct corpus *corpus, const char *path);

/* Without a `test` file, the last tenth of the training file is kept for testing. */
struct corpus read_corpus(const char *training, const char *test);
void free_corpus(struct corpus *corpus);

#define SPACES " \t\f\v"

/* A piece of a line. */
struct word {
    const char *start;
    size_t length;
};

struct words {
    struct word *items;
    size_t count;
};

void add_word(struct words *words, struct word word);

/* Moves `*text` past the next word, which ends at one of `stops`. At the end, that is empty. */
struct word take_word(const char **text, const char *stops);

/* Says what is wrong at a place in a line, and exits. */
_Noreturn void fail_at(const struct line *line, const char *place, const char *problem);

enum { UNKNOWN, FIRST_KNOWN };

/* Numbers the words. Of the first `seen`, the commonest that occur `least` times make a vocabulary
 * of at most `most`, UNKNOWN included; all others are UNKNOWN. */
struct numbering {
    int32_t *numbers;
    struct words vocabulary;
};
struct numbering number_words(const struct words *words, size_t seen, size_t least, size_t most);
void free_numbering(struct numbering *numbering);

#endif
