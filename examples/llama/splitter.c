/* The pre-tokenizer: a list of regular expressions, each of which cuts the pieces of the last. */
#include "splitter.h"

#include "unicode.h"

#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = 16 };

struct step {
    pcre2_code *pattern; /* NULL cuts nothing */
    bool drops_matches, drops_gaps, adds_space, is_digits;
};

struct splitter {
    struct step steps[MAX_STEPS];
    size_t count;
    bool is_byte_level;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

static const char gpt2_pattern[] =
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";

/* Patterns are written for Oniguruma. This finds what PCRE2 would read otherwise: most escapes,
 * scripts, a possessive count, flags other than i, and sets within sets. */
static const char other_dialect[] =
    "\\\\[pP]\\{\\^?\\w{3}|\\\\[^sSdDpPrntfx\\W]|\\\\.(*SKIP)(*FAIL)|\\d\\}\\+|\\{,|&&|"
    "\\(\\?[^i:!=<>]|\\[(?:\\\\.|[^]\\\\[])*+\\[";

static pcre2_code *compile(struct text pattern, uint32_t options)
{
    int error;
    size_t offset;
    pcre2_code *code = pcre2_compile((const uint8_t *)pattern.bytes, pattern.size,
                                     PCRE2_UTF | options, &error, &offset, NULL);
    if (code)
        (void)pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* without, matching is only slower */
    return code;
}

static pcre2_code *compile_own(const char *pattern)
{
    pcre2_code *code = compile((struct text){pattern, strlen(pattern)}, PCRE2_UCP);
    if (!code)
        fail("PCRE2 cannot compile %s", pattern);
    return code;
}

static pcre2_code *read_pattern(struct splitter *splitter, struct json pattern)
{
    const struct json string = member(pattern, "String");
    const struct text text = as_text(string.value ? string : member(pattern, "Regex"));
    pcre2_code *foreign = compile_own(other_dialect);
    const bool is_foreign =
        !string.value && pcre2_match(foreign, (const uint8_t *)text.bytes, text.size, 0, 0,
                                     splitter->match, NULL) >= 0;
    pcre2_code_free(foreign);
    pcre2_code *code =
        is_foreign ? NULL
                   : compile(text, string.value ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE);
    if (!code)
        refuse(pattern);
    return code;
}

static void read_step(struct splitter *splitter, struct json json)
{
    const struct json type = member(json, "type");
    if (splitter->is_byte_level)
        reject(json, "before ByteLevel");
    if (splitter->count == MAX_STEPS)
        reject(json, "one of at most 16 steps");
    struct step *step = &splitter->steps[splitter->count++];
    if (is_text(type, "Digits")) {
        step->is_digits = true;
        step->pattern =
            compile_own(as_flag(member(json, "individual_digits"), false) ? "\\p{N}" : "\\p{N}+");
    } else if (is_text(type, "Split")) {
        const struct json behavior = member(json, "behavior");
        const bool drops = is_text(behavior, "Removed");
        if (!drops && !is_text(behavior, "Isolated"))
            refuse(behavior);
        step->drops_gaps = drops && as_flag(member(json, "invert"), false);
        step->drops_matches = drops && !step->drops_gaps;
        step->pattern = read_pattern(splitter, member(json, "pattern"));
    } else if (is_text(type, "ByteLevel")) {
        splitter->is_byte_level = true;
        step->adds_space = as_flag(member(json, "add_prefix_space"), true);
        step->pattern = as_flag(member(json, "use_regex"), true) ? compile_own(gpt2_pattern) : NULL;
    } else {
        refuse(json);
    }
}

struct splitter *read_splitter(struct json description)
{
    struct splitter *splitter = resize(NULL, 1, sizeof *splitter);
    *splitter = (struct splitter){.match = pcre2_match_data_create(1, NULL),
                                  .limits = pcre2_match_context_create(NULL)};
    if (!splitter->match || !splitter->limits)
        fail("out of memory");
    (void)pcre2_set_match_limit(splitter->limits, UINT32_MAX); /* a word may be of any length */

    if (is_text(member(description, "type"), "Sequence")) {
        const struct json steps = member(description, "pretokenizers");
        for (size_t i = 0; i < item_count(steps); i++)
            read_step(splitter, (struct json){item(steps, i).value, steps.file, description.name});
    } else if (description.value) {
        read_step(splitter, description);
    }
    if (!splitter->is_byte_level)
        reject(description, "ByteLevel, or a Sequence that ends with it");
    return splitter;
}

void free_splitter(struct splitter *splitter)
{
    for (size_t i = 0; i < splitter->count; i++)
        pcre2_code_free(splitter->steps[i].pattern);
    pcre2_match_data_free(splitter->match);
    pcre2_match_context_free(splitter->limits);
    free(splitter);
}

struct job {
    struct splitter *splitter;
    const struct bpe *bpe;
    bool is_exact;
    struct tokens *tokens;
};

struct match {
    size_t start, end;
};

/* The first match from `at` on, but for an empty one right there; or an empty one at the end. */
static struct match next_match(const struct splitter *splitter, const pcre2_code *pattern,
                               struct text text, size_t at)
{
    const int found = pattern ? pcre2_match(pattern, (const uint8_t *)text.bytes, text.size, at,
                                            PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY_ATSTART,
                                            splitter->match, splitter->limits)
                              : PCRE2_ERROR_NOMATCH;
    if (found == PCRE2_ERROR_NOMATCH)
        return (struct match){text.size, text.size};
    if (found < 0) {
        uint8_t cause[128];
        (void)pcre2_get_error_message(found, cause, sizeof cause);
        fail("the tokenizer's pattern failed on this text: %s", (const char *)cause);
    }
    const size_t *ends = pcre2_get_ovector_pointer(splitter->match);
    return (struct match){ends[0], ends[1]};
}

// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as there are steps
static void split(const struct job *job, size_t number, struct text text)
{
    if (text.size == 0)
        return;
    if (number == job->splitter->count) {
        encode_word(job->bpe, text, job->is_exact, job->tokens);
        return;
    }
    const struct step *step = &job->splitter->steps[number];
    char *spaced = NULL;
    if (step->adds_space && !job->is_exact && *text.bytes != ' ') {
        spaced = resize(NULL, text.size + 1, 1);
        memcpy(mempcpy(spaced, " ", 1), text.bytes, text.size);
        text = (struct text){spaced, text.size + 1};
    }
    char *old = with_old_characters(text, step->is_digits);
    const struct text searched = {old ? old : text.bytes, text.size};
    for (size_t at = 0; at < text.size;) {
        const struct match match = next_match(job->splitter, step->pattern, searched, at);
        if (job->is_exact || !step->drops_gaps)
            split(job, number + 1, part_of(text, at, match.start));
        if (job->is_exact || !step->drops_matches)
            split(job, number + 1, part_of(text, match.start, match.end));
        at = match.end;
    }
    free(old);
    free(spaced);
}

void encode_words(struct splitter *splitter, const struct bpe *bpe, struct text text, bool is_exact,
                  struct tokens *tokens)
{
    split(&(struct job){splitter, bpe, is_exact, tokens}, 0, text);
}
