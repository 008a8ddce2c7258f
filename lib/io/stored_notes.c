/* How q8 and q4 lie in safetensors: as U8, with the true type and shape in a note. */
#include "io/stored_notes.h"

#include "base/decimal.h"
#include "base/error.h"
#include "base/quote.h"
#include "base/shape.h"

#include <inttypes.h>

eg_shape shape_in_bytes(eg_type type, eg_shape shape)
{
    const int64_t width = (int64_t)row_bytes(type, row_length(&shape));
    if (shape.rank == 0)
        return EG_SHAPE(width);
    shape.sizes[shape.rank - 1] = width;
    return shape;
}

void text_add_sizes(struct text *text, const eg_shape *shape)
{
    text_add(text, "[");
    for (int axis = 0; axis < shape->rank; axis++)
        text_add(text, "%s%" PRId64, axis > 0 ? "," : "", shape->sizes[axis]);
    text_add(text, "]");
}

void text_set_stored_note(struct text *text, eg_type type, const eg_shape *shape)
{
    text_reset(text);
    text_add(text, "%s ", file_type_name(type));
    text_add_sizes(text, shape);
}

static bool parse_sizes(const char *text, eg_shape *shape)
{
    *shape = EG_SCALAR;
    if (strcmp(text, "[]") == 0)
        return true;
    for (char mark = '['; *text == mark && shape->rank < EG_MAX_RANK; mark = ',') {
        uint64_t size;
        text++;
        if (!scan_unsigned(&text, &size) || size > INT64_MAX)
            return false;
        shape->sizes[shape->rank++] = (int64_t)size;
    }
    return shape->rank > 0 && strcmp(text, "]") == 0;
}

eg_status apply_stored_note(struct stored_tensor *tensor, const char *note)
{
    const eg_type type = has_prefix(note, "Q8 ")   ? EG_Q8
                         : has_prefix(note, "Q4 ") ? EG_Q4
                                                   : EG_NO_TYPE;
    eg_shape shape;
    if (type == EG_NO_TYPE || !parse_sizes(note + strlen("Q8 "), &shape) ||
        shape_check(&shape) != EG_OK)
        return FAIL(EG_BAD_FILE, "its note says %s, which is not Q8 or Q4 and a shape",
                    QUOTED(note));
    eg_file_tensor *about = &tensor->about;
    const eg_shape wanted = shape_in_bytes(type, shape);
    if (strcmp(about->type, "U8") != 0 || !eg_shape_equal(about->shape, wanted))
        return FAIL(EG_BAD_FILE, "its note says %s, so it must be U8 of shape %s", QUOTED(note),
                    SHAPE_TEXT(&wanted));
    about->type = file_type_name(type);
    about->loads_as = type;
    about->shape = shape;
    about->count = (uint64_t)shape_count(&shape);
    return EG_OK;
}
