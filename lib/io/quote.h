/* A file's bytes as text. */
#ifndef EG_IO_QUOTE_H
#define EG_IO_QUOTE_H

#include <equigrad/shape.h>

#include <string.h>

/* The length of the well-formed UTF-8 character at the start of these bytes, or 0. */
size_t utf8_width(const char *bytes, size_t length);

/* In quotes, cut short if long, and with \xNN for any byte that a terminal should not be given. */
eg_short_text quote(const char *bytes, size_t length);

/* Lasts to the end of the expression. */
#define QUOTED(string) (quote(string, strlen(string)).chars)

#endif
