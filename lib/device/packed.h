/* The forms in which a backend likes to read a matrix, kept with its buffer. A parameter's new
 * version is a new buffer, or has dropped its forms, so none is ever stale. */
#ifndef EG_DEVICE_PACKED_H
#define EG_DEVICE_PACKED_H

#include "device/stream.h"

/* The form for this key, or NULL. It lasts while the caller holds `source`. */
struct buffer *packed_find(const struct buffer *source, struct packed_key key);

/* The bytes that the forms of a model of so many bytes may take. */
size_t packing_budget(size_t model);

/* Whether to make that form now. The first product to ask goes without, since many a weight is used
 * just once before it changes; and all of a device's forms have a budget. */
bool packed_is_due(struct stream *stream, struct buffer *source, struct packed_key key);

/* Hands over a form that is complete. */
void packed_keep(struct stream *stream, struct buffer *source, struct packed_key key,
                 struct buffer *form);

#endif
