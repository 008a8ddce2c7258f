/* The oracle: plain loops in float64. Maps are not fused and lines are not cut into blocks, so
 * there are no chains and no partials. */
#include "affine.h"
#include "attention.h"
#include "convolution.h"
#include "cpu/host_memory.h"
#include "float64.h"
#include "integers.h"
#include "operands.h"
#include "positions.h"
#include "rows.h"
#include "spatial.h"
#include "stored.h"
#include "total.h"
#include "update.h"
#include "windows.h"

#define FORMULA_NAME(constant, name, operands, cost) float64_##name,
static double (*const formulas[MAP_OP_COUNT])(double, double) = {MAP_OPS(FORMULA_NAME)};

static double value_of_operand(const struct map *map, int operand, int64_t position)
{
    if (operand >= FIRST_CONSTANT)
        return map->layout.constants[operand - FIRST_CONSTANT];
    const double *in = map->in[operand];
    if (!is_strided(&map->chain, operand))
        return in[position];
    const struct strides *strides = &map->strides[operand];
    int64_t offset = strides->offset;
    for (int64_t dim = 0; dim < strides->rank; position /= strides->dims[dim++].size)
        offset += position % strides->dims[dim].size * strides->dims[dim].step;
    return in[offset];
}

static void run_map(const struct command *command)
{
    const struct map *map = &command->map;
    const struct map_step *step = map->chain.steps;
    double *out = map->out[0];
    const int first = step->operands[0], second = step->operands[1];
    for (int64_t i = 0; i < map->layout.count; i++) {
        const double a = value_of_operand(map, first, i);
        out[i] = formulas[step->op](a, second == first ? a : value_of_operand(map, second, i));
    }
}

static double sum(const double *in, int64_t length, int64_t stride)
{
    struct total total = {-0.0, 0};
    double so_far = 0;
    for (int64_t i = 0; i < length; i++)
        so_far = add_to(&total, in[i * stride]);
    return so_far;
}

static void scan(const double *in, double *out, int64_t length, int64_t stride, bool reverse)
{
    struct total total = {-0.0, 0};
    for (int64_t i = 0; i < length; i++) {
        int64_t at = (reverse ? length - 1 - i : i) * stride;
        out[at] = add_to(&total, in[at]);
    }
}

static void argmax(const double *in, double *out, int64_t length, int64_t stride)
{
    int64_t best = 0;
    for (int64_t at = 0; at < length * stride; at += stride) {
        if (!isnan(in[best]) && (isnan(in[at]) || in[at] > in[best]))
            best = at;
        out[at] = 0;
    }
    out[best] = 1;
}

static double maximum(const double *in, int64_t length, int64_t stride)
{
    double best = -INFINITY;
    for (int64_t at = 0; at < length * stride; at += stride)
        best = isnan(in[at]) || in[at] > best ? in[at] : best;
    return best == 0 ? 0 : best;
}

static void run_lines(const struct command *command)
{
    struct axis_shape lines = command->line.lines;
    for (int64_t line = 0; line < lines.outer * lines.inner; line++) {
        int64_t start = line / lines.inner * lines.length * lines.inner + line % lines.inner;
        const double *in = input_of(command, 0) + start;
        double *out = command->out;
        if (command->kind == COMMAND_SUM)
            out[line] = sum(in, lines.length, lines.inner);
        else if (command->kind == COMMAND_MAX)
            out[line] = maximum(in, lines.length, lines.inner);
        else if (command->kind == COMMAND_LOCATE)
            out[line] = reference_locate(in, lines.inner);
        else if (command->kind == COMMAND_MERGE)
            reference_merge(command, start);
        else if (command->kind == COMMAND_SCAN)
            scan(in, out + start, lines.length, lines.inner, command->line.reverse);
        else
            argmax(in, out + start, lines.length, lines.inner);
    }
}

static void run_product(const struct command *command)
{
    const struct product_layout *layout = &command->product;
    double *out = command->out;
    for (int64_t i = 0; i < count_elements(command); i++) {
        int64_t row = i / layout->columns % layout->rows, column = i % layout->columns;
        int64_t matrix = i / layout->columns / layout->rows;
        const double *a = input_of(command, 0), *b = input_of(command, 1);
        a += matrix_start(layout, &layout->a, matrix) + row * layout->a.across;
        b += matrix_start(layout, &layout->b, matrix) + column * layout->b.across;
        struct total total = {0, 0};
        for (int64_t k = 0; k < layout->depth; k++)
            out[i] = add_to(&total, a[k * layout->a.along] * b[k * layout->b.along]);
    }
}

/* The value and its slopes, for one element of the cell. */
struct lstm_element {
    double value, by_cell, by_sum[LSTM_BLOCKS];
};

static struct lstm_element lstm_element(const struct lstm_layout *layout, double cell,
                                        const double *sums)
{
    const double i = sums[LSTM_INPUT * layout->width], o = sums[LSTM_OUTPUT * layout->width];
    const double f = sums[LSTM_FORGET * layout->width] + layout->forget_bias;
    const double g = sums[LSTM_CANDIDATE * layout->width];
    if (layout->is_output)
        return (struct lstm_element){logistic(o) * tanh(cell),
                                     logistic(o) * float64_tanh_slope(cell, 0),
                                     {[LSTM_OUTPUT] = tanh(cell) * float64_sigmoid_slope(o, 0)}};
    return (struct lstm_element){logistic(i) * tanh(g) + logistic(f) * cell,
                                 logistic(f),
                                 {[LSTM_INPUT] = tanh(g) * float64_sigmoid_slope(i, 0),
                                  [LSTM_FORGET] = cell * float64_sigmoid_slope(f, 0),
                                  [LSTM_CANDIDATE] = logistic(i) * float64_tanh_slope(g, 0)}};
}

static void run_lstm_step(const struct command *command)
{
    const struct lstm_layout *layout = &command->lstm;
    struct lstm_layout of_output = *layout;
    of_output.is_output = true;
    const double *cell = input_of(command, 0), *sums = input_of(command, 1),
                 *upstream = input_of(command, 2), *cell_upstream = input_of(command, 3);
    double *out = command->out;
    for (int64_t i = 0; i < layout->count; i++) {
        const int64_t at = i / layout->width * layout->width * LSTM_BLOCKS + i % layout->width;
        const struct lstm_element next = lstm_element(layout, cell[i], sums + at);
        const struct lstm_element output = lstm_element(&of_output, next.value, sums + at);
        if (layout->result == LSTM_STEP) {
            out[i] = next.value;
            out[layout->count + i] = output.value;
            continue;
        }
        const double to_next =
            upstream[i] * output.by_cell + (cell_upstream ? cell_upstream[i] : -0.0);
        for (int block = 0; block < LSTM_BLOCKS; block++)
            out[at + block * layout->width] =
                0.0 + (block == LSTM_OUTPUT ? upstream[i] * output.by_sum[block]
                                            : to_next * next.by_sum[block]);
        out[LSTM_BLOCKS * layout->count + i] = to_next * next.by_cell;
    }
}

static void run_lstm(const struct command *command)
{
    const struct lstm_layout *layout = &command->lstm;
    if (layout->result >= LSTM_STEP) {
        run_lstm_step(command);
        return;
    }
    const double *cell = input_of(command, 0), *sums = input_of(command, 1),
                 *upstream = input_of(command, 2);
    double *out = command->out;
    for (int64_t i = 0; i < layout->count; i++) {
        const int64_t at = i / layout->width * layout->width * LSTM_BLOCKS + i % layout->width;
        const struct lstm_element element = lstm_element(layout, cell[i], sums + at);
        if (layout->result != LSTM_TO_SUMS)
            out[i] = layout->result == LSTM_VALUE ? element.value : upstream[i] * element.by_cell;
        for (int block = 0; layout->result == LSTM_TO_SUMS && block < LSTM_BLOCKS; block++)
            out[at + block * layout->width] = (block == LSTM_OUTPUT) == layout->is_output
                                                  ? upstream[i] * element.by_sum[block]
                                                  : 0;
    }
}

static eg_status reference_run(void *state, const struct command *command, struct message *why)
{
    (void)state, (void)why;
    static void (*const loops[COMMAND_KIND_COUNT])(const struct command *) = {
        [COMMAND_MAP] = run_map,
        [COMMAND_SUM] = run_lines,
        [COMMAND_MAX] = run_lines,
        [COMMAND_SCAN] = run_lines,
        [COMMAND_ARGMAX] = run_lines,
        [COMMAND_PRODUCT] = run_product,
        [COMMAND_GATHER] = reference_move,
        [COMMAND_SCATTER] = reference_move,
        [COMMAND_STACK] = reference_stack,
        [COMMAND_JOIN] = reference_join,
        [COMMAND_MERGE] = run_lines,
        [COMMAND_LOCATE] = run_lines,
        [COMMAND_RANDOM] = reference_random,
        [COMMAND_CHECK] = reference_check,
        [COMMAND_VERDICT] = reference_verdict,
        [COMMAND_UNFOLD] = reference_windows,
        [COMMAND_FOLD] = reference_windows,
        [COMMAND_POOL] = reference_pool,
        [COMMAND_RESAMPLE] = reference_resample,
        [COMMAND_CONVOLVE] = reference_convolve,
        [COMMAND_LSTM] = run_lstm,
        [COMMAND_INTEGER] = reference_integer,
        [COMMAND_NARROW] = reference_narrow,
        [COMMAND_WIDEN] = reference_widen,
        [COMMAND_ROUND] = reference_round,
        [COMMAND_STORED_PRODUCT] = reference_stored_product,
        [COMMAND_INTEGER_PRODUCT] = reference_integer_product,
        [COMMAND_QUANTIZE] = reference_quantize,
        [COMMAND_BYTE_PRODUCT] = reference_byte_product,
        [COMMAND_RMS_NORM] = reference_rms_norm,
        [COMMAND_ROTARY] = reference_rotary,
        [COMMAND_ENTRY_SUMS] = reference_entry_sums,
        [COMMAND_SQUARES] = reference_squares,
        [COMMAND_NORM] = reference_norm,
        [COMMAND_UPDATE] = reference_update,
        [COMMAND_ATTEND] = reference_attend,
        [COMMAND_ATTEND_GRADIENTS] = reference_attend_gradients,
    };
    loops[command->kind](command);
    return EG_OK;
}

static int64_t whole_lines(void *state, enum command_kind kind, const struct axis_shape *lines)
{
    (void)state;
    /* The oracle for a selection is the whole sort. */
    if (kind == COMMAND_TOP)
        return 0;
    return has_trait(kind, COPIES_IN_TASKS) ? 2 : lines->length;
}

static eg_status reference_list(struct device_list *list, struct message *why)
{
    (void)why;
    list->entries[list->count++] = (struct device_entry){"plain loops in float64", false};
    return EG_OK;
}

static eg_status reference_open(int index, void **state, struct device_traits *traits,
                                struct message *why)
{
    (void)index, (void)why;
    *state = NULL;
    *traits = (struct device_traits){EG_FLOAT64, true, .max_buffer_bytes = host_memory_limit()};
    return EG_OK;
}

static void reference_close(void *state)
{
    (void)state;
}

const struct backend reference_backend = {
    .contract = BACKEND_CONTRACT,
    .list = reference_list,
    .open = reference_open,
    .close = reference_close,
    .allocate = host_allocate,
    .release = host_release,
    .choose_block = whole_lines,
    .run = reference_run,
};
