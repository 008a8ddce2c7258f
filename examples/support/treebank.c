/* Files of labelled words and of labelled trees. */
#include "treebank.h"

#include <stdlib.h>
#include <string.h>

struct items {
    struct words words, labels;
    size_t *children;
};

struct item {
    struct word word, label;
    size_t children;
};

static void add_item(struct items *items, struct item item)
{
    items->children = grow(items->children, items->words.count, sizeof *items->children);
    items->children[items->words.count] = item.children;
    add_word(&items->words, item.word);
    add_word(&items->labels, item.label);
}

static void parse_tagged(const struct line *line, struct items *items)
{
    const char *rest = line->text;
    for (struct word token; (token = take_word(&rest, SPACES)).length > 0;) {
        const char *bar = memrchr(token.start, '|', token.length);
        if (!bar || bar == token.start || bar + 1 == rest)
            fail_at(line, token.start, "expected word|tag");
        add_item(items, (struct item){{token.start, (size_t)(bar - token.start)},
                                      .label = {bar + 1, (size_t)(rest - bar - 1)}});
    }
}

static bool take_bracket(const char **text, char bracket)
{
    *text += strspn(*text, SPACES);
    const bool is_there = **text == bracket;
    *text += is_there;
    return is_there;
}

static void parse_tree(const struct line *line, struct items *items)
{
    const char *rest = line->text;
    struct item *open = resize(NULL, strlen(rest), sizeof *open);
    size_t depth = 0;
    do {
        if (!take_bracket(&rest, '('))
            fail_at(line, rest, depth ? "expected ( or )" : "expected (");
        struct item *node = &open[depth++];
        node->label = take_word(&rest, SPACES "()");
        node->word = take_word(&rest, SPACES "()");
        node->children = 0;
        if (node->label.length == 0)
            fail_at(line, rest, "expected a label");
        if ((node->word.length > 0) != (rest[strspn(rest, SPACES)] == ')'))
            fail_at(line, rest, node->word.length ? "expected )" : "expected a word or (");
        while (depth > 0 && take_bracket(&rest, ')')) {
            add_item(items, open[--depth]);
            if (depth > 0)
                open[depth - 1].children++;
        }
    } while (depth > 0);
    if (rest[strspn(rest, SPACES)] != '\0')
        fail_at(line, rest, "expected one tree to a line");
    free(open);
}

static struct treebank read_with(void (*parse)(const struct line *, struct items *),
                                 const char *training, const char *test)
{
    struct treebank bank = {.corpus = read_corpus(training, test)};
    struct items items = {0};
    bank.starts = resize(NULL, bank.corpus.count + 1, sizeof *bank.starts);
    bank.starts[0] = 0;
    for (size_t i = 0; i < bank.corpus.count; i++) {
        parse(&bank.corpus.lines[i], &items);
        bank.starts[i + 1] = items.words.count;
        if (bank.longest < bank.starts[i + 1] - bank.starts[i])
            bank.longest = bank.starts[i + 1] - bank.starts[i];
    }

    /* Words that occur once teach the model about unknown ones. */
    const size_t seen = bank.starts[bank.corpus.training];
    bank.words = number_words(&items.words, seen, 2, INT32_MAX);

    /* Every label is known. */
    const struct numbering labels = number_words(&items.labels, items.labels.count, 1, INT32_MAX);
    bank.labels = labels.numbers;
    bank.label_count = (int64_t)labels.vocabulary.count - FIRST_KNOWN;
    for (size_t i = 0; i < items.labels.count; i++)
        bank.labels[i] -= FIRST_KNOWN;
    free(labels.vocabulary.items);

    bank.children = items.children;
    free(items.words.items);
    free(items.labels.items);
    return bank;
}

struct treebank read_tagged(const char *training, const char *test)
{
    return read_with(parse_tagged, training, test);
}

struct treebank read_trees(const char *training, const char *test)
{
    return read_with(parse_tree, training, test);
}

void free_treebank(struct treebank *treebank)
{
    free_numbering(&treebank->words);
    free(treebank->labels);
    free(treebank->children);
    free(treebank->starts);
    free_corpus(&treebank->corpus);
}
