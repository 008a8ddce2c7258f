/* Byte-pair encoding. */
#include "bpe.h"

#include "config.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { NONE = -1 };

/* An open hash table, from a token's hash to its id, or from a pair of ids to their merge. */
struct table {
    struct entry {
        uint64_t key;
        int32_t id, rank;
    } * entries;
    size_t size;
};

struct bpe {
    struct table words, merges;
    struct place {
        size_t start, size;
    } * places; /* of each id's bytes in the pool */
    char *pool;
    size_t id_count, pool_size, pool_room;
    int32_t byte_tokens[256], unknown;
    bool fuses_unknown, prefers_whole_words;
};

void add_token(struct tokens *tokens, int32_t id)
{
    tokens->ids = grow(tokens->ids, tokens->count, sizeof *tokens->ids);
    tokens->ids[tokens->count++] = id;
}

static struct table new_table(size_t count)
{
    struct table table = {.size = 2 * count + 1};
    table.entries = resize(NULL, table.size, sizeof *table.entries);
    memset(table.entries, NONE, table.size * sizeof *table.entries);
    return table;
}

/* The key's entry, or the one that it would take, whose id is NONE. */
static struct entry *find(const struct table *table, uint64_t key)
{
    size_t at = (key * UINT64_C(0x9e3779b97f4a7c15) >> 32) * table->size >> 32;
    while (table->entries[at].id != NONE && table->entries[at].key != key)
        at = at + 1 < table->size ? at + 1 : 0;
    return &table->entries[at];
}

static uint64_t pair_key(int32_t left, int32_t right)
{
    return (uint64_t)(uint32_t)left << 32 | (uint32_t)right;
}

struct text bytes_of_token(const struct bpe *bpe, int32_t id)
{
    if ((size_t)id >= bpe->id_count || bpe->places[id].size == 0)
        return (struct text){"", 0};
    return (struct text){bpe->pool + bpe->places[id].start, bpe->places[id].size};
}

void define_token(struct bpe *bpe, int32_t id, struct text bytes)
{
    for (; bpe->id_count <= (size_t)id; bpe->id_count++) {
        bpe->places = grow(bpe->places, bpe->id_count, sizeof *bpe->places);
        bpe->places[bpe->id_count].size = 0;
    }
    if (bpe->places[id].size > 0 || bytes.size == 0)
        return;
    if (bpe->pool_size + bytes.size > bpe->pool_room)
        bpe->pool = resize(bpe->pool, bpe->pool_room = 2 * (bpe->pool_size + bytes.size), 1);
    memcpy(bpe->pool + bpe->pool_size, bytes.bytes, bytes.size);
    bpe->places[id] = (struct place){bpe->pool_size, bytes.size};
    bpe->pool_size += bytes.size;
}

/* The file spells a byte as the Latin-1 character of that number if it is visible, and the other 68
 * as the characters from U+0100 on. */
static int32_t character_of_byte(int32_t byte)
{
    return byte <= 0x20                   ? 0x100 + byte
           : byte >= 0x7f && byte <= 0xa0 ? 0x121 + byte - 0x7f
           : byte == 0xad                 ? 0x143
                                          : byte;
}

static int32_t byte_of_character(int32_t c)
{
    const int32_t byte = c < 0x100   ? c
                         : c < 0x121 ? c - 0x100
                         : c < 0x143 ? c - 0x121 + 0x7f
                                     : 0xad;
    return character_of_byte(byte) == c ? byte : NONE;
}

/* The bytes that a spelling stands for, in `room`; or the spelling, if it has other characters. */
static struct text unspell(struct text spelling, char *room)
{
    size_t size = 0;
    for (size_t at = 0; at < spelling.size; size++) {
        int32_t c;
        at += (size_t)utf8proc_iterate((const uint8_t *)spelling.bytes + at, -1, &c);
        if (byte_of_character(c) == NONE)
            return spelling;
        room[size] = (char)byte_of_character(c);
    }
    return (struct text){room, size};
}

/* Looks up the spelling that two parts make together. */
static int32_t id_of_spelling(const struct bpe *bpe, struct text first, struct text second)
{
    char small[256];
    const size_t size = first.size + second.size;
    char *whole = size <= sizeof small ? small : resize(NULL, size, 1);
    memcpy(mempcpy(whole, first.bytes, first.size), second.bytes, second.size);
    const int32_t id = find(&bpe->words, XXH3_64bits(whole, size))->id;
    if (whole != small)
        free(whole);
    return id;
}

static int32_t id_of_word(const struct bpe *bpe, struct text word)
{
    uint8_t *spelling = resize(NULL, word.size, 2);
    size_t size = 0;
    for (size_t i = 0; i < word.size; i++)
        size += (size_t)utf8proc_encode_char(character_of_byte((uint8_t)word.bytes[i]),
                                             spelling + size);
    const int32_t id = find(&bpe->words, XXH3_64bits(spelling, size))->id;
    free(spelling);
    return id;
}

static void read_vocabulary(struct bpe *bpe, struct json vocabulary)
{
    if (!json_is_object(vocabulary.value))
        reject(vocabulary, "an object");
    bpe->words = new_table(json_object_size(vocabulary.value));
    char *room = NULL;
    const char *name;
    json_t *value;
    json_object_foreach (vocabulary.value, name, value) {
        const struct json number = {value, vocabulary.file, "an id in vocab"};
        const int32_t id = (int32_t)as_integer(number, -1, 0, MAX_VOCABULARY - 1);
        const struct text spelling = {name, strlen(name)};
        const uint64_t key = XXH3_64bits(name, spelling.size);
        *find(&bpe->words, key) = (struct entry){.key = key, .id = id};
        room = resize(room, spelling.size, 1);
        define_token(bpe, id, unspell(spelling, room));
    }
    free(room);
    for (int byte = 0; byte < 256; byte++)
        bpe->byte_tokens[byte] = id_of_word(bpe, (struct text){&(char){(char)byte}, 1});
}

/* A merge is ["a", "b"], or in older files "a b". */
static void read_merge(struct bpe *bpe, struct json merge, int32_t rank)
{
    struct text parts[2], nothing = {"", 0};
    if (json_array_size(merge.value) == 2) {
        parts[0] = as_text(item(merge, 0));
        parts[1] = as_text(item(merge, 1));
    } else {
        const struct text both = as_text(merge);
        const size_t space = strcspn(both.bytes, " ");
        if (strncmp(both.bytes, "#version", 8) == 0)
            return;
        parts[0] = part_of(both, 0, space);
        parts[1] = part_of(both, space + (space < both.size), both.size);
    }
    const int32_t left = id_of_spelling(bpe, parts[0], nothing);
    const int32_t right = id_of_spelling(bpe, parts[1], nothing);
    const int32_t id = id_of_spelling(bpe, parts[0], parts[1]);
    if (left == NONE || right == NONE || id == NONE)
        reject(merge, "two tokens of vocab that make a third");
    *find(&bpe->merges, pair_key(left, right)) = (struct entry){pair_key(left, right), id, rank};
}

struct bpe *read_bpe(struct json model)
{
    struct json type = member(model, "type"), merges = member(model, "merges");
    type.name = "the model's type";
    if (type.value ? !is_text(type, "BPE") : !merges.value)
        refuse(type);
    refuse_if_set(model, (const char *[]){"byte_fallback", "dropout", "continuing_subword_prefix",
                                          "end_of_word_suffix", NULL});
    struct bpe *bpe = resize(NULL, 1, sizeof *bpe);
    *bpe = (struct bpe){.unknown = NONE,
                        .fuses_unknown = as_flag(member(model, "fuse_unk"), false),
                        .prefers_whole_words = as_flag(member(model, "ignore_merges"), false)};
    read_vocabulary(bpe, member(model, "vocab"));
    const struct json unknown = member(model, "unk_token");
    if (unknown.value)
        bpe->unknown = id_of_spelling(bpe, as_text(unknown), (struct text){"", 0});

    const size_t count = item_count(merges);
    bpe->merges = new_table(count);
    merges.name = "an item of merges";
    for (size_t i = 0; i < count; i++)
        read_merge(bpe, item(merges, i), (int32_t)i);
    return bpe;
}

void free_bpe(struct bpe *bpe)
{
    free(bpe->words.entries);
    free(bpe->merges.entries);
    free(bpe->places);
    free(bpe->pool);
    free(bpe);
}

/* A word while it is merged: a linked list of tokens, and a heap of the merges that were possible
 * when they were pushed, each as its rank and then its place. So n bytes take n log n steps. */
struct merging {
    struct link {
        int32_t id, previous, next;
    } * links;
    uint64_t *heap;
    size_t heap_size;
};

/* The merge of the token at `place` with the next, or NULL. */
static const struct entry *merge_at(const struct bpe *bpe, const struct link *links, int32_t place)
{
    if (place == NONE || links[place].next == NONE)
        return NULL;
    const struct entry *merge =
        find(&bpe->merges, pair_key(links[place].id, links[links[place].next].id));
    return merge->id != NONE ? merge : NULL;
}

static void push_merge(const struct bpe *bpe, struct merging *word, int32_t place)
{
    const struct entry *merge = merge_at(bpe, word->links, place);
    if (!merge)
        return;
    const uint64_t key = pair_key(merge->rank, place);
    size_t at = word->heap_size++;
    for (; at > 0 && word->heap[(at - 1) / 2] > key; at = (at - 1) / 2)
        word->heap[at] = word->heap[(at - 1) / 2];
    word->heap[at] = key;
}

static uint64_t pop_merge(struct merging *word)
{
    uint64_t *heap = word->heap;
    const uint64_t first = heap[0], last = heap[--word->heap_size];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < word->heap_size; at = child) {
        child += child + 1 < word->heap_size && heap[child + 1] < heap[child];
        if (heap[child] >= last)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

/* Makes a link for each byte, and returns their number. */
static int32_t link_bytes(const struct bpe *bpe, struct text word, bool is_exact,
                          struct link *links)
{
    int32_t count = 0;
    for (size_t i = 0; i < word.size; i++) {
        const uint8_t byte = (uint8_t)word.bytes[i];
        int32_t id = bpe->byte_tokens[byte];
        if (id == NONE && is_exact)
            id = escaped(byte);
        else if (id == NONE &&
                 (bpe->unknown == NONE || (bpe->fuses_unknown && i > 0 &&
                                           bpe->byte_tokens[(uint8_t)word.bytes[i - 1]] == NONE)))
            continue;
        else if (id == NONE)
            id = bpe->unknown;
        links[count] = (struct link){id, count - 1, count + 1};
        count++;
    }
    if (count > 0)
        links[count - 1].next = NONE;
    return count;
}

void encode_word(const struct bpe *bpe, struct text text, bool is_exact, struct tokens *tokens)
{
    if (text.size > INT32_MAX)
        fail("the text has a word of over 2 GiB");
    const int32_t whole = bpe->prefers_whole_words ? id_of_word(bpe, text) : NONE;
    if (whole != NONE) {
        add_token(tokens, whole);
        return;
    }
    struct link *links = resize(NULL, text.size, sizeof *links);
    struct merging word = {links, resize(NULL, 2 * text.size, sizeof *word.heap), 0};
    const int32_t count = link_bytes(bpe, text, is_exact, links);
    for (int32_t place = 0; place < count; place++)
        push_merge(bpe, &word, place);

    while (word.heap_size > 0) {
        const uint64_t key = pop_merge(&word);
        const int32_t place = (int32_t)(key & INT32_MAX);
        const struct entry *merge = merge_at(bpe, links, place);
        if (!merge || pair_key(merge->rank, place) != key)
            continue;
        struct link *left = &links[place], *right = &links[left->next];
        *left = (struct link){merge->id, left->previous, right->next};
        right->next = NONE;
        if (left->next != NONE)
            links[left->next].previous = place;
        push_merge(bpe, &word, left->previous);
        push_merge(bpe, &word, place);
    }
    for (int32_t place = count > 0 ? 0 : NONE; place != NONE; place = links[place].next)
        add_token(tokens, links[place].id);
    free(links);
    free(word.heap);
}
