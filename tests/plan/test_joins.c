/* What joins a product or an append: the bits of separate commands, and fewer of them. */
#include "support.h"

enum { MOST_RESULTS = 4, POOL = 1 << 19 };

/* A graph is built twice, from the same numbers and choices. */
struct trial {
    eg_device *device;
    eg_graph *graph;
    const float *pool;
    uint32_t state;
    eg_type type;
    bool of_integers, is_transposed;
    bool joins_on_cpu;
    int64_t rows, depth, columns;
    eg_kv_cache *cache;
    eg_expr results[MOST_RESULTS];
    size_t count;
};

static uint32_t choose(struct trial *trial, uint32_t choices)
{
    trial->state = trial->state * 1664525 + 1013904223;
    return (trial->state >> 8) % choices;
}

static eg_expr input(struct trial *trial, eg_shape shape)
{
    return eg_input(trial->graph, shape,
                    trial->pool + choose(trial, (uint32_t)(POOL - eg_shape_count(shape))));
}

static void want(struct trial *trial, eg_expr result)
{
    trial->results[trial->count++] = result;
}

/* The weights are computed beforehand, so that their commands do not count. */
static eg_expr weights(struct trial *trial, int64_t columns)
{
    const bool is_transposed = trial->is_transposed || trial->of_integers;
    eg_expr w = input(trial, is_transposed ? EG_SHAPE(columns, trial->depth)
                                           : EG_SHAPE(trial->depth, columns));
    if (trial->type == EG_FLOAT32)
        return w;
    eg_tensor *tensor = NULL;
    CHECK_OK(eg_tensor_of(eg_convert(w, trial->type), &tensor));
    w = eg_use_tensor(trial->graph, tensor);
    eg_tensor_free(tensor);
    return w;
}

static eg_expr times(struct trial *trial, eg_expr x, int64_t columns)
{
    const eg_expr w = weights(trial, columns);
    if (trial->of_integers)
        return eg_integer_product(x, w);
    return eg_matmul(x, trial->is_transposed ? eg_transpose(w, EG_AXES(1, 0)) : w);
}

static eg_expr vectors(struct trial *trial)
{
    return input(trial, EG_SHAPE(trial->rows, trial->depth));
}

enum { ACTIVATIONS = 6, OPERANDS = 3 };

static eg_expr activated(uint32_t activation, eg_expr x)
{
    static eg_expr (*const plain[])(eg_expr) = {eg_relu, eg_sigmoid, eg_tanh, eg_gelu,
                                                eg_gelu_tanh};
    return activation < COUNT(plain) ? plain[activation](x) : eg_silu(x, 1.702F);
}

/* An operand for each column, for each row or for each element, on either side. */
static eg_expr combined(struct trial *trial, eg_expr x, int64_t columns)
{
    const eg_shape shapes[OPERANDS] = {EG_SHAPE(columns), EG_SHAPE(trial->rows, 1),
                                       EG_SHAPE(trial->rows, columns)};
    const eg_expr operand = input(trial, shapes[choose(trial, OPERANDS)]);
    eg_expr (*const op)(eg_expr, eg_expr) = choose(trial, 3) ? eg_add : eg_mul;
    return choose(trial, 2) ? op(x, operand) : op(operand, x);
}

static eg_expr dense(struct trial *trial, eg_expr x, int64_t columns)
{
    eg_expr y = times(trial, x, columns);
    if (choose(trial, 4))
        y = combined(trial, y, columns);
    return choose(trial, 4) ? activated(choose(trial, ACTIVATIONS), y) : y;
}

typedef void builder(struct trial *trial);

/* Reads the results into `values`, and returns the commands that this took. */
static uint64_t run(builder *build, struct trial *trial, float **values, size_t *counts)
{

    eg_graph_clear(trial->graph);
    build(trial);
    for (size_t i = 0; i < trial->count; i++)
        values[i] = new_floats(counts[i] = eg_count_of(trial->results[i]));
    const uint64_t before = eg_device_counter(trial->device, EG_COMMANDS);
    CHECK_OK(eg_read_many(trial->results, values, counts, trial->count));
    eg_kv_cache_free(trial->cache);
    return eg_device_counter(trial->device, EG_COMMANDS) - before;
}

static eg_device *cpu;
static eg_graph *separate;
static const float *pool;

static void begin(void)
{
    CHECK_OK(open_with("EQUIGRAD_FUSION", "never", "cpu", &cpu));
    CHECK_OK(eg_graph_new(cpu, &separate));
    pool = random_floats(POOL, -0.5F, 0.5F);
    CHECK_OK(eg_graph_set_autobatch(graph, EG_AUTOBATCH_OFF));
}

static void end(void)
{
    eg_graph_free(separate);
    eg_device_close(cpu);
}

/* Compares the bits with those of separate commands on the CPU. A device that joins must
 * also take just so many commands, unless that is 0. */
static void compare(builder *build, struct trial trial, uint64_t commands)
{
    float *got[MOST_RESULTS], *wanted[MOST_RESULTS];
    size_t counts[MOST_RESULTS];
    const char *most_terms = getenv("MOST_TERMS"); /* for a slow simulator */
    if (most_terms && trial.rows * trial.depth * trial.columns > strtol(most_terms, NULL, 10))
        return;
    trial.pool = pool;
    struct trial twin = trial;
    trial.device = device;
    trial.graph = graph;
    twin.device = cpu;
    twin.graph = separate;
    const uint64_t taken = run(build, &trial, got, counts);
    (void)run(build, &twin, wanted, counts);
    /* A device with our own FMA joins fewer activations. */
    bool is_right = !commands || getenv("ONLY_BITS") ||
                    (eg_device_counter(device, EG_LAUNCHES) == 0 && !trial.joins_on_cpu) ||
                    taken == commands;
    for (size_t i = 0; i < trial.count; i++)
        is_right &= same_floats(got[i], wanted[i], counts[i]);
    if (!is_right)
        printf("\n    %s%s%s, %d x %d x %d: %d commands", eg_type_name(trial.type),
               trial.of_integers ? ", integers" : "", trial.is_transposed ? ", transposed" : "",
               (int)trial.rows, (int)trial.depth, (int)trial.columns, (int)taken);
    CHECK(is_right);
}

/* Every kind of product: five types either way round, and two of them in integers. */
enum { KINDS = 12 };

static struct trial trial_of(int kind, const int64_t *sizes, size_t seed)
{
    static const eg_type types[] = {EG_FLOAT32, EG_BFLOAT16, EG_FLOAT16, EG_Q8, EG_Q4};
    return (struct trial){.state = (uint32_t)(seed * KINDS) + (uint32_t)kind,
                          .type = kind < 10 ? types[kind / 2] : types[kind - 7],
                          .of_integers = kind >= 10,
                          .is_transposed = kind % 2,
                          .rows = sizes[0],
                          .depth = sizes[1],
                          .columns = sizes[2]};
}

static void one_layer(struct trial *trial)
{
    const eg_expr x = vectors(trial);
    want(trial, dense(trial, x, trial->columns));
}

/* The depths are of one block, of a short last one, with aligned scales, and of two rounds. */
static void a_few_vectors_take_one_command(void)
{
    static const int64_t sizes[][3] = {{1, 32, 32},  {1, 576, 160}, {3, 512, 96},
                                       {4, 96, 544}, {1, 4384, 32}, {2, 8448, 32}};
    begin();
    for (size_t i = 0; i < COUNT(sizes); i++)
        for (int kind = 0; kind < KINDS; kind++)
            compare(one_layer, trial_of(kind, sizes[i], i), 1);
    end();
}

static void many_vectors_take_their_epilogue_too(void)
{
    static const int64_t sizes[][3] = {{11, 288, 64}, {70, 160, 96}, {17, 1056, 32}, {5, 32, 32}};
    begin();
    for (size_t i = 0; i < COUNT(sizes); i++) {
        for (int kind = 0; kind < KINDS; kind++) {
            const struct trial trial = trial_of(kind, sizes[i], i);
            const bool converts =
                trial.of_integers || (trial.type != EG_FLOAT32 && trial.rows > 16);
            compare(one_layer, trial, converts ? 2 : 1);
        }
    }
    end();
}

static void odd_sizes_keep_their_bits(void)
{
    static const int64_t sizes[][3] = {{1, 20, 17}, {2, 260, 20}, {1, 37, 5},
                                       {3, 64, 1},  {33, 7, 3},   {5, 70, 67}};
    begin();
    for (size_t i = 0; i < COUNT(sizes); i++)
        for (int kind = 0; kind < KINDS; kind++)
            compare(one_layer, trial_of(kind, sizes[i], i), 0);
    end();
}

/* Three stages, such as a scale, a bias with an activation, and a residual. A product
 * follows, since a node that is computed in the caller's array joins nothing. */
static void layer_of_three_stages(struct trial *trial)
{
    eg_expr y = times(trial, vectors(trial), trial->columns);
    for (int stage = 0; stage < 3; stage++) {
        y = combined(trial, y, trial->columns);
        if (choose(trial, 2))
            y = activated(choose(trial, ACTIVATIONS), y);
    }
    want(trial, eg_matmul(y, input(trial, EG_SHAPE(trial->columns, 5))));
}

/* The weights are read in place, in long runs, in slices, in spans of those, and in whole blocks.
 */
static void a_large_product_takes_three_stages_on_the_cpu(void)
{
    static const int64_t sizes[][3] = {{300, 20, 37},   {9, 300, 1001},  {70, 400, 190},
                                       {310, 700, 100}, {700, 290, 147}, {128, 64, 64}};
    eg_device *own_device = device;
    eg_graph *own_graph = graph;
    begin();
    for (int threads = 1; threads <= 3; threads += 2) {
        CHECK_OK(open_with("EQUIGRAD_THREADS", threads == 1 ? "1" : "3", "cpu", &device));
        CHECK_OK(eg_graph_new(device, &graph));
        for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
            struct trial trial = trial_of((int)(i % 2), sizes[i / 2], i * (size_t)threads);
            trial.joins_on_cpu = true;
            compare(layer_of_three_stages, trial, 2);
        }
        eg_graph_free(graph);
        eg_device_close(device);
    }
    device = own_device;
    graph = own_graph;
    end();
}

/* Matrices that are not transposed have a format in common only if they are equally wide. */
static void three_layers(struct trial *trial)
{
    const eg_expr x = vectors(trial);
    for (int64_t part = 0; part < 3; part++)
        want(trial, dense(trial, x, trial->columns + (trial->is_transposed ? 19 * part : 0)));
}

static void gated_layer(struct trial *trial)
{
    const eg_expr x = vectors(trial), gate = dense(trial, x, trial->columns);
    want(trial, eg_mul(gate, dense(trial, x, trial->columns)));
}

static void products_of_the_same_vectors_join(void)
{
    static const int64_t sizes[][3] = {{1, 288, 64}, {3, 64, 160}, {2, 32, 32}};
    begin();
    for (size_t i = 0; i < COUNT(sizes); i++) {
        for (int kind = 0; kind < KINDS; kind++) {
            compare(three_layers, trial_of(kind, sizes[i], i), 1);
            compare(gated_layer, trial_of(kind, sizes[i], i), 1);
        }
    }
    end();
}

static void read_before_the_activation(struct trial *trial)
{
    const eg_expr sums = times(trial, vectors(trial), trial->columns);
    const eg_expr biased = eg_add(sums, input(trial, EG_SHAPE(trial->columns)));
    want(trial, eg_tanh(biased));
    want(trial, biased);
}

static void read_before_the_bias(struct trial *trial)
{
    const eg_expr sums = times(trial, vectors(trial), trial->columns);
    want(trial, eg_add(sums, input(trial, EG_SHAPE(trial->columns))));
    want(trial, sums);
}

static void sum_of_two_products(struct trial *trial)
{
    const eg_expr first = times(trial, vectors(trial), trial->columns);
    want(trial, eg_tanh(eg_add(first, times(trial, vectors(trial), trial->columns))));
}

static void shifted_vectors(struct trial *trial)
{
    const eg_expr wider = input(trial, EG_SHAPE(trial->rows, trial->depth + 3));
    want(trial, dense(trial, eg_slice(wider, 1, 1, trial->depth + 1, 1), trial->columns));
}

/* The bias follows a reshape, and fits neither the rows nor the columns. */
static void bias_of_each_head(struct trial *trial)
{
    const eg_expr heads =
        eg_reshape(times(trial, vectors(trial), trial->columns), EG_SHAPE(-1, 4, 8));
    want(trial, eg_relu(eg_add(heads, input(trial, EG_SHAPE(4, 1)))));
}

static void masked_gradient(struct trial *trial)
{
    const eg_expr before = vectors(trial), hidden = eg_relu(before);
    const eg_expr y = times(trial, hidden, trial->columns);
    want(trial, eg_grad(eg_sum(eg_mul(y, input(trial, eg_shape_of(y))), EG_ALL_AXES), before));
}

static void only_what_nothing_else_reads_is_joined(void)
{
    static const int64_t sizes[][3] = {{2, 64, 32}, {9, 64, 32}};
    static const int kinds[] = {0, 1, 7};
    begin();
    for (size_t i = 0; i < COUNT(sizes); i++) {
        for (size_t kind = 0; kind < COUNT(kinds); kind++) {
            const struct trial trial = trial_of(kinds[kind], sizes[i], i);
            compare(read_before_the_activation, trial, 2);
            compare(read_before_the_bias, trial, 2);
            compare(sum_of_two_products, trial, 2);
            compare(shifted_vectors, trial, 0);
            compare(bias_of_each_head, trial, 0);
            compare(masked_gradient, trial, 0);
        }
    }
    end();
}

/* Two steps of one layer, whose cache has the trial's type and moves in the second. The depth is
 * the size of a head, and the columns are the pairs that are turned. */
static void cached_attention(struct trial *trial)
{
    const int64_t tokens = trial->rows, size = trial->depth;
    const eg_rotary_pairing pairing =
        trial->is_transposed ? EG_ROTARY_INTERLEAVED : EG_ROTARY_HALVES;
    CHECK_OK(eg_kv_cache_new(trial->device, 1, trial->type, 0, &trial->cache));
    for (int64_t step = 0; step < 2; step++) {
        const eg_expr table = input(trial, EG_SHAPE(tokens, 2, trial->columns));
        const eg_expr q = eg_rotary(input(trial, EG_SHAPE(tokens, 4, size)), table, pairing);
        const eg_expr k = eg_rotary(input(trial, EG_SHAPE(tokens, 2, size)), table, pairing);
        const eg_expr v = input(trial, EG_SHAPE(tokens, 2, size + 3));
        const eg_kv_span span = {trial->cache, step * tokens, tokens};
        want(trial, eg_attend_cached(q, k, v, &span, 1, 0, NULL));
        if (step == 0 && choose(trial, 2))
            want(trial, k);
    }
}

static void rotations_join_their_appends(void)
{
    static const int64_t sizes[][3] = {{1, 16, 8}, {3, 11, 4}, {2, 8, 0}, {70, 16, 5}};
    begin();
    for (size_t i = 0; i < COUNT(sizes); i++)
        for (int kind = 0; kind < 8; kind++)
            compare(cached_attention, trial_of(kind, sizes[i], i), 0);
    end();
}

const struct test tests[] = {
    TEST(a_few_vectors_take_one_command),    TEST(many_vectors_take_their_epilogue_too),
    TEST(odd_sizes_keep_their_bits),         TEST(a_large_product_takes_three_stages_on_the_cpu),
    TEST(products_of_the_same_vectors_join), TEST(only_what_nothing_else_reads_is_joined),
    TEST(rotations_join_their_appends),      {0}};
