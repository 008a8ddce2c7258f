/* The WordPiece tokenizer, as Hugging Face's BertNormalizer and BertPreTokenizer prepare for it. */
#include "wordpiece.h"

#include "support/text.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { LONGEST_WORD = 100, LONGEST_DECOMPOSITION = 8 }; /* in characters */

static void demand_text(struct json json, const char *text)
{
    if (!is_text(json, text))
        refuse(json);
}

static void read_description(struct wordpiece *tokenizer, const char *path)
{
    const struct json file = read_json(path), model = member(file, "model"),
                      normalizer = member(file, "normalizer"), ids = member(model, "vocab");
    if (member(model, "type").value) /* which older files leave out */
        demand_text(member(model, "type"), "WordPiece");
    demand_text(member(model, "continuing_subword_prefix"), "##");
    demand_text(member(normalizer, "type"), "BertNormalizer");
    demand_text(member(member(file, "pre_tokenizer"), "type"), "BertPreTokenizer");
    (void)as_integer(member(model, "max_input_chars_per_word"), LONGEST_WORD, LONGEST_WORD,
                     LONGEST_WORD);
    if (!as_flag(member(normalizer, "clean_text"), true))
        refuse(member(normalizer, "clean_text"));
    if (!json_is_object(ids.value))
        reject(ids, "an object");
    tokenizer->lowers_case = as_flag(member(normalizer, "lowercase"), true);
    tokenizer->strips_accents =
        as_flag(member(normalizer, "strip_accents"), tokenizer->lowers_case);
    tokenizer->splits_ideographs = as_flag(member(normalizer, "handle_chinese_chars"), true);
    const char *piece;
    json_t *id;
    json_object_foreach (ids.value, piece, id) {
        (void)as_integer((struct json){id, path, "an id in vocab"}, 0, 0, INT32_MAX);
    }
    tokenizer->ids = json_incref(ids.value);
    json_decref(file.value);
}

static void read_list(struct wordpiece *tokenizer, const char *folder)
{
    const struct path list = path_in(folder, "vocab.txt"),
                      settings_path = path_in(folder, "tokenizer_config.json");
    if (!exists(list.chars))
        fail("%s has no tokenizer.json and no vocab.txt", folder);
    struct corpus pieces = {0};
    read_lines(&pieces, list.chars);
    tokenizer->ids = json_object();
    for (const struct line *line = pieces.lines; line < pieces.lines + pieces.count; line++)
        if (json_object_set_new(tokenizer->ids, line->text,
                                json_integer((json_int_t)line->number - 1)) != 0)
            fail_at(line, line->text, "this is not UTF-8");
    free_corpus(&pieces);

    const struct json settings =
        exists(settings_path.chars) ? read_json(settings_path.chars) : (struct json){0};
    tokenizer->lowers_case = as_flag(member(settings, "do_lower_case"), true);
    tokenizer->strips_accents = as_flag(member(settings, "strip_accents"), tokenizer->lowers_case);
    tokenizer->splits_ideographs = as_flag(member(settings, "tokenize_chinese_chars"), true);
    json_decref(settings.value);
}

/* -1 if the vocabulary lacks the piece. */
static int32_t id_of(const struct wordpiece *tokenizer, const char *piece)
{
    const json_t *id = json_object_get(tokenizer->ids, piece);
    return id ? (int32_t)json_number_value(id) : -1;
}

struct wordpiece read_wordpiece(const char *folder)
{
    struct wordpiece tokenizer = {0};
    const struct path description = path_in(folder, "tokenizer.json");
    if (exists(description.chars))
        read_description(&tokenizer, description.chars);
    else
        read_list(&tokenizer, folder);
    tokenizer.unknown = id_of(&tokenizer, "[UNK]");
    tokenizer.first = id_of(&tokenizer, "[CLS]");
    tokenizer.last = id_of(&tokenizer, "[SEP]");
    if (tokenizer.unknown < 0 || tokenizer.first < 0 || tokenizer.last < 0)
        fail("the vocabulary in %s must have [UNK], [CLS] and [SEP]", folder);
    return tokenizer;
}

void free_wordpiece(struct wordpiece *tokenizer)
{
    json_decref(tokenizer->ids);
}

struct encoder {
    const struct wordpiece *tokenizer;
    struct sentence sentence;
    int32_t word[LONGEST_WORD];
    size_t length; /* of the word so far, which may be more than is kept */
};

static void add_id(struct sentence *sentence, int32_t id)
{
    sentence->ids = grow(sentence->ids, sentence->count, sizeof id);
    sentence->ids[sentence->count++] = id;
}

static int32_t id_of_part(const struct encoder *encoder, size_t start, size_t end)
{
    utf8proc_uint8_t piece[sizeof "##" + sizeof encoder->word] = "##";
    utf8proc_ssize_t size = start > 0 ? 2 : 0;
    for (size_t i = start; i < end; i++)
        size += utf8proc_encode_char(encoder->word[i], piece + size);
    piece[size] = '\0';
    return id_of(encoder->tokenizer, (const char *)piece);
}

/* A word that cannot be covered by pieces is unknown as a whole. */
static void end_word(struct encoder *encoder)
{
    const size_t before = encoder->sentence.count, length = encoder->length;
    encoder->length = 0;
    for (size_t start = 0, end; start < length; start = end) {
        int32_t id = -1;
        for (end = length > LONGEST_WORD ? start : length; end > start; end--)
            if ((id = id_of_part(encoder, start, end)) >= 0)
                break;
        if (id < 0) {
            encoder->sentence.count = before;
            add_id(&encoder->sentence, encoder->tokenizer->unknown);
            return;
        }
        add_id(&encoder->sentence, id);
    }
}

static bool is_ideograph(int32_t code)
{
    static const int32_t ranges[][2] = {{0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},
                                        {0x20000, 0x2a6df}, {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf},
                                        {0x2f800, 0x2fa1f}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    return false;
}

static void add_character(struct encoder *encoder, int32_t code)
{
    const utf8proc_category_t category = utf8proc_category(code);
    const bool is_space = code == '\t' || code == '\n' || code == '\r' ||
                          (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
    if (is_space)
        end_word(encoder);
    if (is_space || code == 0xfffd || category >= UTF8PROC_CATEGORY_CC ||
        (category == UTF8PROC_CATEGORY_MN && encoder->tokenizer->strips_accents))
        return;
    const bool stands_alone =
        (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO) ||
        (code < 0x80 && strchr("$+<=>^`|~", code)) ||
        (encoder->tokenizer->splits_ideographs && is_ideograph(code));
    if (stands_alone)
        end_word(encoder);
    if (encoder->length < LONGEST_WORD)
        encoder->word[encoder->length] =
            encoder->tokenizer->lowers_case ? utf8proc_tolower(code) : code;
    encoder->length++;
    if (stands_alone)
        end_word(encoder);
}

struct sentence encode_sentence(const struct wordpiece *tokenizer, struct text text, size_t most)
{
    struct encoder encoder = {.tokenizer = tokenizer};
    add_id(&encoder.sentence, tokenizer->first);
    for (size_t at = 0; at < text.size;) {
        int32_t codes[LONGEST_DECOMPOSITION];
        const utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text.bytes + at,
                                                       (utf8proc_ssize_t)(text.size - at), codes);
        if (size < 0) {
            free(encoder.sentence.ids);
            return (struct sentence){0};
        }
        at += (size_t)size;
        const utf8proc_ssize_t count =
            tokenizer->strips_accents
                ? utf8proc_decompose_char(codes[0], codes, LONGEST_DECOMPOSITION,
                                          UTF8PROC_DECOMPOSE, NULL)
                : 1;
        for (utf8proc_ssize_t i = 0; i < count; i++)
            add_character(&encoder, codes[i]);
    }
    end_word(&encoder);
    if (encoder.sentence.count >= most)
        encoder.sentence.count = most - 1;
    add_id(&encoder.sentence, tokenizer->last);
    return encoder.sentence;
}
