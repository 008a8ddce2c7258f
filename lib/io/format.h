/* What Equigrad adds to safetensors. docs/files.md describes it; files depend on every name here.
 */
#ifndef EG_IO_FORMAT_H
#define EG_IO_FORMAT_H

/* The format version is raised when an older library would misread a file. Every earlier version
 * must still load, and a file has the lowest version that describes it. In version 2, second
 * moments became roots. Version 3 has narrow types. */
enum { WEIGHTS_VERSION = 1, ROOTS_VERSION = 2, NARROW_VERSION = 3, FORMAT_VERSION = 3 };

/* The reference implementation of safetensors has the same limit. */
enum { MAX_HEADER_BYTES = 100000000 };

#define METADATA "__metadata__"

/* What a folder holds, as Hugging Face's libraries name it. */
#define USUAL_FILE "model.safetensors"
#define USUAL_INDEX "model.safetensors.index.json"

#define OUR_PREFIX "equigrad."
#define NOTE_FORMAT "equigrad.format"
#define NOTE_NUMERICS "equigrad.numerics"

/* Lists of names, with a slash after each. */
#define NOTE_ORDER "equigrad.order"
#define NOTE_TABLES "equigrad.tables"
#define NOTE_FROZEN "equigrad.trainer.frozen"

/* Prefixes of keys: for a layer's options and for the true type of a U8 tensor, before the tensor's
 * name; and before a key of eg_trainer_set_note. */
#define STORED_PREFIX "equigrad.stored."
#define OPTIONS_PREFIX "equigrad.options."
#define RUN_NOTE_PREFIX "equigrad.note."

/* Only checkpoints have this note. Their state is in tensors named "trainer/SLOT/PARAMETER". */
#define NOTE_METHOD "equigrad.trainer.method"
#define STATE_PREFIX "trainer/"

#endif
