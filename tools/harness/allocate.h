/* Allocation for a tool: each of these ends the program if memory has run out. */
#ifndef EG_HARNESS_ALLOCATE_H
#define EG_HARNESS_ALLOCATE_H

#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

void *must_resize(void *memory, size_t count, size_t size);

/* The caller frees the text. */
__attribute__((format(printf, 1, 2))) char *must_format(const char *format, ...);

/* A stream that writes to memory. It stays where it is until text_end gives the text. */
struct text {
    FILE *stream;
    char *chars;
    size_t length;
};

FILE *text_begin(struct text *text);
char *text_end(struct text *text);

#endif
