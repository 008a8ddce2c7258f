/* What Equigrad adds to safetensors. docs/files.md describes it; files depend on every name here.
 */
#ifndef EG_IO_FORMAT_H
#define EG_IO_FORMAT_H

/* Raised when an older library would misread a file. Every earlier version must still load. */
enum { FORMAT_VERSION = 1 };

/* The limit of the format's own implementation. */
enum { MOST_HEADER_BYTES = 100000000 };

#define METADATA "__metadata__"

#define NOTE_FORMAT "equigrad.format"
#define NOTE_NUMERICS "equigrad.numerics"

/* Lists of names, with a slash after each. */
#define NOTE_ORDER "equigrad.order"
#define NOTE_TABLES "equigrad.tables"

/* Only checkpoints have this note. Their state is in tensors named "trainer/SLOT/PARAMETER". */
#define NOTE_METHOD "equigrad.trainer.method"
#define STATE_PREFIX "trainer/"

#endif
