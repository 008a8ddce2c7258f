/* Checking UTF-8, and quoting it for messages. */
#include "io/quote.h"

#include <stdio.h>

size_t utf8_width(const char *bytes, size_t length)
{
    static const uint32_t least[] = {[2] = 0x80, 0x800, 0x10000};
    const unsigned char *byte = (const unsigned char *)bytes;
    if (byte[0] < 0x80)
        return 1;
    size_t width = byte[0] >= 0xf0 ? 4 : byte[0] >= 0xe0 ? 3 : 2;
    if (byte[0] < 0xc0 || byte[0] >= 0xf8 || width > length)
        return 0;
    uint32_t code = byte[0] & (0x7fU >> width);
    for (size_t i = 1; i < width; i++) {
        if ((byte[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (byte[i] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[width] || code > 0x10ffff || is_surrogate ? 0 : width;
}

static bool is_control(const char *character)
{
    const unsigned char *byte = (const unsigned char *)character;
    return byte[0] < ' ' || byte[0] == 0x7f || (byte[0] == 0xc2 && byte[1] < 0xa0);
}

eg_short_text quote(const char *bytes, size_t length)
{
    enum { MOST_SHOWN = 200 };
    eg_short_text text = {"\""};
    char *out = text.chars + 1;
    while (length > 0 && out < text.chars + MOST_SHOWN) {
        size_t width = utf8_width(bytes, length);
        if (width == 0 || is_control(bytes)) {
            width = 1;
            out += sprintf(out, "\\x%02x", (unsigned char)*bytes);
        } else {
            out = mempcpy(out, bytes, width);
        }
        bytes += width;
        length -= width;
    }
    (void)sprintf(out, "%s\"", length > 0 ? "..." : "");
    return text;
}
