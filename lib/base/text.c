/* Growing text. */
#include "base/text.h"

#include <fenv.h>
#include <float.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void text_reset(struct text *text)
{
    text->chars.count = 0;
    text->failed = false;
    text_add(text, "%s", "");
}

void text_add(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t end = text->chars.count + (size_t)length;
    if (length < 0 || ARRAY_RESERVE(&text->chars, end + 1) != EG_OK) {
        text->failed = true;
        return;
    }
    va_start(arguments, format);
    (void)vsnprintf(text->chars.items + text->chars.count, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->chars.count = end;
}

void text_add_float(struct text *text, float value)
{
    char digits[40];
    /* The C library's conversions follow more of the environment than our arithmetic does. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    for (int precision = FLT_DIG; precision <= FLT_DECIMAL_DIG; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, (double)value);
        if (strtof(digits, NULL) == value)
            break;
    }
    fesetenv(&callers);

    size_t whole = strspn(digits, "+-0123456789einfa");
    const char *fraction = digits + whole + strcspn(digits + whole, "0123456789");
    text_add(text, "%.*s%s%s", (int)whole, digits, *fraction ? "." : "", fraction);
}

const char *text_result(const struct text *text)
{
    return text->failed ? NULL : text->chars.items;
}
