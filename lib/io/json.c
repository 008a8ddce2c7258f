/* Reading JSON as RFC 8259 has it, and writing its strings. */
#include "io/json.h"

#include "base/decimal.h"
#include "base/error.h"
#include "base/json_string.h"
#include "base/quote.h"

enum { MAX_DEPTH = 32 };

static eg_status expected(const struct json *json, const char *what)
{
    size_t left = (size_t)(json->end - json->next);
    return FAIL(EG_BAD_FILE, "expected %s at byte %td of the %s, but found %s", what,
                json->next - json->start, json->name,
                left ? quote(json->next, left < 16 ? left : 16).chars : "its end");
}

static void skip_space(struct json *json)
{
    json->next += strspn(json->next, " \t\r\n");
}

static bool accept_here(struct json *json, const char *token)
{
    bool is_next = strncmp(json->next, token, strlen(token)) == 0;
    json->next += is_next ? strlen(token) : 0;
    return is_next;
}

bool json_accept(struct json *json, const char *token)
{
    skip_space(json);
    return accept_here(json, token);
}

char json_peek(struct json *json)
{
    skip_space(json);
    return *json->next;
}

eg_status json_finish(struct json *json)
{
    skip_space(json);
    return json->next == json->end ? EG_OK : expected(json, "the end");
}

/* Consumes a \uXXXX whose value lies within these bounds. */
static bool accept_unit(struct json *json, uint32_t low, uint32_t high, uint32_t *unit)
{
    const char *text = json->next;
    if (text[0] != '\\' || text[1] != 'u')
        return false;
    uint32_t value = 0;
    for (int i = 2; i < 6; i++) {
        if (!text[i] || !strchr("0123456789abcdefABCDEF", text[i]))
            return false;
        value = value * 16 + (uint32_t)(text[i] <= '9' ? text[i] - '0' : (text[i] & 7) + 9);
    }
    if (value < low || value > high)
        return false;
    *unit = value;
    json->next += 6;
    return true;
}

static char *put_utf8(char *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int rest = code == 0 ? 1 : (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(leads[rest] | code >> 6 * rest);
    while (rest-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * rest & 0x3f));
    return out;
}

static eg_status read_escape(struct json *json, uint32_t *code)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = json->next[1] ? strchr(letters, json->next[1]) : NULL;
    if (letter) {
        *code = (uint32_t)meanings[letter - letters];
        json->next += 2;
        return EG_OK;
    }
    if (accept_unit(json, 0, 0xd7ff, code) || accept_unit(json, 0xe000, 0xffff, code))
        return EG_OK;
    uint32_t high, low;
    if (!accept_unit(json, 0xd800, 0xdbff, &high))
        return expected(json, "a valid escape");
    if (!accept_unit(json, 0xdc00, 0xdfff, &low))
        return expected(json, "the second half of a surrogate pair");
    *code = 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
    return EG_OK;
}

eg_status json_string(struct json *json, const char **string)
{
    if (!json_accept(json, "\""))
        return expected(json, "a string");
    char *out = json->next;
    *string = out;
    while (*json->next != '"') {
        if (*json->next == '\\') {
            uint32_t code = 0;
            TRY(read_escape(json, &code));
            out = put_utf8(out, code);
            continue;
        }
        if ((unsigned char)*json->next < ' ')
            return expected(json, "the rest of a string");
        const struct utf8_char next = utf8_decode(json->next, (size_t)(json->end - json->next));
        if (!next.is_valid)
            return expected(json, "UTF-8");
        for (size_t i = 0; i < next.width; i++)
            *out++ = *json->next++;
    }
    json->next++;
    *out = '\0';
    return EG_OK;
}

eg_status json_size(struct json *json, uint64_t *size)
{
    skip_space(json);
    const char *end = json->next;
    if (!scan_unsigned(&end, size) || *size > INT64_MAX ||
        (*json->next == '0' && end > json->next + 1) || (*end && strchr(".eE", *end)))
        return expected(json, "a whole number below 2^63");
    json->next += end - json->next;
    return EG_OK;
}

static eg_status read_members(struct json *json, bool has_keys, json_reader *read, void *context)
{
    const char *closer = has_keys ? "}" : "]";
    if (json_accept(json, closer))
        return EG_OK;
    if (++json->depth > MAX_DEPTH)
        return FAIL(EG_BAD_FILE, "the %s nests over %d deep", json->name, MAX_DEPTH);
    do {
        const char *key = NULL;
        if (has_keys) {
            TRY(json_string(json, &key));
            if (!json_accept(json, ":"))
                return expected(json, "a colon");
        }
        TRY(read(json, key, context));
    } while (json_accept(json, ","));
    json->depth--;
    return json_accept(json, closer) ? EG_OK
                                     : expected(json, has_keys ? "a comma or }" : "a comma or ]");
}

eg_status json_object(struct json *json, json_reader *read_member, void *context)
{
    return json_accept(json, "{") ? read_members(json, true, read_member, context)
                                  : expected(json, "an object");
}

eg_status json_array(struct json *json, json_reader *read_item, void *context)
{
    return json_accept(json, "[") ? read_members(json, false, read_item, context)
                                  : expected(json, "an array");
}

static bool accept_digits(struct json *json)
{
    size_t count = strspn(json->next, "0123456789");
    json->next += count;
    return count > 0;
}

static bool accept_number(struct json *json)
{
    (void)accept_here(json, "-");
    if (!accept_here(json, "0") && !accept_digits(json))
        return false;
    if (accept_here(json, ".") && !accept_digits(json))
        return false;
    if (!accept_here(json, "e") && !accept_here(json, "E"))
        return true;
    json->next += *json->next == '+' || *json->next == '-';
    return accept_digits(json);
}

static eg_status skip_member(struct json *json, const char *key, void *context)
{
    (void)key;
    (void)context;
    return json_skip(json);
}

eg_status json_skip(struct json *json)
{
    if (json_accept(json, "true") || json_accept(json, "false") || json_accept(json, "null"))
        return EG_OK;
    const char *string;
    switch (*json->next) {
    case '{':
        return json_object(json, skip_member, NULL);
    case '[':
        return json_array(json, skip_member, NULL);
    case '"':
        return json_string(json, &string);
    default:
        return accept_number(json) ? EG_OK : expected(json, "a value");
    }
}

static void add_to_text(void *text, const char *bytes, size_t length)
{
    text_add_bytes(text, bytes, length);
}

void text_add_json(struct text *text, const char *string)
{
    json_write_string(string, add_to_text, text);
}
