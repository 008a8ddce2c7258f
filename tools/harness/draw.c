/* Helpers for drawing the ops' calls. */
#include "draw.h"

int64_t draw_between(struct draw *draw, int64_t low, int64_t high)
{
    return low + (int64_t)random_below(draw->random, (size_t)(high - low + 1));
}

void clamp_size(int64_t *size, int64_t low, int64_t high)
{
    *size = *size < low ? low : *size > high ? high : *size;
}

eg_shape *need_rank(struct draw *draw, int low, int high)
{
    eg_shape *shape = &draw->shapes[0];
    while (shape->rank > high)
        *shape = shape_without(*shape, 0);
    while (shape->rank < low) {
        for (int axis = shape->rank++; axis > 0; axis--)
            shape->sizes[axis] = shape->sizes[axis - 1];
        shape->sizes[0] = draw_between(draw, 2, 4);
    }
    return shape;
}

int draw_axis(struct draw *draw, int dim, int rank)
{
    return dim == rank ? EG_BATCH_AXIS : one_in(draw->random, 2) ? dim : dim - rank;
}

eg_shape draw_batch(struct draw *draw, eg_shape shape)
{
    return eg_batched(shape, one_in(draw->random, 3) ? 1 : draw->batch);
}

eg_shape draw_broadcastable(struct draw *draw, eg_shape shape)
{
    int dropped = one_in(draw->random, 2) ? (int)draw_between(draw, 0, shape.rank) : 0;
    shape = eg_shape_from(shape.rank - dropped, shape.sizes + dropped);
    for (int axis = 0; axis < shape.rank; axis++)
        if (one_in(draw->random, 3))
            shape.sizes[axis] = 1;
    return draw_batch(draw, shape);
}

void draw_indices(struct draw *draw, eg_shape shape, int64_t below)
{
    struct tensor *indices = &draw->with.indices;
    tensor_resize(indices, shape);
    for (size_t i = 0; i < indices->count; i++)
        indices->data[i] = (double)draw_between(draw, 0, below - 1);
}

void draw_broadcast(struct draw *draw)
{
    eg_shape whole = draw->shapes[0];
    for (int axis = 0; axis < whole.rank; axis++)
        if (whole.sizes[axis] == 1 && one_in(draw->random, 4))
            whole.sizes[axis] = draw_between(draw, 2, 3);
    for (int i = 1; i < draw->count; i++)
        draw->shapes[i] =
            one_in(draw->random, 2) ? draw->shapes[0] : draw_broadcastable(draw, whole);
}

void draw_alike(struct draw *draw)
{
    for (int i = 1; i < draw->count; i++)
        draw->shapes[i] = draw_batch(draw, draw->shapes[0]);
}

void draw_nonempty(struct draw *draw)
{
    eg_shape *shape = &draw->shapes[0];
    clamp_size(&draw->batch, 1, INT64_MAX);
    clamp_size(&shape->batch, 1, INT64_MAX);
    for (int axis = 0; axis < shape->rank; axis++)
        clamp_size(&shape->sizes[axis], 1, INT64_MAX);
}

void draw_top(struct draw *draw)
{
    draw_nonempty(draw);
    draw->with.n = draw_between(draw, 1, *size_along(&draw->shapes[0], draw->with.axis));
}

static void draw_attribute(struct draw *draw, enum attribute_id id)
{
    const struct attribute *attribute = &attribute_table[id];
    void *field = attribute_field(id, &draw->with);
    eg_axes *axes = &draw->with.axes;
    int rank = draw->shapes[0].rank;
    switch (attribute->kind) {
    case NUMBER:
        *(float *)field = random_between(draw->random, attribute->low, attribute->high);
        break;
    case INTEGER:
    case PAIR:
        for (int i = 0; i <= (attribute->kind == PAIR) && attribute->high > 0; i++)
            ((int64_t *)field)[i] =
                draw_between(draw, (int64_t)attribute->low, (int64_t)attribute->high);
        break;
    case CHOICE:
        *(unsigned *)field = count_choices(attribute) == 2
                                 ? !one_in(draw->random, 3)
                                 : (unsigned)draw_between(draw, 0, count_choices(attribute) - 1);
        break;
    case AXIS:
        draw->with.axis = draw_axis(draw, (int)draw_between(draw, 0, rank), rank);
        break;
    case AXES:
        for (int dim = 0; dim <= rank; dim++)
            if (!one_in(draw->random, dim < rank ? 3 : 2))
                axes->list[axes->count++] = draw_axis(draw, dim, rank);
        break;
    case SIZES:
        draw->with.shape = draw->shapes[0];
        break;
    case INDICES:
        break;
    }
}

struct draw fixed_call(const struct op_record *op, int count, const eg_shape *shapes,
                       struct random *random)
{
    struct draw draw = {random, count, .batch = shapes[0].batch};
    for (int i = 0; i < MAX_DRAWN; i++) {
        draw.shapes[i] = shapes[i < count ? i : 0];
        draw.ranges[i] = op->range;
    }
    return draw;
}

struct draw draw_call(const struct op_record *op, eg_shape proposal, struct random *random)
{
    struct draw draw = fixed_call(op, 1, &proposal, random);
    int most = op->callee.most < MAX_DRAWN ? op->callee.most : MAX_DRAWN;
    draw.count = (int)draw_between(&draw, op->callee.fewest, most);
    if (draw.batch == 1 && one_in(random, 4))
        draw.batch = 2;
    for (const enum attribute_id *id = op->attributes; *id; id++)
        draw_attribute(&draw, *id);
    if (op->draw)
        op->draw(&draw);
    return draw;
}

void draw_values(const struct draw *draw, int input, struct tensor *tensor)
{
    struct range range = draw->ranges[input];
    tensor_resize(tensor, draw->shapes[input]);
    /* Copies, which stay in registers. */
    struct random random = *draw->random;
    double *data = tensor->data;
    for (size_t i = 0, count = tensor->count; i < count; i++)
        data[i] = random_between(&random, range.low, range.high);
    *draw->random = random;
    if (input > 0 || draw->diagonal == 0)
        return;
    size_t side = (size_t)*size_along(&tensor->shape, -1);
    for (size_t row = 0; row * side < tensor->count; row++) {
        double *element = &tensor->data[row * side + row % side];
        *element = (float)(*element + draw->diagonal);
    }
}
