/* Random chains of views against a model on the host: an op must give the same bits, and the same
 * gradients, whether it reads views or dense inputs that hold their elements. */
#include "support.h"

#include "harness/index_views.h"
#include "harness/view_draws.h"

enum { LONGEST_CHAIN = 5, MOST_OPERANDS = 8, EXAMPLES = 2, LARGEST_SOURCE = 1 << 18 };
enum { MOST_READS = EXAMPLES * (1 + 2 * MOST_OPERANDS) };

static struct random generator;

static int below(int count)
{
    return (int)random_below(&generator, (size_t)count);
}

/* Other devices compile a kernel for most trials, so they get few, of few ops. */
static bool is_cpu(void)
{
    return strncmp(eg_device_name(device), "cpu", 3) == 0;
}

/* A vendor adds in any order, so its products get whole numbers. */
static bool has_vendor(void)
{
    return eg_device_blas(device) == EG_BLAS_VENDOR;
}

/* The model. */

static int dim_of(int axis)
{
    return axis == EG_BATCH_AXIS ? 0 : axis + 1;
}

/* How a dimension of a view walks along one of its argument's. */
struct walk {
    int64_t size, start, step, source_size, source_stride;
};

static struct walk model_walk(const struct step *view, eg_shape from, eg_shape to, int dim)
{
    const struct attributes *with = &view->attributes;
    const enum view_kind kind = view_kind_of(view->op);
    struct walk walk = {*size_at(&to, dim), .step = 1, .source_stride = 1};
    int along = dim;
    if (kind == SLICE_VIEW && dim == dim_of(with->axis)) {
        walk.start = with->start;
        walk.step = with->step;
    } else if (kind == TRANSPOSE_VIEW) {
        const int listed = dim - (to.rank + 1 - with->axes.count);
        along = listed < 0 ? 0 : dim_of(with->axes.list[listed]);
    } else if (kind == BROADCAST_VIEW && dim > to.rank - from.rank) {
        along = dim - (to.rank - from.rank);
    } else if (kind == BROADCAST_VIEW && dim > 0) { /* an axis that the argument lacks */
        along = 0;
        walk.step = 0;
    }
    walk.source_size = *size_at(&from, along);
    while (along < from.rank)
        walk.source_stride *= *size_at(&from, ++along);
    return walk;
}

/* Turns elements of a view into the elements of its argument that they show. */
static void model_view(const struct step *view, eg_shape from, eg_shape to, size_t *elements,
                       size_t count)
{
    if (view_kind_of(view->op) == RESHAPE_VIEW)
        return;
    struct walk walks[EG_MAX_RANK + 1];
    const int rank = to.rank;
    for (int dim = 0; dim <= rank; dim++)
        walks[dim] = model_walk(view, from, to, dim);
    for (size_t i = 0; i < count; i++) {
        int64_t rest = (int64_t)elements[i], position = 0;
        for (int dim = rank; dim >= 0; dim--) {
            const struct walk walk = walks[dim];
            position +=
                (walk.start + rest % walk.size * walk.step) % walk.source_size * walk.source_stride;
            rest /= walk.size;
        }
        elements[i] = (size_t)position;
    }
}

/* views[i] makes shapes[i] of shapes[i + 1], so the source has the shape shapes[length]. */
struct chain {
    int length;
    struct step views[LONGEST_CHAIN];
    eg_shape shapes[LONGEST_CHAIN + 1];
    size_t count, source_count;
    size_t *places; /* of each element, in the source */
    float *source, *values;
};

static struct chain draw_chain(eg_shape shape, struct range range)
{
    shape = eg_batched(shape, shape.batch);
    struct chain chain = {.shapes = {shape}, .count = eg_shape_count(shape)};
    for (int tries = below(LONGEST_CHAIN + 1); tries > 0; tries--) {
        chain.views[chain.length] =
            draw_view_giving((enum view_kind)below(VIEW_KINDS), &shape, &generator);
        if (eg_shape_count(shape) <= LARGEST_SOURCE)
            chain.shapes[++chain.length] = shape;
        shape = chain.shapes[chain.length];
    }
    chain.source_count = eg_shape_count(shape);
    chain.source = must_resize(NULL, chain.source_count, sizeof(float));
    const bool is_whole = has_vendor();
    for (size_t i = 0; i < chain.source_count; i++)
        chain.source[i] =
            is_whole ? (float)(1 + below(3)) : random_between(&generator, range.low, range.high);
    chain.places = must_resize(NULL, chain.count, sizeof *chain.places);
    chain.values = must_resize(NULL, chain.count, sizeof(float));
    for (size_t i = 0; i < chain.count; i++)
        chain.places[i] = i;
    for (int link = 0; link < chain.length; link++)
        model_view(&chain.views[link], chain.shapes[link + 1], chain.shapes[link], chain.places,
                   chain.count);
    for (size_t i = 0; i < chain.count; i++)
        chain.values[i] = chain.source[chain.places[i]];
    return chain;
}

static void chain_free(struct chain *chain)
{
    free(chain->places);
    free(chain->source);
    free(chain->values);
}

/* Graphs. */

static eg_expr apply_chain(const struct chain *chain, eg_expr x)
{
    for (int link = chain->length; link-- > 0;) {
        const struct step *view = &chain->views[link];
        x = view->op->callee.adapter(
            &(struct call){view->op, eg_graph_of(x), &x, 1, &view->attributes});
    }
    return x;
}

/* An input, a borrowed array, a parameter, or a temporary that the same pass computes. */
static eg_expr add_source(eg_device *on, eg_graph *in, const struct chain *chain)
{
    const eg_shape shape = chain->shapes[chain->length];
    const int kind = below(5);
    if (kind == 0)
        return eg_input(in, shape, chain->source);
    if (kind == 1 && shape.batch == 1) {
        eg_parameter *parameter;
        CHECK_OK(eg_parameter_new(on, NULL, shape, chain->source, &parameter));
        const eg_expr use = eg_use(in, parameter);
        eg_parameter_free(parameter);
        return use;
    }
    const eg_expr borrowed = eg_input_view(in, shape, chain->source);
    return kind == 2 || !is_cpu() ? borrowed : eg_neg(eg_neg(borrowed));
}

enum { FUSIONS = 3 };

struct bench {
    eg_device *devices[FUSIONS], *device;
    eg_graph *graphs[FUSIONS], *graph;
};

static struct bench bench_open(void)
{
    static const char *const fusions[FUSIONS] = {"never", "auto", "always"};
    struct bench bench = {0};
    for (int i = 0; i < FUSIONS; i++) {
        CHECK_OK(open_with("EQUIGRAD_FUSION", fusions[i], NULL, &bench.devices[i]));
        CHECK_OK(eg_graph_new(bench.devices[i], &bench.graphs[i]));
    }
    return bench;
}

static void bench_choose(struct bench *bench, int fusion)
{
    const int watch = below(8);
    bench->device = bench->devices[fusion];
    bench->graph = bench->graphs[fusion];
    CHECK_OK(eg_graph_watch(bench->graph, watch == 0   ? EG_WATCH_MEMORY
                                          : watch == 1 ? EG_WATCH_NAN
                                                       : 0));
    CHECK_OK(
        eg_graph_set_autobatch(bench->graph, below(3) ? EG_AUTOBATCH_OFF : EG_AUTOBATCH_ALWAYS));
}

static void bench_close(struct bench *bench)
{
    for (int i = 0; i < FUSIONS; i++) {
        eg_graph_free(bench->graphs[i]);
        eg_device_close(bench->devices[i]);
    }
}

/* Mostly small; or with so many dimensions that their strides fit no view; or large enough for
 * strips and for threads. */
static eg_shape draw_shape(bool may_be_large)
{
    const int kind = below(may_be_large ? 8 : 7);
    eg_shape shape = {kind >= 5 && kind < 7 ? EG_MAX_RANK - below(2)
                      : kind == 7           ? 2
                                            : below(4),
                      below(2) ? 1 : 2 + below(2),
                      {0}};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = kind == 7        ? 32 * (3 + below(5)) + (below(3) == 0)
                            : shape.rank > 3 ? 2
                            : below(4)       ? 1 + below(6)
                                             : 1 + below(40);
    if (kind == 7 && eg_shape_count(shape) < 1 << 15)
        shape.batch = 4;
    return shape;
}

/* Views, and the gradients of their sources. */

static bool gradient_matches(const struct chain *chain, eg_expr view, eg_expr source)
{
    float *upstream = must_resize(NULL, chain->count, sizeof(float));
    float *want = must_resize(NULL, chain->source_count, sizeof(float));
    memset(want, 0, chain->source_count * sizeof(float));
    for (size_t i = 0; i < chain->count; i++)
        want[chain->places[i]] += upstream[i] = (float)(1 + below(9));
    const eg_expr weights = eg_input(eg_graph_of(view), chain->shapes[0], upstream);
    const bool matches = has_value(eg_vjp(view, source, weights), want, chain->source_count);
    free(upstream);
    free(want);
    return matches;
}

static bool indices_match(const struct chain *chain, eg_graph *in)
{
    int32_t *source = must_resize(NULL, chain->source_count, sizeof *source);
    int32_t *got = must_resize(NULL, chain->count, sizeof *got);
    /* As floats, these bits would be signalling NaNs. */
    for (size_t i = 0; i < chain->source_count; i++)
        source[i] = 0x7f800001 + (int32_t)i;
    const eg_expr x =
        apply_chain(chain, eg_input_indices(in, chain->shapes[chain->length], source));
    bool matches =
        (below(2) || is_ok(eg_eval(&x, 1))) && is_ok(eg_read_indices(x, got, chain->count));
    for (size_t i = 0; matches && i < chain->count; i++)
        matches = got[i] == source[chain->places[i]];
    free(source);
    free(got);
    return matches;
}

static void views_show_the_elements_of_the_model(void)
{
    struct bench bench = bench_open();
    for (int trial = 0; trial < (is_cpu() ? 600 : has_vendor() ? 4 : 40); trial++) {
        generator = random_stream(0, "views", (uint64_t)trial);
        bench_choose(&bench, is_cpu() ? below(FUSIONS) : 0);
        struct chain chain = draw_chain(draw_shape(is_cpu()), (struct range){-4, 4});
        const eg_expr source = add_source(bench.device, bench.graph, &chain);
        const eg_expr view = apply_chain(&chain, source);
        const bool passes =
            (below(2) || is_ok(eg_eval(&view, 1))) && has_value(view, chain.values, chain.count) &&
            has_value(view, chain.values, chain.count) && gradient_matches(&chain, view, source) &&
            indices_match(&chain, bench.graph);
        CHECK(passes);
        if (!passes)
            printf("trial %d:\n%s", trial, eg_graph_text(bench.graph));
        eg_graph_clear(bench.graph);
        chain_free(&chain);
    }
    bench_close(&bench);
}

/* Ops that read views. */

struct use {
    const struct op_record *op;
    struct attributes with;
    int count;
    struct chain chains[EXAMPLES][MOST_OPERANDS];
    bool reads_operands;
};

struct reads {
    size_t count, counts[MOST_READS];
    eg_expr xs[MOST_READS];
    float *values[MOST_READS];
};

static void build_example(const struct use *use, const eg_expr *operands, struct reads *reads)
{
    const eg_expr y = op_build(&(struct call){use->op, eg_graph_of(operands[0]), operands,
                                              (size_t)use->count, &use->with});
    reads->xs[reads->count++] = y;
    for (int i = 0; i < use->count; i++) {
        reads->xs[reads->count++] = eg_vjp(y, operands[i], y);
        if (use->reads_operands)
            reads->xs[reads->count++] = operands[i];
    }
}

static eg_status read_all(struct reads *reads)
{
    for (size_t i = 0; i < reads->count; i++) {
        reads->counts[i] = eg_count_of(reads->xs[i]);
        reads->values[i] = must_resize(NULL, reads->counts[i], sizeof(float));
    }
    return eg_read_many(reads->xs, reads->values, reads->counts, reads->count);
}

static void reads_free(struct reads *reads)
{
    for (size_t i = 0; i < reads->count; i++)
        free(reads->values[i]);
}

static bool views_match(struct bench *bench, struct use *use, const struct reads *want)
{
    struct reads got = {0};
    use->with.index_views = below(ALL_INDEX_VIEWS + 1);
    for (int example = 0; example < EXAMPLES; example++) {
        eg_expr operands[MOST_OPERANDS] = {{0}};
        for (int i = 0; i < use->count; i++) {
            const struct chain *chain = &use->chains[example][i];
            operands[i] = apply_chain(chain, add_source(bench->device, bench->graph, chain));
            if (below(6) == 0)
                CHECK_OK(eg_eval(&operands[i], 1));
        }
        build_example(use, operands, &got);
    }
    eg_status status = read_all(&got);
    /* An op may make a NaN on the way and hide it, which the watch is right to report. */
    if (status == EG_CHECK_FAILED && eg_last_report()->finding == EG_NAN_PRODUCED &&
        eg_graph_watch(bench->graph, 0) == EG_OK)
        status = eg_read_many(got.xs, got.values, got.counts, got.count);
    bool matches = is_ok(status);
    for (size_t i = 0; matches && i < got.count; i++)
        matches = same_floats(got.values[i], want->values[i], want->counts[i]);
    reads_free(&got);
    return matches;
}

/* Returns whether the op accepted its dense operands, without which there is nothing to compare. */
static bool check_use(struct bench *bench, struct use *use, eg_graph *dense, int trial)
{
    struct reads want = {0};
    for (int example = 0; example < EXAMPLES; example++) {
        eg_expr operands[MOST_OPERANDS] = {{0}};
        for (int i = 0; i < use->count; i++)
            operands[i] =
                eg_input(dense, use->chains[example][i].shapes[0], use->chains[example][i].values);
        build_example(use, operands, &want);
    }
    const bool is_valid = read_all(&want) == EG_OK;
    const bool passes = !is_valid || views_match(bench, use, &want);
    CHECK(passes);
    if (!passes)
        printf("trial %d, of %s:\n%s", trial, use->op->name, eg_graph_text(bench->graph));
    reads_free(&want);
    eg_graph_clear(dense);
    eg_graph_clear(bench->graph);
    for (int example = 0; example < EXAMPLES; example++)
        for (int i = 0; i < use->count; i++)
            chain_free(&use->chains[example][i]);
    free(use->with.indices.data);
    return is_valid;
}

static const struct op_record *op_for(int trial)
{
    static const char *const few[] = {"matmul", "sum", "concat", "matmul", "take_along", "mul"};
    static const char *const favoured[] = {"matmul",          "affine", "mul",    "layer_norm",
                                           "concat",          "sum",    "conv2d", "take",
                                           "lstm_fused_cell", "softmax"};
    if (!is_cpu())
        return op_named(has_vendor() ? "matmul" : few[(size_t)trial % COUNT(few)]);
    return trial % 2 ? op_named(favoured[below(COUNT(favoured))]) : op_at(trial / 2 % op_count());
}

static void ops_read_views_as_they_read_dense_inputs(void)
{
    struct bench bench = bench_open();
    eg_graph *dense = graph_on("cpu", "EQUIGRAD_FUSION", "never");
    const int trials = is_cpu() ? 8 * op_count() : has_vendor() ? 24 : 12;
    int compared = 0;
    for (int trial = 0; trial < trials; trial++) {
        generator = random_stream(0, "ops", (uint64_t)trial);
        bench_choose(&bench, is_cpu() ? below(FUSIONS) : 0);
        const struct op_record *op = op_for(trial);
        if (op->callee.most == 0)
            continue;
        const bool may_be_large = is_cpu() && (op->sample || op == op_named("concat"));
        const struct draw draw = draw_call(op, draw_shape(may_be_large), &generator);
        struct use use = {op, draw.with, draw.count, .reads_operands = below(3) == 0};
        draw_index_views(&use.with, &generator);
        use.with.index_views = 0;
        for (int example = 0; example < EXAMPLES; example++)
            for (int i = 0; i < use.count; i++)
                use.chains[example][i] = draw_chain(draw.shapes[i], draw.ranges[i]);
        compared += check_use(&bench, &use, dense, trial);
    }
    CHECK(compared > trials * 3 / 4);
    CHECK(!has_vendor() || eg_device_counter(bench.devices[0], EG_VENDOR_PRODUCTS) > 0);
    bench_close(&bench);
}

/* A chain over all its operands, with a sum along rows in its middle, as in a normalisation. */
static eg_expr long_map(const struct call *call)
{
    eg_expr y = call->x[0];
    for (size_t i = 1; i < call->count; i++)
        y = i % 2 ? eg_mul(y, call->x[i]) : eg_sub(call->x[i], y);
    eg_shape rows = eg_shape_of(y);
    if (rows.rank == 0)
        return y;
    rows.sizes[rows.rank - 1] = 1;
    return eg_add(eg_mul(y, eg_reshape(eg_sum(y, EG_AXES(-1)), rows)), call->x[1]);
}

static void a_map_reads_eight_views(void)
{
    static const struct op_record op = {"a long map", .callee = {.adapter = long_map}};
    struct bench bench = bench_open();
    eg_graph *dense = graph_on("cpu", "EQUIGRAD_FUSION", "never");
    for (int trial = 0; trial < (is_cpu() ? 120 : 1); trial++) {
        generator = random_stream(0, "maps", (uint64_t)trial);
        bench_choose(&bench, FUSIONS - 1 - trial % FUSIONS);
        const eg_shape shape = draw_shape(is_cpu());
        struct use use = {&op, .count = MOST_OPERANDS, .reads_operands = below(3) == 0};
        struct draw draw = {&generator, .batch = shape.batch};
        for (int i = 0; i < use.count; i++) {
            const eg_shape own = i > 0 && below(3) == 0 ? draw_broadcastable(&draw, shape) : shape;
            for (int example = 0; example < EXAMPLES; example++)
                use.chains[example][i] = draw_chain(own, (struct range){-2, 2});
        }
        CHECK(check_use(&bench, &use, dense, trial));
    }
    bench_close(&bench);
}

/* Views of results that the same strips write. */

/* A view of x, which is {rows, columns}, that has the shape `to`, which is no larger. */
static eg_expr part_of(eg_expr x, eg_shape to)
{
    for (int axis = 0; axis < 2; axis++) {
        const int64_t size = eg_shape_of(x).sizes[axis], count = below(8) ? to.sizes[axis] : 1;
        const int64_t step = 2 * count - 1 <= size && below(2) ? 2 : 1;
        const int64_t span = (count - 1) * step + 1;
        const int64_t first = below(2) ? 0 : below((int)(size - span + 1));
        if (below(8) == 0)
            x = eg_slice(x, axis, first + span - 1, first - 1, -step);
        else if (count < size)
            x = eg_slice(x, axis, first, first + span, step);
    }
    return eg_broadcast(x, to);
}

enum { STRIP_ROWS = 640, STRIP_COLUMNS = 512, STRIP_STEPS = 8 };

static void build_strips(eg_graph *in, const float *data, struct reads *reads)
{
    eg_expr xs[STRIP_STEPS];
    eg_shape shape = EG_SHAPE(STRIP_ROWS - below(2), STRIP_COLUMNS);
    xs[0] = eg_neg(eg_input_view(in, shape, data));
    for (int i = 1; i < STRIP_STEPS; i++) {
        const int axis = below(6);
        if (axis < 2)
            shape.sizes[axis] = (shape.sizes[axis] + 1) / 2;
        const eg_expr a = part_of(xs[i - 1], shape), b = part_of(xs[below(i)], shape);
        xs[i] = below(2) ? eg_sub(a, b) : eg_add(a, eg_softmax(b, 1));
        if (i == STRIP_STEPS - 1 || below(8) == 0)
            reads->xs[reads->count++] = xs[i];
    }
}

static void strips_read_views_of_their_own_results(void)
{
    eg_graph *graphs[] = {graph_on("cpu", "EQUIGRAD_FUSION", "never"),
                          graph_on("cpu", "EQUIGRAD_FUSION", "auto")};
    const float *data = random_floats((size_t)STRIP_ROWS * STRIP_COLUMNS, -2, 2);
    for (int trial = 0; trial < (is_cpu() ? 100 : 1); trial++) {
        struct reads reads[2] = {{0}};
        for (int i = 0; i < 2; i++) {
            generator = random_stream(0, "strips", (uint64_t)trial);
            eg_graph_clear(graphs[i]);
            build_strips(graphs[i], data, &reads[i]);
            CHECK_OK(read_all(&reads[i]));
        }
        for (size_t i = 0; i < reads[0].count; i++)
            CHECK(same_floats(reads[1].values[i], reads[0].values[i], reads[0].counts[i]));
        reads_free(&reads[0]);
        reads_free(&reads[1]);
    }
}

const struct test tests[] = {TEST(views_show_the_elements_of_the_model),
                             TEST(ops_read_views_as_they_read_dense_inputs),
                             TEST(a_map_reads_eight_views),
                             TEST(strips_read_views_of_their_own_results),
                             {0}};
