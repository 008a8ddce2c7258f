/* Escaping. The C library's decoders depend on the locale, so UTF-8 is decoded here. */
#include "escape.h"

#include "basics.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { REPLACEMENT = 0xfffd };

/* Passes one character, or one byte that starts none. */
static uint32_t next_character(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return REPLACEMENT;
    int more = bytes[0] < 0xe0 ? 1 : bytes[0] < 0xf0 ? 2 : 3;
    uint32_t code = bytes[0] & (0x3fU >> more);
    for (int i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return REPLACEMENT;
    *text += more;
    return code;
}

void write_json_string(FILE *out, const char *text)
{
    if (!text) {
        put(out, "null");
        return;
    }
    put(out, "\"");
    for (const char *start = text; *text; start = text) {
        uint32_t code = next_character(&text);
        if (code == '"' || code == '\\' || code == '\n')
            put(out, "\\%c", code == '\n' ? 'n' : *start);
        else if (code < ' ' || code == REPLACEMENT)
            put(out, "\\u%04x", code);
        else
            put(out, "%.*s", (int)(text - start), start);
    }
    put(out, "\"");
}

void write_json_number(FILE *out, double number)
{
    if (isfinite(number))
        put(out, "%.*g", (float)number == number ? 9 : 17, number);
    else
        put(out, "%s", isnan(number) ? "\"nan\"" : number > 0 ? "\"inf\"" : "\"-inf\"");
}

static void write_xml(FILE *out, const char *text, bool is_attribute)
{
    for (const char *start = text; *text; start = text) {
        uint32_t code = next_character(&text);
        bool is_space = code == '\t' || code == '\n' || code == '\r';
        if ((code < ' ' && !is_space) || (code >= REPLACEMENT && code <= 0xffff))
            put(out, "&#xfffd;");
        else if (code == '<' || code == '>' || code == '&')
            put(out, "%s", code == '<' ? "&lt;" : code == '>' ? "&gt;" : "&amp;");
        else if (code == '\r' || (is_attribute && (is_space || code == '"')))
            put(out, "&#%u;", code);
        else
            put(out, "%.*s", (int)(text - start), start);
    }
}

void write_xml_text(FILE *out, const char *text)
{
    write_xml(out, text, false);
}

void write_xml_attribute(FILE *out, const char *name, const char *text)
{
    put(out, " %s=\"", name);
    write_xml(out, text, true);
    put(out, "\"");
}

void write_terminal_text(FILE *out, const char *text)
{
    for (const char *start = text; *text; start = text) {
        uint32_t code = next_character(&text);
        bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
        bool turns_text = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
        if (is_control || turns_text || code == REPLACEMENT)
            while (start < text)
                put(out, "\\x%02x", (unsigned char)*start++);
        else
            put(out, "%.*s", (int)(text - start), start);
    }
}

void write_shell_word(FILE *out, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@";
    if (*text && text[strspn(text, plain)] == '\0') {
        put(out, "%s", text);
        return;
    }
    put(out, "'");
    for (; *text; text++) {
        if (*text == '\'')
            put(out, "'\\''");
        else
            put(out, "%c", *text);
    }
    put(out, "'");
}
