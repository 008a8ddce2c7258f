/* Unicode as Hugging Face's tokenizers sees it. */
#ifndef LLAMA_UNICODE_H
#define LLAMA_UNICODE_H

#include "files.h"

/* The size of the longest start of the text that is valid UTF-8. The other calls need it all so. */
size_t valid_utf8_size(struct text text);

/* Normalisation form C. The caller frees the bytes. */
char *to_nfc(struct text text, size_t *size);

/* NULL, or a copy of the text in which each character that PCRE2 would put in the wrong class has
 * given way to an older one of the right class and the same size. `for_digits` is for the Digits
 * step, whose tables are a version ahead of those of regular expressions. */
char *with_old_characters(struct text text, bool for_digits);

#endif
