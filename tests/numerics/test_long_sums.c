/* Scatters, gradient sets, folds and products of very many terms: right, and in their documented
 * order. */
#include "support.h"

enum { PLAIN = 256, DEEPEST = 65536 };

#define CHECK_NEAR(x, ...) \
    CHECK(is_close(x, FLOATS(__VA_ARGS__), COUNT(FLOATS(__VA_ARGS__)), 4e-6, 0))

/* The model of one element of a scatter. */
struct element {
    float sum, excess;
    int terms;
};

static void add_term(struct element *element, float term)
{
    const float corrected = term - element->excess, sum = element->sum + corrected;
    element->excess = ++element->terms > PLAIN ? (sum - element->sum) - corrected : 0;
    element->sum = sum;
}

/* Element i of `terms` goes to offset i. */
static float *model_scatter(const float *terms, const int32_t *offsets, size_t count, size_t size)
{
    struct element *elements = calloc(size, sizeof *elements);
    float *sums = new_floats(size);
    for (size_t i = 0; i < count; i++)
        add_term(&elements[offsets[i]], terms[i]);
    for (size_t i = 0; i < size; i++)
        sums[i] = elements[i].sum;
    free(elements);
    return sums;
}

static int32_t *new_indices(size_t count)
{
    return memset(new_floats(count), 0, count * sizeof(int32_t));
}

/* The low ones come far more often, so that short and long sums lie side by side. */
static int32_t *skewed_indices(size_t count, int size)
{
    const float *draws = random_floats(count, 0, 0.999F);
    int32_t *indices = new_indices(count);
    for (size_t i = 0; i < count; i++)
        indices[i] = (int32_t)(draws[i] * draws[i] * draws[i] * (float)size);
    return indices;
}

static eg_expr skewed_input(eg_shape shape, int size)
{
    return eg_input_indices(graph, shape, skewed_indices(eg_shape_count(shape), size));
}

/* A tensor that holds its own offsets, so that a gather's value says where it read. */
static eg_expr numbered(eg_shape shape)
{
    float *values = new_floats(eg_shape_count(shape));
    for (size_t i = 0; i < eg_shape_count(shape); i++)
        values[i] = (float)i;
    return eg_input(graph, shape, values);
}

static int32_t *offsets_of(eg_expr gathered)
{
    const float *values = value_of(gathered);
    int32_t *offsets = new_indices(eg_count_of(gathered));
    for (size_t i = 0; i < eg_count_of(gathered); i++)
        offsets[i] = (int32_t)values[i];
    return offsets;
}

/* y lists elements of the numbered x, in the order in which their gradients are added. */
static void check_scatter(eg_expr y, eg_expr x)
{
    const float *terms = random_floats(eg_count_of(y), -1, 2);
    const float *want = model_scatter(terms, offsets_of(y), eg_count_of(y), eg_count_of(x));
    CHECK(has_value(eg_vjp(y, x, eg_input(graph, eg_shape_of(y), terms)), want, eg_count_of(x)));
}

static eg_expr flat(eg_expr x)
{
    return eg_reshape(x, EG_SHAPE(eg_count_of(x)));
}

static void every_gather_adds_its_gradient_in_one_order(void)
{
    eg_expr x = numbered(EG_SHAPE(5, 6, 19));
    for (int axis = 0; axis < 3; axis++) {
        eg_shape shape = eg_shape_of(x);
        const int size = (int)shape.sizes[axis];
        shape.sizes[axis] = 900;
        check_scatter(eg_take(x, axis, skewed_input(EG_SHAPE(900), size)), x);
        check_scatter(eg_take_along(x, axis, skewed_input(shape, size)), x);
    }
    check_scatter(eg_pick(x, 1, skewed_input(eg_batched(EG_SHAPE(5, 1), 700), 6)), x);
    x = numbered(EG_SHAPE(20000, 19));
    check_scatter(eg_take(x, 0, skewed_input(EG_SHAPE(1000), 20000)), x);
    check_scatter(eg_take(x, 0, skewed_input(EG_SHAPE(1000), 9)), x);
}

/* A miscount would drop the carries. They first matter at the second term past the plain ones. */
static void the_carries_start_in_time(void)
{
    enum { LONG = PLAIN + 2 };
    eg_expr x = numbered(EG_SHAPE(3, 4, 40)),
            first = eg_input_indices(graph, EG_SHAPE(LONG), new_indices(LONG));
    for (int axis = 0; axis < 3; axis++)
        check_scatter(eg_take(x, axis, first), x);

    /* Two takes and a slice, which only all together give some elements that many terms. */
    eg_expr half = eg_slice(first, 0, 0, PLAIN / 2, 1), parts[4];
    parts[0] = flat(eg_take(x, 0, half));
    parts[1] = flat(eg_take(x, 1, half));
    parts[2] = flat(eg_slice(x, 2, 3, 40, 1));
    parts[3] = flat(eg_slice(x, 2, 1, 38, 1));
    check_scatter(eg_concat(parts, COUNT(parts), 0), x);
}

static void many_slices_and_picks_add_as_one_scatter(void)
{
    enum { PARTS = 700 };
    static eg_expr parts[PARTS];
    const eg_autobatch modes[] = {EG_AUTOBATCH_OFF, EG_AUTOBATCH_ALWAYS};
    const int32_t *starts = skewed_indices(PARTS, 6);
    for (size_t mode = 0; mode < COUNT(modes); mode++) {
        CHECK_OK(eg_graph_set_autobatch(graph, modes[mode]));
        eg_expr x = numbered(EG_SHAPE(2, 8, 3));
        for (int i = 0; i < PARTS; i++)
            parts[i] = flat(i < PARTS / 2 ? eg_slice(x, 1, starts[i], starts[i] + 2, 1)
                                          : eg_pick(x, 1, eg_index(graph, starts[i])));
        check_scatter(eg_concat(parts, PARTS, 0), x);
    }
}

static void a_million_terms_do_not_drift(void)
{
    enum { TERMS = 1000000 };
    eg_expr zeros = eg_input_indices(graph, EG_SHAPE(TERMS), new_indices(TERMS));
    eg_expr tenths = eg_constant(graph, EG_SHAPE(TERMS), 0.1F);
    CHECK_VALUE(eg_sparse(EG_SHAPE(2), zeros, tenths, 0), 100000, 0);

    eg_parameter *table =
        eg_model_add_table(empty_model(), "table", 2, EG_SHAPE(1), eg_init_constant(1));
    CHECK_OK(eg_backward(eg_mean(eg_lookup(table, zeros), EG_ALL_AXES)));
    CHECK_NEAR(eg_use_gradient(graph, eg_default_gradients(device), table), 1, 0);
}

static void long_sums_keep_their_infinities(void)
{
    enum { TERMS = 400, WIDTH = 20 };
    float *terms = random_floats((size_t)TERMS * WIDTH, 0, 1), want[WIDTH];
    for (int i = 0; i < WIDTH; i++) {
        terms[(280 + i) * WIDTH + i] = i % 2 ? -INFINITY : 3e38F;
        terms[(300 + i) * WIDTH + i] = i % 4 == 1 ? INFINITY : 3e38F;
        want[i] = i % 4 == 1 ? NAN : i % 2 ? -INFINITY : INFINITY;
    }
    eg_expr x = numbered(EG_SHAPE(1, WIDTH));
    eg_expr y = eg_take(x, 0, eg_input_indices(graph, EG_SHAPE(TERMS), new_indices(TERMS)));
    CHECK(has_value(eg_vjp(y, x, eg_input(graph, eg_shape_of(y), terms)), want, WIDTH));
}

/* The set condenses its rows on the way, and new entries still come after that. */
static void a_tables_rows_add_alike_in_any_number_of_passes(void)
{
    enum { ENTRIES = 40, WIDTH = 19, ROWS = 1200 };
    const size_t pass_sizes[] = {ROWS, 4}, size = (size_t)ENTRIES * WIDTH;
    int32_t *entries = skewed_indices(ROWS, ENTRIES - 1);
    entries[ROWS - 1] = ENTRIES - 1;
    const float *rows = random_floats((size_t)ROWS * WIDTH, -1, 2);
    const int32_t *offsets = offsets_of(eg_take(numbered(EG_SHAPE(ENTRIES, WIDTH)), 0,
                                                eg_input_indices(graph, EG_SHAPE(ROWS), entries)));
    const float *want = model_scatter(rows, offsets, (size_t)ROWS * WIDTH, size);
    for (size_t i = 0; i < COUNT(pass_sizes); i++) {
        const size_t n = pass_sizes[i];
        eg_parameter *table = eg_model_add_table(empty_model(), "table", ENTRIES, EG_SHAPE(WIDTH),
                                                 eg_init_constant(0));
        for (size_t first = 0; first < ROWS; first += n) {
            eg_graph_clear(graph);
            eg_expr found = eg_lookup(table, eg_input_indices(graph, EG_SHAPE(n), entries + first));
            eg_expr weights = eg_input(graph, eg_shape_of(found), rows + first * WIDTH);
            CHECK_OK(eg_backward(eg_sum(eg_mul(found, weights), EG_ALL_AXES)));
        }
        CHECK(has_value(eg_use_gradient(graph, eg_default_gradients(device), table), want, size));
    }
}

static eg_expr weighted(eg_parameter *parameter, const float *term)
{
    const eg_expr x = eg_use(graph, parameter);
    return eg_sum(eg_mul(x, eg_input(graph, eg_shape_of(x), term)), EG_ALL_AXES);
}

/* Every third term comes through a merge. */
static eg_expr sum_in_set(eg_parameter *parameter, const float *terms, size_t count)
{
    eg_gradients *set = eg_default_gradients(device), *other;
    const size_t width = eg_shape_count(eg_parameter_shape(parameter));
    CHECK_OK(eg_gradients_new(device, &other));
    for (size_t i = 0; i < count; i++) {
        eg_graph_clear(graph);
        CHECK_OK(eg_backward_into(weighted(parameter, terms + i * width), i % 3 ? set : other));
        CHECK_OK(eg_gradients_merge(set, other));
    }
    eg_gradients_free(other);
    return eg_use_gradient(graph, set, parameter);
}

static eg_parameter *zeros_of(eg_shape shape)
{
    return eg_model_add(empty_model(), NULL, shape, eg_init_constant(0));
}

/* Clearing or assigning starts the count again, and drops the excess. */
static void a_dense_gradient_adds_as_a_scatter_does(void)
{
    enum { TERMS = 300, WIDTH = 67 };
    const size_t count = (size_t)TERMS * WIDTH;
    const float *terms = random_floats(count, -1, 2);
    int32_t *offsets = new_indices(count);
    for (size_t i = 0; i < count; i++)
        offsets[i] = (int32_t)(i % WIDTH);
    const float *want = model_scatter(terms, offsets, count, WIDTH);
    eg_parameter *w = zeros_of(EG_SHAPE(WIDTH));
    eg_gradients *set = eg_default_gradients(device);
    CHECK(has_value(sum_in_set(w, terms, TERMS), want, WIDTH));
    eg_gradients_clear(set);
    CHECK(has_value(sum_in_set(w, terms, TERMS), want, WIDTH));
    CHECK_OK(eg_gradients_assign(set, w, eg_input(graph, EG_SHAPE(WIDTH), terms)));
    CHECK_OK(eg_graph_watch(graph, EG_WATCH_MEMORY));
    CHECK(has_value(sum_in_set(w, terms + WIDTH, TERMS - 1), want, WIDTH));
    CHECK_OK(eg_graph_watch(graph, 0));
}

/* A plain sum would ignore each small term. */
static void a_dense_gradient_keeps_small_terms_and_infinities(void)
{
    enum { TERMS = PLAIN + 64, WIDTH = 5 };
    float(*terms)[WIDTH] = calloc(TERMS, sizeof *terms);
    for (int i = PLAIN; i < TERMS; i++)
        for (int j = 0; j < WIDTH; j++)
            terms[i][j] = 0x1p-26F;
    terms[0][0] = 1;
    terms[3][1] = terms[PLAIN + 9][4] = INFINITY;
    terms[PLAIN + 5][2] = terms[PLAIN + 20][4] = -INFINITY;
    terms[PLAIN + 1][3] = terms[PLAIN + 2][3] = 3e38F;
    CHECK_VALUE(sum_in_set(zeros_of(EG_SHAPE(WIDTH)), (const float *)terms, TERMS), 1 + 0x1p-20F,
                INFINITY, -INFINITY, INFINITY, NAN);
    free(terms);
}

/* The watch finds the NaN only in the second sum, when the first has been computed. */
static void a_failed_pass_leaves_a_long_sum_alone(void)
{
    enum { TERMS = 300, WIDTH = 16 };
    const float *terms = random_floats((size_t)TERMS * WIDTH, -1, 2);
    eg_model *model = empty_model();
    eg_parameter *calm = eg_model_add(model, NULL, EG_SHAPE(WIDTH), eg_init_constant(1));
    eg_parameter *tried = eg_model_add(model, NULL, EG_SHAPE(WIDTH), eg_init_constant(1));
    eg_parameter *spoiler = eg_model_add(model, NULL, EG_SCALAR, eg_init_constant(1));
    CHECK_OK(eg_backward(weighted(spoiler, FLOATS(INFINITY))));
    for (const float *term = terms; term < terms + (size_t)TERMS * WIDTH; term += WIDTH) {
        eg_graph_clear(graph);
        CHECK_OK(eg_graph_watch(graph, EG_WATCH_NAN));
        const eg_expr first = weighted(tried, terms);
        CHECK_FAILS(eg_backward(eg_add(first, weighted(spoiler, FLOATS(-INFINITY)))),
                    EG_CHECK_FAILED, "adding to the gradient set");
        CHECK_OK(eg_graph_watch(graph, 0));
        CHECK_OK(eg_backward(eg_add(weighted(calm, term), weighted(tried, term))));
    }
    eg_gradients *set = eg_default_gradients(device);
    const float *want = value_of(eg_use_gradient(graph, set, calm));
    CHECK(has_value(eg_use_gradient(graph, set, tried), want, WIDTH));
}

/* Rows of up to PLAIN windows, and longer ones, with one channel and with many. The last two have
 * enough channels out for the gradient to be a fold; only the first of those is read. */
static void folds_of_large_windows_do_not_drift(void)
{
    static const int64_t sizes[][4] = {
        {1, 1100, 1, 1}, {1100, 1, 1, 1}, {19, 20, 9, 1}, {1, 600, 1, 150}, {19, 20, 2, 190}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const int64_t rows = sizes[i][0], columns = sizes[i][1], channels = sizes[i][2];
        const int64_t width = 2 * columns - 1;
        eg_expr x = eg_constant(graph, EG_SHAPE(2 * rows - 1, width, channels), 0);
        eg_expr filter = eg_constant(graph, EG_SHAPE(rows, columns, channels, sizes[i][3]), 0.1F);
        eg_expr y = eg_slice(eg_conv2d(x, filter, NULL, 1, 1, EG_VALID_PADDING), -1, 0, 1, 1);
        float *want = new_floats(eg_count_of(x));
        for (int64_t at = 0; at < (int64_t)eg_count_of(x); at++) {
            const int64_t row = at / channels / width, column = at / channels % width;
            want[at] = 0.1F * (float)((rows - llabs(row - rows + 1)) *
                                      (columns - llabs(column - columns + 1)));
        }
        CHECK(is_close(eg_grad(eg_sum(y, EG_ALL_AXES), x), want, eg_count_of(x), 3e-6, 0));
    }
}

/* The shallow products are tested elsewhere, so they serve as the model's parts. */
static void a_deep_product_adds_its_parts_pairwise(void)
{
    enum { PARTS = 4, DEPTH = (PARTS - 1) * DEEPEST + 300 };
    static const int64_t sizes[][3] = {{1, 1, 1}, {2, 3, 2}, {1, 17, 1}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const eg_shape of_a = eg_batched(EG_SHAPE(sizes[i][1], DEPTH), sizes[i][0]);
        const eg_shape of_b = eg_batched(EG_SHAPE(DEPTH, sizes[i][2]), sizes[i][0]);
        eg_expr a = eg_input(graph, of_a, random_floats(eg_shape_count(of_a), -1, 2));
        eg_expr b = eg_input(graph, of_b, random_floats(eg_shape_count(of_b), -1, 2));
        eg_expr parts[PARTS];
        for (int64_t part = 0; part < PARTS; part++) {
            const int64_t first = part * DEEPEST, end = part + 1 < PARTS ? first + DEEPEST : DEPTH;
            parts[part] = eg_matmul(eg_slice(a, 1, first, end, 1), eg_slice(b, 0, first, end, 1));
        }
        eg_expr want = eg_add_n(parts, PARTS);
        for (int use = 0; use < 2; use++)
            CHECK(has_value(eg_matmul(a, b), value_of(want), eg_count_of(want)));
    }
}

static void a_weights_gradient_over_a_huge_batch_does_not_drift(void)
{
    enum { BATCH = 1 << 21 };
    eg_expr w = INPUT(EG_SHAPE(1, 1), 1),
            x = eg_constant(graph, eg_batched(EG_SHAPE(1), BATCH), 0.1F);
    eg_expr twice = eg_add(eg_matmul(w, x), eg_matmul(w, x));
    CHECK_NEAR(eg_grad(eg_sum(twice, EG_ALL_AXES), w), 0.2F * BATCH);
}

static void a_long_affine_adds_its_chains_pairwise(void)
{
    enum { PAIRS = 4 * PLAIN + 3, WIDTH = 32 };
    static const size_t counts[] = {PLAIN, PLAIN + 1, PLAIN + 2, (size_t)3 * PLAIN, PAIRS};
    static eg_expr terms[1 + 2 * PAIRS];
    terms[0] = eg_input(graph, EG_SHAPE(WIDTH), random_floats(WIDTH, -1, 2));
    for (size_t i = 0; i < PAIRS; i++) {
        terms[1 + 2 * i] = eg_input(graph, EG_SHAPE(WIDTH, 1), random_floats(WIDTH, -1, 2));
        terms[2 + 2 * i] = eg_input(graph, EG_SHAPE(1), random_floats(1, 1, 2));
    }
    for (size_t c = 0; c < COUNT(counts); c++) {
        eg_expr chains[PAIRS / PLAIN + 1] = {terms[0]};
        for (size_t i = 0; i < counts[c]; i++) {
            const eg_expr product = eg_matmul(terms[1 + 2 * i], terms[2 + 2 * i]);
            chains[i / PLAIN] =
                i > 0 && i % PLAIN == 0 ? product : eg_add(chains[i / PLAIN], product);
        }
        const float *want = value_of(eg_add_n(chains, (counts[c] + PLAIN - 1) / PLAIN));
        CHECK(has_value(eg_affine(terms, 1 + 2 * counts[c]), want, WIDTH));
    }
    terms[1 + 2 * PLAIN] = eg_constant(graph, EG_SHAPE(3, 1), 0);
    CHECK_ERROR(eg_affine(terms, 3 + 2 * PLAIN), EG_INVALID_ARGUMENT, "affine: terms 1 to 514");
    CHECK_ERROR(eg_affine(terms, COUNT(terms)), EG_INVALID_ARGUMENT, "affine: terms 515 and 516");
}

static void an_affine_of_many_pairs_does_not_drift(void)
{
    enum { PAIRS = 4000 };
    static eg_expr terms[1 + 2 * PAIRS];
    const eg_expr w = INPUT(EG_SHAPE(1, 1), 0.1F), x = INPUT(EG_SHAPE(1), 1);
    for (size_t i = 0; i < COUNT(terms); i++)
        terms[i] = i % 2 ? w : x;
    CHECK_NEAR(eg_affine(terms, COUNT(terms)), 401);
}

const struct test tests[] = {
    TEST(every_gather_adds_its_gradient_in_one_order),
    TEST(the_carries_start_in_time),
    TEST(many_slices_and_picks_add_as_one_scatter),
    TEST(a_million_terms_do_not_drift),
    TEST(long_sums_keep_their_infinities),
    TEST(a_tables_rows_add_alike_in_any_number_of_passes),
    TEST(a_dense_gradient_adds_as_a_scatter_does),
    TEST(a_dense_gradient_keeps_small_terms_and_infinities),
    TEST(a_failed_pass_leaves_a_long_sum_alone),
    TEST(folds_of_large_windows_do_not_drift),
    TEST(a_deep_product_adds_its_parts_pairwise),
    TEST(a_weights_gradient_over_a_huge_batch_does_not_drift),
    TEST(a_long_affine_adds_its_chains_pairwise),
    TEST(an_affine_of_many_pairs_does_not_drift),
    {0},
};
