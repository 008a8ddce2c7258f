/* A view: the elements of a tensor, wherever they lie in a buffer. */
#ifndef EG_DEVICE_VIEW_H
#define EG_DEVICE_VIEW_H

#include "device/buffer.h"

struct view {
    struct buffer *buffer;
    const struct strides
        *strides; /* NULL if the view is dense: all of the buffer's value, in order */
    eg_type type; /* of the arithmetic; the buffer may store a narrower one */
    bool is_part; /* the view leaves some of that value out */
};

/* Whether the elements follow one another, from some offset on. */
static inline bool is_contiguous(const struct strides *strides)
{
    return !strides || (strides->rank == 1 && strides->dims[0].step == 1);
}

/* Returns the position of the view's first element. */
static inline struct operand view_operand(const struct view *view)
{
    return (struct operand){view->buffer->memory, view->strides ? view->strides->offset : 0};
}

#endif
