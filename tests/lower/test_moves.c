/* The forms that moves take on a GPU: quads, squares of a transposition, and sorted scatters. */
#include "support.h"

static void check_transposition(int64_t items, int64_t rows, int64_t columns)
{
    const size_t count = (size_t)(items * rows * columns);
    const float *values = random_floats(count, -1, 1);
    float *want = new_floats(count);
    for (int64_t item = 0; item < items * rows * columns; item += rows * columns)
        for (int64_t i = 0; i < rows * columns; i++)
            want[item + i % columns * rows + i / columns] = values[item + i];
    const eg_expr x = eg_input(graph, EG_SHAPE(items, rows, columns), values);
    const eg_expr turned = eg_transpose(x, EG_AXES(0, 2, 1));
    CHECK(has_value(turned, want, count));

    /* A concatenation scatters a view, with no copy before. */
    const eg_expr view = eg_transpose(x, EG_AXES(0, 2, 1));
    const float *twice = value_of(eg_concat((eg_expr[]){view, view}, 2, 0));
    CHECK(same_floats(twice, want, count) && same_floats(twice + count, want, count));
}

static void transpositions_have_any_edges(void)
{
    check_transposition(1, 32, 32);
    check_transposition(3, 33, 17);
    check_transposition(2, 16, 65);
    check_transposition(2, 15, 40);
}

static void slices_of_any_alignment_are_copied(void)
{
    enum { ROWS = 3, LENGTH = 16 };
    const float *values = random_floats((size_t)ROWS * LENGTH, -1, 1);
    const eg_expr x = eg_input(graph, EG_SHAPE(ROWS, LENGTH), values);
    for (int64_t start = 0; start <= 4; start++) {
        for (int64_t width = 4; width <= 8; width += 2) {
            float want[ROWS * LENGTH];
            for (int64_t i = 0; i < ROWS * width; i++)
                want[i] = values[i / width * LENGTH + start + i % width];
            CHECK(has_value(eg_slice(x, 1, start, start + width, 1), want, (size_t)(ROWS * width)));
        }
    }
}

/* The rule of docs/numerics.md. */
struct kahan_sum {
    float sum, compensation;
    int count;
};

static void add_term(struct kahan_sum *total, float value)
{
    const float term = value - total->compensation;
    const float error = ((total->sum + term) - total->sum) - term;
    total->sum += term;
    total->compensation = total->count++ >= 256 && isfinite(error) ? error : 0;
}

/* Each item has a table and a list of its own. Half of a list is one index, which so needs carries.
 */
static void check_gradient_of_take(int64_t items, int64_t length, int64_t width)
{
    enum { ENTRIES = 50, MOST_SUMS = 3 * ENTRIES * 8 };
    const size_t count = (size_t)(items * ENTRIES * width);
    const float *terms = random_floats((size_t)(items * length * width), -1, 3);
    const float *draws = random_floats((size_t)(items * length), -ENTRIES, ENTRIES - 1);
    int32_t *indices = (int32_t *)new_floats((size_t)(items * length));
    struct kahan_sum totals[MOST_SUMS] = {{0}};
    for (int64_t i = 0; i < items * length; i++) {
        indices[i] = draws[i] < 0 ? 7 : (int32_t)draws[i];
        for (int64_t column = 0; column < width; column++)
            add_term(&totals[(i / length * ENTRIES + indices[i]) * width + column],
                     terms[i * width + column]);
    }
    float *want = new_floats(count);
    for (size_t i = 0; i < count; i++)
        want[i] = totals[i].sum;

    const eg_expr table = eg_input(graph, eg_batched(EG_SHAPE(ENTRIES, width), items), want);
    const eg_expr rows =
        eg_take(table, 0, eg_input_indices(graph, eg_batched(EG_SHAPE(length), items), indices));
    CHECK(has_value(eg_vjp(rows, table, eg_input(graph, eg_shape_of(rows), terms)), want, count));
}

static void long_scatters_add_in_order(void)
{
    check_gradient_of_take(1, 512, 4);
    check_gradient_of_take(1, 700, 8);
    check_gradient_of_take(3, 600, 3);
    check_gradient_of_take(1, 4200, 1);
}

static eg_expr folded_windows(eg_graph *on, int64_t channels, int64_t span, const float *values)
{
    const eg_expr image =
        eg_input(on, eg_batched(EG_SHAPE(span + 3, span + 2, channels), 2), values);
    const eg_expr filter = eg_input(on, EG_SHAPE(span, span, channels, 16), values);
    const eg_expr y = eg_conv2d(image, filter, NULL, 2, 1, EG_SAME_PADDING);
    return eg_vjp(y, image, y);
}

static void windows_of_quads_have_the_cpus_bits(void)
{
    eg_graph *cpu = graph_on("cpu", NULL, NULL);
    const float *values = random_floats(1000, -1, 1);
    for (int64_t channels = 3; channels <= 4; channels++) {
        const eg_expr want = folded_windows(cpu, channels, 3, values);
        CHECK(has_value(folded_windows(graph, channels, 3, values), value_of(want),
                        eg_count_of(want)));
    }
}

const struct test tests[] = {TEST(transpositions_have_any_edges),
                             TEST(slices_of_any_alignment_are_copied),
                             TEST(long_scatters_add_in_order),
                             TEST(windows_of_quads_have_the_cpus_bits),
                             {0}};
