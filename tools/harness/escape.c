/* Escaping. The C library's decoders depend on the locale, so UTF-8 is decoded here. */
#include "escape.h"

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
        fputs("null", out);
        return;
    }
    fputc('"', out);
    for (const char *start = text; *text; start = text) {
        uint32_t code = next_character(&text);
        if (code == '"' || code == '\\' || code == '\n')
            fprintf(out, "\\%c", code == '\n' ? 'n' : *start);
        else if (code < ' ' || code == REPLACEMENT)
            fprintf(out, "\\u%04x", code);
        else
            fwrite(start, 1, (size_t)(text - start), out);
    }
    fputc('"', out);
}

void write_json_number(FILE *out, double number)
{
    if (isfinite(number))
        fprintf(out, "%.*g", (float)number == number ? 9 : 17, number);
    else
        fputs(isnan(number) ? "\"nan\"" : number > 0 ? "\"inf\"" : "\"-inf\"", out);
}

static void write_xml(FILE *out, const char *text, bool is_attribute)
{
    for (const char *start = text; *text; start = text) {
        uint32_t code = next_character(&text);
        bool is_space = code == '\t' || code == '\n' || code == '\r';
        if ((code < ' ' && !is_space) || (code >= REPLACEMENT && code <= 0xffff))
            fputs("&#xfffd;", out);
        else if (code == '<' || code == '>' || code == '&')
            fputs(code == '<' ? "&lt;" : code == '>' ? "&gt;" : "&amp;", out);
        else if (code == '\r' || (is_attribute && (is_space || code == '"')))
            fprintf(out, "&#%u;", code);
        else
            fwrite(start, 1, (size_t)(text - start), out);
    }
}

void write_xml_text(FILE *out, const char *text)
{
    write_xml(out, text, false);
}

void write_xml_attribute(FILE *out, const char *name, const char *text)
{
    fprintf(out, " %s=\"", name);
    write_xml(out, text, true);
    fputc('"', out);
}

void write_shell_word(FILE *out, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@";
    if (*text && text[strspn(text, plain)] == '\0') {
        fputs(text, out);
        return;
    }
    fputc('\'', out);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fputc(*text, out);
    }
    fputc('\'', out);
}
