/* The tokenizer's outer steps: added tokens, normalisation, and the template around a text. */
#include "tokenizer.h"

#include "config.h"
#include "progress.h"
#include "unicode.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static int32_t as_id(struct json json)
{
    return (int32_t)as_integer(json, -1, 0, MAX_VOCABULARY - 1);
}

/* A normaliser or a post-processor is nothing, one step, or a Sequence with a list of them. */
static size_t step_count(struct json json, const char *list)
{
    return is_text(member(json, "type"), "Sequence") ? item_count(member(json, list))
                                                     : json.value != NULL;
}

static struct json step_at(struct json json, const char *list, size_t number)
{
    if (is_text(member(json, "type"), "Sequence"))
        json.value = item(member(json, list), number).value;
    return json;
}

static void read_template(struct tokenizer *tokenizer, struct json json)
{
    const struct json pieces = member(json, "single");
    size_t texts = 0;
    for (size_t i = 0; i < item_count(pieces); i++) {
        const struct json special = member(item(pieces, i), "SpecialToken");
        if (!special.value) {
            texts++;
            continue;
        }
        const char *name = as_text(member(special, "id")).bytes;
        const struct json entry = member(member(json, "special_tokens"), name);
        if (!entry.value)
            reject(entry, "among the template's special_tokens");
        const struct json ids = member(entry, "ids");
        for (size_t j = 0; j < item_count(ids); j++)
            add_token(texts ? &tokenizer->suffix : &tokenizer->prefix, as_id(item(ids, j)));
    }
    if (texts != 1)
        refuse(pieces);
}

static void read_outer_steps(struct tokenizer *tokenizer, struct json root)
{
    refuse_if_set(root, (const char *[]){"truncation", "padding", NULL});
    const struct json normalizer = member(root, "normalizer"), decoder = member(root, "decoder");
    for (size_t i = 0; i < step_count(normalizer, "normalizers"); i++) {
        if (!is_text(member(step_at(normalizer, "normalizers", i), "type"), "NFC"))
            refuse(step_at(normalizer, "normalizers", i));
        tokenizer->normalizes = true;
    }
    for (size_t i = 0; i < step_count(decoder, "decoders"); i++)
        if (!is_text(member(step_at(decoder, "decoders", i), "type"), "ByteLevel"))
            refuse(step_at(decoder, "decoders", i));

    const struct json processor = member(root, "post_processor");
    for (size_t i = 0, templates = 0; i < step_count(processor, "processors"); i++) {
        const struct json step = step_at(processor, "processors", i), type = member(step, "type");
        if (is_text(type, "TemplateProcessing") && templates++ == 0)
            read_template(tokenizer, step);
        else if (!is_text(type, "ByteLevel")) /* which changes only offsets */
            refuse(step);
    }
}

static int compare_added(const void *first, const void *second)
{
    const struct added_token *a = first, *b = second;
    const int order = memcmp(a->bytes, b->bytes, a->size < b->size ? a->size : b->size);
    return order ? order : (a->size > b->size) - (a->size < b->size);
}

/* Hugging Face's tokenizers passes over an added token's "id". The token keeps the id that its text
 * has in the vocabulary, or joins the vocabulary at its end. */
static int32_t id_of_added(struct json vocabulary, const char *content)
{
    if (!json_object_get(vocabulary.value, content) &&
        json_object_set_new(vocabulary.value, content,
                            json_integer((json_int_t)json_object_size(vocabulary.value))) != 0)
        fail("out of memory");
    return as_id(member(vocabulary, content));
}

static void read_added_token(struct tokenizer *tokenizer, struct json vocabulary, struct json json)
{
    refuse_if_set(json, (const char *[]){"single_word", NULL});
    const struct text content = as_text(member(json, "content"));
    const bool is_normalized = as_flag(member(json, "normalized"), false);
    struct added_token token = {.size = content.size,
                                .strips_left = as_flag(member(json, "lstrip"), false),
                                .strips_right = as_flag(member(json, "rstrip"), false)};
    if (content.size == 0)
        return;
    token.id = id_of_added(vocabulary, content.bytes);
    token.bytes = is_normalized && tokenizer->normalizes
                      ? to_nfc(content, &token.size)
                      : memcpy(resize(NULL, content.size, 1), content.bytes, content.size);
    define_token(tokenizer->bpe, token.id, (struct text){token.bytes, token.size});
    struct added_tokens *list =
        is_normalized ? &tokenizer->added_after_normalizing : &tokenizer->added;
    list->items = grow(list->items, list->count, sizeof token);
    list->items[list->count++] = token;
}

static void sort_added(struct added_tokens *list)
{
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, compare_added);
}

struct tokenizer read_tokenizer(const char *folder)
{
    const struct path path = path_in(folder, "tokenizer.json");
    const struct json root = read_json(path.chars), added = member(root, "added_tokens");
    struct tokenizer tokenizer = {.bpe = read_bpe(member(root, "model"))};
    tokenizer.splitter = read_splitter(member(root, "pre_tokenizer"));
    read_outer_steps(&tokenizer, root);
    for (size_t i = 0; i < item_count(added); i++)
        read_added_token(&tokenizer, member(member(root, "model"), "vocab"), item(added, i));
    sort_added(&tokenizer.added);
    sort_added(&tokenizer.added_after_normalizing);
    json_decref(root.value);
    return tokenizer;
}

static void free_added(struct added_tokens *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].bytes);
    free(list->items);
}

void free_tokenizer(struct tokenizer *tokenizer)
{
    free_bpe(tokenizer->bpe);
    free_splitter(tokenizer->splitter);
    free_added(&tokenizer->added);
    free_added(&tokenizer->added_after_normalizing);
    free(tokenizer->prefix.ids);
    free(tokenizer->suffix.ids);
}

/* The longest added token with which the text starts, or NULL. */
static const struct added_token *added_token_at(const struct added_tokens *list, struct text text)
{
    /* If the last token that sorts no later than the text does not start it, then any token that
     * does is part of what those two have in common. */
    while (text.size > 0) {
        const struct added_token key = {.bytes = (char *)text.bytes, .size = text.size};
        size_t low = 0, common = 0;
        for (size_t high = list->count; low < high;) {
            const size_t middle = (low + high) / 2;
            if (compare_added(&list->items[middle], &key) <= 0)
                low = middle + 1;
            else
                high = middle;
        }
        if (low == 0)
            break;
        const struct added_token *token = &list->items[low - 1];
        while (common < token->size && token->bytes[common] == text.bytes[common])
            common++;
        if (common == token->size)
            return token;
        text.size = common;
    }
    return NULL;
}

/* The size of the white space character at the start of the text, or 0. */
static size_t space_size(struct text text)
{
    int32_t c;
    const ssize_t size = utf8proc_iterate((const uint8_t *)text.bytes, (ssize_t)text.size, &c);
    const bool is_space =
        size > 0 && ((c >= '\t' && c <= '\r') || c == 0x85 || *utf8proc_category_string(c) == 'Z');
    return is_space ? (size_t)size : 0;
}

static struct text without_final_spaces(struct text text)
{
    for (size_t back = 1; back <= 3 && back <= text.size; back++) {
        if (space_size(part_of(text, text.size - back, text.size)) == back) {
            text.size -= back;
            back = 0;
        }
    }
    return text;
}

struct job {
    const struct tokenizer *tokenizer;
    bool is_exact;
    struct tokens tokens;
};

/* Adds the listed tokens that are in the text, and leaves what is between them to `encode_rest`. */
static void encode_added(struct job *job, const struct added_tokens *list, struct text text,
                         void (*encode_rest)(struct job *, struct text))
{
    size_t done = 0;
    for (size_t at = 0; at < text.size;) {
        const struct added_token *token = added_token_at(list, part_of(text, at, text.size));
        if (!token) {
            at++;
            continue;
        }
        const struct text before = part_of(text, done < at ? done : at, at);
        encode_rest(job,
                    token->strips_left && !job->is_exact ? without_final_spaces(before) : before);
        add_token(&job->tokens, token->id);
        done = at += token->size;
        if (token->strips_right && !job->is_exact)
            for (size_t size; (size = space_size(part_of(text, done, text.size)));)
                done += size;
    }
    encode_rest(job, part_of(text, done, text.size));
}

static void encode_plain(struct job *job, struct text text)
{
    encode_words(job->tokenizer->splitter, job->tokenizer->bpe, text, job->is_exact, &job->tokens);
}

static void normalize_and_encode(struct job *job, struct text text)
{
    char *normal = NULL;
    if (job->tokenizer->normalizes && !job->is_exact)
        text.bytes = normal = to_nfc(text, &text.size);
    encode_added(job, &job->tokenizer->added_after_normalizing, text, encode_plain);
    free(normal);
}

struct tokens encode(const struct tokenizer *tokenizer, struct text text, const char *name)
{
    const size_t valid = valid_utf8_size(text);
    if (valid < text.size)
        fail("%s is not UTF-8, from byte %zu on; if it is UTF-16 or Latin-1, convert it", name,
             valid);
    struct job job = {.tokenizer = tokenizer};
    for (size_t i = 0; i < tokenizer->prefix.count; i++)
        add_token(&job.tokens, tokenizer->prefix.ids[i]);
    set_progress("tokenizing", 0, 0);
    encode_added(&job, &tokenizer->added, text, normalize_and_encode);
    set_progress(NULL, 0, 0);
    for (size_t i = 0; i < tokenizer->suffix.count; i++)
        add_token(&job.tokens, tokenizer->suffix.ids[i]);
    return job.tokens;
}

struct tokens encode_document(const struct tokenizer *tokenizer, const char *path)
{
    size_t size, kept = 0;
    char *bytes = read_file(path, &size);
    for (size_t i = strncmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0; i < size; i++)
        if (bytes[i] != '\r' || bytes[i + 1] != '\n')
            bytes[kept++] = bytes[i];
    const struct tokens tokens = encode(tokenizer, (struct text){bytes, kept}, path);
    free(bytes);
    return tokens;
}

struct tokens encode_exactly(const struct tokenizer *tokenizer, struct text text, int64_t limit)
{
    struct job job = {.tokenizer = tokenizer, .is_exact = true};
    for (size_t at = 0; at < text.size; at++) {
        const size_t end = at + valid_utf8_size(part_of(text, at, text.size));
        encode_added(&job, &tokenizer->added, part_of(text, at, end), normalize_and_encode);
        if ((at = end) < text.size)
            add_token(&job.tokens, escaped((uint8_t)text.bytes[at]));
    }

    /* Nothing makes a tokenizer.json consistent, so a token is kept only if it spells the text. */
    struct tokens exact = {0};
    size_t at = 0;
    for (size_t i = 0; i < job.tokens.count; i++) {
        const int32_t id = job.tokens.ids[i];
        const struct text bytes = id < 0 ? (struct text){&(char){(char)escaped(id)}, 1}
                                         : bytes_of_token(tokenizer->bpe, id);
        if (bytes.size == 0 || bytes.size > text.size - at ||
            memcmp(bytes.bytes, text.bytes + at, bytes.size) != 0)
            break;
        for (size_t j = 0; id >= limit && j < bytes.size; j++)
            add_token(&exact, escaped((uint8_t)bytes.bytes[j]));
        if (id < limit)
            add_token(&exact, id);
        at += bytes.size;
    }
    for (; at < text.size; at++)
        add_token(&exact, escaped((uint8_t)text.bytes[at]));
    free(job.tokens.ids);
    return exact;
}
