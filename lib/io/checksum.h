/* The checksums in the metadata of our files: one for the header, then one for each tensor. No
 * checksum depends on the order of the tensors or the notes, which other writers change. */
#ifndef EG_IO_CHECKSUM_H
#define EG_IO_CHECKSUM_H

#include "io/file.h"

#define XXH_FORCE_MEMORY_ACCESS \
    0                  /* on Arm, the default of xxHash 0.8.1 breaks the aliasing rules */
#define XXH_INLINE_ALL /* so that the library links nothing more */
#include <xxhash.h>

#define NOTE_CHECKSUM "equigrad.checksum"

/* A checksum is written as this many lower-case hex digits, with nothing between them. */
enum { CHECKSUM_DIGITS = 16 };

/* The header's checksum is the sum of these terms over its notes and tensors. A note that is not
 * ours gives 0, so other tools may add theirs. */
uint64_t checksum_of_note(const char *key, const char *value);
uint64_t checksum_of_entry(const char *name, const char *type, const eg_shape *shape);

/* The checksum_of_entry of what the header says about the tensor. */
uint64_t checksum_of_stored(const struct stored_tensor *tensor);

/* Writes no terminator. */
void checksum_format(uint64_t checksum, char digits[CHECKSUM_DIGITS]);

/* Checks the header, and keeps the tensors' checksums. A file without checksums always passes. */
eg_status checksum_verify_header(eg_file *file);

/* The checksum of a tensor's bytes, taken in pieces. `entry` is the tensor's checksum_of_entry,
 * which ties the data to its name. */
typedef XXH3_state_t running_checksum;
void checksum_start(running_checksum *checksum, uint64_t entry);
void checksum_add(running_checksum *checksum, const void *data, size_t bytes);
uint64_t checksum_result(const running_checksum *checksum);
eg_status checksum_verify_data(const eg_file *file, const running_checksum *checksum);

#endif
