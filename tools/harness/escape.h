/* Writing any bytes as JSON, XML or a shell's word. In the first two, bytes that are not UTF-8
 * become U+FFFD. */
#ifndef EG_HARNESS_ESCAPE_H
#define EG_HARNESS_ESCAPE_H

#include <stdio.h>

/* In quotes; NULL is null. */
void write_json_string(FILE *out, const char *text);

/* Reads back as the same double, or float if it is one. NaN and the infinities are strings. */
void write_json_number(FILE *out, double number);

/* For an element's content; and as ` name="text"`. What XML forbids also becomes U+FFFD. */
void write_xml_text(FILE *out, const char *text);
void write_xml_attribute(FILE *out, const char *name, const char *text);

/* On one line, with \xNN for the bytes that could steer a terminal or are not UTF-8. */
void write_terminal_text(FILE *out, const char *text);

/* In quotes only if it needs them. */
void write_shell_word(FILE *out, const char *text);

#endif
