/* safetensors has no type for q8 and q4. Their rows are saved as U8, and a note such as
 * "Q8 [576,1536]" gives the true type and shape. */
#ifndef EG_IO_STORED_NOTES_H
#define EG_IO_STORED_NOTES_H

#include "base/text.h"
#include "io/file.h"

/* The shape of the U8 tensor. */
eg_shape shape_in_bytes(eg_type type, eg_shape shape);

/* Appends a shape as a JSON array. */
void text_add_sizes(struct text *text, const eg_shape *shape);

void text_set_stored_note(struct text *text, eg_type type, const eg_shape *shape);

/* Checks the note against its tensor, and gives that its true type and shape. */
eg_status apply_stored_note(struct stored_tensor *tensor, const char *note);

#endif
