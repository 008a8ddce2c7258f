/* Initialisers. For the same bits everywhere, random values are drawn on the device, and the
 * host uses only arithmetic that IEEE 754 defines. */
#include "nn/init.h"

#include "base/float_mode.h"
#include "nn/text_values.h"
#include "ops/random.h"
#include "run/evaluate.h"

#include <math.h>
#include <stdlib.h>

enum kind { UNSET, GLOROT, NORMAL, UNIFORM, CONSTANT, IDENTITY, ORTHOGONAL, VALUES, TEXT_FILE };

eg_init eg_init_glorot(float gain)
{
    return (eg_init){GLOROT, .first_ = gain};
}

eg_init eg_init_normal(float mean, float deviation)
{
    return (eg_init){NORMAL, mean, .second_ = deviation};
}

eg_init eg_init_uniform(float low, float high)
{
    return (eg_init){UNIFORM, low, .second_ = high};
}

eg_init eg_init_constant(float value)
{
    return (eg_init){CONSTANT, .first_ = value};
}

eg_init eg_init_identity(void)
{
    return (eg_init){.kind_ = IDENTITY};
}

eg_init eg_init_orthogonal(float gain)
{
    return (eg_init){ORTHOGONAL, .first_ = gain};
}

eg_init eg_init_values(const float *values)
{
    return (eg_init){VALUES, .source_ = values};
}

eg_init eg_init_file(const char *path)
{
    return (eg_init){TEXT_FILE, .source_ = path};
}

static float glorot_limit(const eg_parameter *parameter, float gain)
{
    const int rank = parameter->shape.rank - parameter->is_table;
    const int64_t *sizes = parameter->shape.sizes + parameter->is_table;
    double sum = 0;
    for (int axis = 0; axis < rank; axis++)
        sum += (double)sizes[axis];
    if (rank == 4)
        sum = 2 * (double)sizes[0] * (double)sizes[1] * (double)(sizes[2] + sizes[3]);
    return (float)(gain * sqrt(sum > 0 ? 3 * rank / sum : 3));
}

static double dot(const double *a, const double *b, size_t length)
{
    double sum = 0;
    for (size_t i = 0; i < length; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Modified Gram-Schmidt. Random rows are far enough from dependent for one round in float64. */
static void orthonormalise(double *rows, size_t count, size_t length)
{
    for (double *row = rows; row < rows + count * length; row += length) {
        for (const double *done = rows; done < row; done += length) {
            const double overlap = dot(row, done, length);
            for (size_t i = 0; i < length; i++)
                row[i] -= overlap * done[i];
        }
        const double norm = sqrt(dot(row, row, length));
        for (size_t i = 0; i < length; i++)
            row[i] /= norm;
    }
}

static eg_expr orthogonal(eg_graph *graph, int64_t rows, int64_t columns, eg_random *random)
{
    const eg_shape wide = rows < columns ? EG_SHAPE(rows, columns) : EG_SHAPE(columns, rows);
    const size_t count = (size_t)(rows * columns);
    double *values = allocate_zeroed(count, sizeof *values);
    eg_status status =
        values ? eg_read_double(eg_random_normal(graph, wide, 0, 1, random), values, count)
               : EG_OUT_OF_MEMORY;
    if (status == EG_OK)
        orthonormalise(values, (size_t)wide.sizes[0], (size_t)wide.sizes[1]);
    eg_expr matrix = status == EG_OK ? eg_input_double(graph, wide, values) : error_expr(status);
    free(values);
    return rows < columns ? matrix : eg_transpose(matrix, EG_AXES(1, 0));
}

static eg_expr identity(eg_graph *graph, int64_t rows, int64_t columns)
{
    float *values = allocate_zeroed((size_t)(rows * columns), sizeof *values);
    if (!values)
        return error_expr(EG_OUT_OF_MEMORY);
    for (int64_t i = 0; i < rows && i < columns; i++)
        values[i * columns + i] = 1;
    eg_expr matrix = eg_input(graph, EG_SHAPE(rows, columns), values);
    free(values);
    return matrix;
}

static eg_expr from_file(eg_graph *graph, eg_shape shape, const char *path)
{
    float *values = allocate_zeroed(eg_shape_count(shape), sizeof *values);
    eg_status status =
        values ? read_text_values(path, values, eg_shape_count(shape)) : EG_OUT_OF_MEMORY;
    eg_expr read = status == EG_OK ? eg_input(graph, shape, values) : error_expr(status);
    free(values);
    return read;
}

static eg_status check_init(const eg_shape *shape, eg_init init)
{
    if (init.kind_ <= UNSET || init.kind_ > TEXT_FILE)
        return FAIL(EG_INVALID_ARGUMENT, "init was not made by an eg_init function");
    if ((init.kind_ == IDENTITY || init.kind_ == ORTHOGONAL) && shape->rank != 2)
        return FAIL(EG_INVALID_ARGUMENT, "this initialiser needs a matrix, but the shape is %s",
                    SHAPE_TEXT(shape));
    if ((init.kind_ == GLOROT || init.kind_ == ORTHOGONAL) &&
        !(init.first_ >= 0 && isfinite(init.first_)))
        return FAIL(EG_INVALID_ARGUMENT, "gain is %g, but must be finite and at least 0",
                    init.first_);
    if (init.kind_ == TEXT_FILE && !init.source_)
        return FAIL(EG_INVALID_ARGUMENT, "the initialiser's path is NULL");
    return EG_OK;
}

/* `shape` is the parameter's, or that of a piece that starts at element `first`. */
static eg_expr initial_value(eg_graph *graph, const eg_parameter *parameter,
                             const struct initialiser *initialiser, eg_shape shape, int64_t first)
{
    const eg_init init = initialiser->init;
    eg_random random = initialiser->random;
    random.counter += (uint64_t)count_random_blocks(first);
    switch ((enum kind)init.kind_) {
    case GLOROT: {
        const float limit = glorot_limit(parameter, init.first_);
        return eg_random_uniform(graph, shape, -limit, limit, &random);
    }
    case NORMAL: {
        eg_random angles = random;
        angles.counter += (uint64_t)count_random_blocks(shape_count(&parameter->shape));
        return random_normal_from(graph, shape, init.first_, init.second_, &random, &angles);
    }
    case UNIFORM:
        return eg_random_uniform(graph, shape, init.first_, init.second_, &random);
    case IDENTITY:
        return identity(graph, shape.sizes[0], shape.sizes[1]);
    case ORTHOGONAL:
        return eg_mul_const(orthogonal(graph, shape.sizes[0], shape.sizes[1], &random),
                            init.first_);
    case VALUES:
        return eg_input(graph, shape,
                        first > 0 ? (const float *)init.source_ + first : init.source_);
    case TEXT_FILE:
        return from_file(graph, shape, init.source_);
    default:
        return eg_constant(graph, shape, init.first_);
    }
}

static eg_status write_piece(eg_expr piece, struct buffer *whole, int64_t first,
                             int64_t whole_count)
{
    struct buffer *held;
    TRY(eg_eval(&piece, 1));
    TRY(hold_value(piece.graph_, node_of(piece), &held));
    eg_device *device = piece.graph_->stream.device;
    const eg_status status =
        copy_into_range(device, held, (int64_t)eg_count_of(piece), whole, first, whole_count);
    pool_release(device, held);
    return status;
}

/* Pieces keep the intermediate values small, so initialising takes little more than the weights. */
static eg_status write_pieces(eg_graph *graph, const eg_parameter *parameter,
                              const struct initialiser *initialiser, struct buffer *value)
{
    enum { PIECE = 1 << 16 };
    _Static_assert(PIECE % (RANDOM_GROUP * RANDOM_WORDS) == 0, "a piece starts where a draw can");
    const int64_t count = shape_count(&parameter->shape);
    for (int64_t first = 0; first < count; first += PIECE) {
        const eg_shape shape = EG_SHAPE(count - first < PIECE ? count - first : PIECE);
        eg_graph_clear(graph);
        TRY(write_piece(initial_value(graph, parameter, initialiser, shape, first), value, first,
                        count));
    }
    return EG_OK;
}

static bool is_written_in_pieces(const eg_parameter *parameter, eg_init init)
{
    return parameter_is_large(parameter) && init.kind_ != IDENTITY && init.kind_ != ORTHOGONAL &&
           init.kind_ != TEXT_FILE;
}

eg_status initialise(eg_parameter *parameter, const struct initialiser *initialiser)
{
    TRY(check_init(&parameter->shape, initialiser->init));
    eg_graph *graph;
    TRY(eg_graph_new(parameter->device, &graph));
    const bool in_pieces = is_written_in_pieces(parameter, initialiser->init);
    float_mode callers = float_mode_enter();
    const eg_status status =
        in_pieces ? write_pieces(graph, parameter, initialiser, parameter->value)
                  : eg_parameter_assign(parameter, initial_value(graph, parameter, initialiser,
                                                                 parameter->shape, 0));
    float_mode_leave(&callers);
    eg_graph_free(graph);
    parameter->version = 0;
    if (status != EG_OK || !in_pieces || initialiser->init.kind_ == VALUES)
        return status;
    if (!(parameter->initialiser = allocate_zeroed(1, sizeof *initialiser)))
        return EG_OUT_OF_MEMORY;
    *parameter->initialiser = *initialiser;
    return EG_OK;
}

eg_status initialise_again(const eg_parameter *parameter, struct buffer *value)
{
    eg_graph *graph;
    TRY(eg_graph_new(parameter->device, &graph));
    float_mode callers = float_mode_enter();
    const eg_status status = write_pieces(graph, parameter, parameter->initialiser, value);
    float_mode_leave(&callers);
    eg_graph_free(graph);
    return status;
}
