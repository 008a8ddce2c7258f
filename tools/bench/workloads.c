/* The table of workloads. A new one is a row here, and a formula if none fits. */
#include "workloads.h"

#include "models/training.h"
#include "support.h"

#define K INT64_C(1024)
#define M (K * K)

static const struct group
    functions = {"functions", "the 12 functions on 65,536 elements",
                 .mean = {&libmvec, .speed = 1.25}},
    gradients = {"gradients", "the same, value and gradient",
                 .mean = {.implementation = &pytorch_eager}},
    more_functions = {"more_functions", "exp, log, erf, lgamma and sigmoid on 65,536 elements",
                      .mean = {.implementation = &pytorch_eager}},
    lines = {"lines", .description = "scans and reductions of 65,536 elements"},
    axes = {"axes", "cumsum.SHAPE.AXIS, on about 65,536 elements",
            .mean = {.implementation = &pytorch_eager}},
    pairs = {"pairs", .description = "x + bias by rows of 3 and 512, and sum(mul(a, b))"},
    memory = {"memory", .description = "ops that memory bounds, on 2^24 elements"},
    chains = {"chains", .description = "round(8 tanh(1 - sin(2x + 0.5))) / 8, value and gradient"},
    graphs = {"graphs",
              .description = "tanh(1 - sin(0.9x)) repeated on 8 elements, value and gradient"},
    threads = {"threads", "2 threads and 1, by size, and where the second joins in",
               .mean = {.implementation = &ours_on_one_thread}},
    opencl = {"opencl", "2^22 elements that stay on the device",
              .mean = {.implementation = &ours_on_cpu}, .on_opencl = true};

static const struct group
    squares = {"squares", "square matrix products; .t2 is on 2 threads",
               .mean = {.implementation = &openblas}},
    weights = {"weights", "weight.ROWSxCOLUMNS.VECTORS: a parameter times a batch",
               .mean = {.implementation = &openblas}},
    products = {"products", "NAME.MxKxN: the products of gradients, convolutions and small batches",
                .mean = {.implementation = &openblas}},
    opencl_products = {"opencl_products", "square matrix products that stay on the device",
                       .mean = {.implementation = &openblas}, .on_opencl = true};

static const struct group
    layers = {"layers", "along the rows of a matrix, value and gradients; .t2 is on 2 threads",
              .mean = {.implementation = &pytorch_eager}},
    sums = {"sums", "sum.SIZE and sum_along.AXIS.SIZE of a square matrix, value and gradient",
            .mean = {.implementation = &pytorch_eager}};

static const struct group
    convolutions = {"convolutions",
                    "OP.SIDExCHANNELS.WINDOWxCHANNELS[.gGROUPS] on 32 images, value and gradients",
                    .mean = {.implementation = &pytorch_eager}},
    pooling = {"pooling", "max_pool2d.SIDExCHANNELS.WINDOW with a stride of 2, likewise",
               .mean = {.implementation = &pytorch_eager}};

static const struct group models = {"models", .description =
                                                  "training, written for one example; .t2 is on 2 "
                                                  "threads, and .x10 has 160 to an update"},
                          opencl_models = {"opencl_models", "the same on the device",
                                           .on_opencl = true};

typedef const struct baseline baselines[MAX_BASELINES];

/* clang-format off */
#define PEAK {.implementation = &arithmetic_limit}
#define COPY {.implementation = &memory_limit}
#define PYTORCH {.implementation = &pytorch_eager}

static baselines vector_math = {{&libmvec, .speed = 0.8}, {.implementation = &sleef},
                             {&pytorch_eager, .speed = 1}, PEAK};
static baselines autograd    = {{&pytorch_eager, .speed = 1}, PEAK};
static baselines plain       = {{.implementation = &plain_loop}, PYTORCH, COPY};
static baselines plain_3x    = {{&plain_loop, .speed = 3}, PYTORCH, COPY};
static baselines plain_4x    = {{&plain_loop, .speed = 4}, PYTORCH, COPY};
static baselines torch_scan  = {{.implementation = &plain_loop}, {&pytorch_eager, .speed = 1}, COPY};
static baselines any_copy    = {PYTORCH, COPY};
static baselines near_copy   = {PYTORCH, {&memory_limit, .time = 1.2}};
static baselines scan_copy   = {PYTORCH, {&memory_limit, .time = 1.8}};
static baselines small_chain = {{&pytorch_eager, .speed = 4}, {&pytorch_compiled, .speed = 4}, PEAK};
static baselines large_chain = {{&pytorch_eager, .speed = 4}, {&pytorch_compiled, .speed = 4}, COPY};
static baselines tiny_graph  = {PYTORCH, PEAK};
static baselines replayed    = {{&ours_unrecorded, .speed = 5}, PEAK};
static baselines linear      = {{&ours_in_small_graphs, .time = 2}, PEAK};
static baselines no_slower   = {{&ours_on_one_thread, .speed = 1}, PEAK};
static baselines near_double = {{&ours_on_one_thread, .speed = 1.8}, PEAK};
static baselines near_cpu    = {{&ours_on_cpu, .time = 1.5}, {.implementation = &opencl_builtins}, COPY};

static baselines beats_torch = {{&pytorch_eager, .speed = 1}, COPY};

#define WITH_GRADIENTS(group, name, count, ...)                                             \
    {group, name, &beats_torch, .setup = {__VA_ARGS__, .threads = 1, .gradients = (count)}}, \
    {group, name ".t2", &beats_torch, .setup = {__VA_ARGS__, .threads = 2, .gradients = (count)}}
#define LAYER(name, size, count, ...) WITH_GRADIENTS(&layers, name "." size, count, {__VA_ARGS__})
#define SCORES(name) \
    LAYER(name, "64k", 1, 64, 1000), LAYER(name, "512k", 1, 512, 1000), LAYER(name, "4m", 1, 512, 8000)
#define SUMS(size, side)                                                       \
    WITH_GRADIENTS(&sums, "sum." size ".grad", 1, {side, side}),               \
    WITH_GRADIENTS(&sums, "sum_along.0." size, 1, {side, side}, .axis = 0), \
    WITH_GRADIENTS(&sums, "sum_along.1." size, 1, {side, side}, .axis = 1)

static baselines any_blas    = {{.implementation = &openblas}, PEAK};
static baselines near_blas   = {{&openblas, .speed = 0.9}, PEAK};
static baselines beats_blas  = {{&openblas, .speed = 1}, PEAK};
static baselines device_blas = {{&openblas, .speed = 0.6}, {&ours_with_clblast, .speed = 1}, PEAK};

#define SUFFIX_1 ""
#define SUFFIX_2 ".t2"
#define PRODUCT(t, group, name, baselines, ...) \
    {group, name SUFFIX_##t, baselines, .setup = {{__VA_ARGS__}, .threads = (t)}}

#define SQUARE(t, n) PRODUCT(t, &squares, "matmul." #n, &near_blas, n, n, n)
#define OPENCL_SQUARE(n) \
    {&opencl_products, "matmul." #n ".opencl", &device_blas, .setup = {.sizes = {n, n, n}}}

#define WEIGHT(t, m, k, n) PRODUCT(t, &weights, "weight." #m "x" #k "." #n, &beats_blas, m, k, n)
#define EACH_BATCH(t, m, k)                                                         \
    WEIGHT(t, m, k, 1), WEIGHT(t, m, k, 2), WEIGHT(t, m, k, 4), WEIGHT(t, m, k, 8), \
    WEIGHT(t, m, k, 16), WEIGHT(t, m, k, 32), WEIGHT(t, m, k, 64)
#define EACH_WEIGHT(t)                                                           \
    EACH_BATCH(t, 200, 200), EACH_BATCH(t, 512, 512), EACH_BATCH(t, 1024, 1024), \
    EACH_BATCH(t, 800, 200), EACH_BATCH(t, 300, 1000)

#define SHAPED(t, name, m, k, n) \
    PRODUCT(t, &products, name "." #m "x" #k "x" #n, &any_blas, m, k, n)
#define EACH_SHAPE(t)                                                        \
    SHAPED(t, "outer", 512, 1, 512),     SHAPED(t, "outer", 512, 64, 512),   \
    SHAPED(t, "outer", 512, 512, 512),   SHAPED(t, "outer", 288, 25088, 64), \
    SHAPED(t, "outer", 16, 65536, 16),   SHAPED(t, "fresh", 512, 512, 1),    \
    SHAPED(t, "fresh", 512, 512, 8),     SHAPED(t, "fresh", 512, 512, 512),  \
    SHAPED(t, "matmul", 1, 512, 512),    SHAPED(t, "matmul", 8, 512, 512),   \
    SHAPED(t, "matmul", 25088, 288, 64), SHAPED(t, "matmul", 1024, 1024, 4), \
    SHAPED(t, "matmul", 1024, 1024, 16), SHAPED(t, "matmul", 8, 8, 8),       \
    PRODUCT(t, &products, "matmul.many_4x4", &any_blas, 4, 4, 4, 1024),      \
    PRODUCT(t, &products, "matmul.many_32x32", &any_blas, 32, 32, 32, 128)

static baselines half_torch  = {{&pytorch_eager, .speed = 0.5}, PEAK};

#define IMAGES(t, group, name, baselines, count, ...) \
    {group, name SUFFIX_##t, baselines, .setup = {{32, __VA_ARGS__}, .threads = (t), .gradients = (count)}}
#define CONVOLUTION(t, side, in, span, out)                                                \
    IMAGES(t, &convolutions, "conv2d." #side "x" #in "." #span "x" #out, &half_torch, 2, \
           side, in, span, out, 1)
#define GROUPED(t, op, side, in, span, out, groups)                                    \
    IMAGES(t, &convolutions, op "." #side "x" #in "." #span "x" #out ".g" #groups, \
           &half_torch, 2, side, in, span, out, groups)
#define EACH_CONVOLUTION(t)                                       \
    CONVOLUTION(t, 28, 1, 3, 32),  CONVOLUTION(t, 28, 1, 5, 32),  \
    CONVOLUTION(t, 32, 3, 3, 64),  CONVOLUTION(t, 14, 32, 3, 64), \
    CONVOLUTION(t, 14, 32, 5, 64), CONVOLUTION(t, 32, 64, 3, 64), \
    CONVOLUTION(t, 8, 256, 3, 256), CONVOLUTION(t, 16, 256, 1, 64), \
    GROUPED(t, "conv", 28, 96, 3, 96, 96), GROUPED(t, "conv", 14, 192, 7, 192, 192), \
    GROUPED(t, "conv", 14, 256, 3, 256, 32), GROUPED(t, "conv", 14, 128, 3, 128, 4), \
    GROUPED(t, "conv_transpose", 8, 128, 4, 64, 1)
#define POOLING(t, side, in, span) \
    IMAGES(t, &pooling, "max_pool2d." #side "x" #in "." #span, &beats_torch, 1, side, in, span)

#define UNBATCHED {.implementation = &unbatched_training}
#define SEQUENCE_BASELINES(times) \
    {{&dynet, .speed = (times)}, {&pytorch_eager, .speed = 1}, {&training_by_hand, .time = 1.2}, UNBATCHED}

static baselines tree_baselines[]   = {{{&dynet, .speed = 2}, UNBATCHED}, {{&dynet, .speed = 3}, UNBATCHED}};
static baselines tagger_baselines[] = {SEQUENCE_BASELINES(2), SEQUENCE_BASELINES(3)};
static baselines lm_baselines[]     = {SEQUENCE_BASELINES(1.5), SEQUENCE_BASELINES(2.5)};
static baselines usual_updates   = {{&usual_training, .time = 1.5}};
static baselines no_batching     = {UNBATCHED};

#define MODEL(t, name)                                                   \
    {&models, #name SUFFIX_##t, &name##_baselines[(t) - 1], .model = &name##_model, \
     .setup = {{USUAL_BATCH}, .threads = (t)}}
#define LARGE_MODEL(name)                                      \
    {&models, #name ".x10", &usual_updates, .model = &name##_model, \
     .setup = {{INT64_C(10) * USUAL_BATCH}, .threads = 1}}

#define EACH_FUNCTION(group, variant, ...)                                             \
    {group, "sin" variant, __VA_ARGS__},   {group, "cos" variant, __VA_ARGS__},        \
    {group, "tan" variant, __VA_ARGS__},   {group, "asin" variant, __VA_ARGS__},       \
    {group, "acos" variant, __VA_ARGS__},  {group, "atan" variant, __VA_ARGS__},       \
    {group, "sinh" variant, __VA_ARGS__},  {group, "cosh" variant, __VA_ARGS__},       \
    {group, "tanh" variant, __VA_ARGS__},  {group, "asinh" variant, __VA_ARGS__},      \
    {group, "acosh" variant, __VA_ARGS__}, {group, "atanh" variant, __VA_ARGS__}

#define TINY_GRAPH(size) \
    .setup = {{8}, .threads = 1, .ops = (size), .gradients = 1}, .extra_figures = NO_ALLOCATIONS

const struct workload workloads[] = {
    EACH_FUNCTION(&functions, "", &vector_math, .setup = {{64 * K}, .threads = 1}),
    EACH_FUNCTION(&gradients, ".grad", &autograd,
                  .setup = {{64 * K}, .threads = 1, .gradients = 1}),

    {&more_functions, "exp",     &vector_math, .setup = {{64 * K}, .threads = 1}},
    {&more_functions, "log",     &vector_math, .setup = {{64 * K}, .threads = 1}},
    {&more_functions, "erf",     &vector_math, .setup = {{64 * K}, .threads = 1}},
    {&more_functions, "lgamma",  &autograd,    .setup = {{64 * K}, .threads = 1}},
    {&more_functions, "sigmoid", &autograd,    .setup = {{64 * K}, .threads = 1}},

    {&lines, "cumsum", &plain_3x, .setup = {{64 * K}, .threads = 1}},
    {&lines, "argmax", &plain_4x, .setup = {{64 * K}, .threads = 1}},
    {&lines, "sum",    &plain,    .setup = {{64 * K}, .threads = 1}},

    {&axes, "cumsum.21845x3.0",  &torch_scan, .setup = {{21845, 3},   .threads = 1, .axis = 0}},
    {&axes, "cumsum.4096x16.0",  &torch_scan, .setup = {{4096, 16},   .threads = 1, .axis = 0}},
    {&axes, "cumsum.256x256.0",  &torch_scan, .setup = {{256, 256},   .threads = 1, .axis = 0}},
    {&axes, "cumsum.3x21845.0",  &torch_scan, .setup = {{3, 21845},   .threads = 1, .axis = 0}},
    {&axes, "cumsum.21845x3.1",  &torch_scan, .setup = {{21845, 3},   .threads = 1, .axis = 1}},
    {&axes, "cumsum.4096x16.1",  &torch_scan, .setup = {{4096, 16},   .threads = 1, .axis = 1}},
    {&axes, "cumsum.256x256.1",  &torch_scan, .setup = {{256, 256},   .threads = 1, .axis = 1}},
    {&axes, "cumsum.32x64x32.1", &torch_scan, .setup = {{32, 64, 32}, .threads = 1, .axis = 1}},
    {&axes, "cumsum.4096x8x2.1", &torch_scan, .setup = {{4096, 8, 2}, .threads = 1, .axis = 1}},

    {&pairs, "bias.3",   &plain,    .setup = {{21845, 3}, .threads = 1}},
    {&pairs, "bias.512", &plain,    .setup = {{128, 512}, .threads = 1}},
    {&pairs, "dot",      &plain,    .setup = {{64 * K},   .threads = 1}},
    {&pairs, "dot.16m",  &any_copy, .setup = {{16 * M},   .threads = 2}},

    {&memory, "add_const",  &near_copy, .setup = {{16 * M}, .threads = 2}},
    {&memory, "const_sub",  &near_copy, .setup = {{16 * M}, .threads = 2}},
    {&memory, "mul_const",  &near_copy, .setup = {{16 * M}, .threads = 2}},
    {&memory, "round",      &near_copy, .setup = {{16 * M}, .threads = 2}},
    {&memory, "ceil",       &near_copy, .setup = {{16 * M}, .threads = 2}},
    {&memory, "floor",      &near_copy, .setup = {{16 * M}, .threads = 2}},
    {&memory, "sum.16m",    &near_copy, .setup = {{16 * M}, .threads = 2}},
    {&memory, "argmax.16m", &near_copy, .setup = {{16 * M}, .threads = 2}},
    {&memory, "cumsum.16m", &scan_copy, .setup = {{16 * M}, .threads = 2}},

    {&chains, "chain",     &small_chain, .setup = {{64 * K}, .threads = 1, .gradients = 1}},
    {&chains, "chain.16m", &large_chain, .setup = {{16 * M}, .threads = 2, .gradients = 1},
     .extra_figures = LITTLE_MEMORY},

    {&graphs, "tiny",      &tiny_graph, TINY_GRAPH(1000)},
    {&graphs, "tiny.replayed", &replayed, .extra_figures = NO_ALLOCATIONS,
     .setup = {{8}, .threads = 1, .ops = 1000, .gradients = 1, .replays = true}},
    {&graphs, "tiny.10k",  &linear,     TINY_GRAPH(10000)},
    {&graphs, "tiny.100k", &linear,     TINY_GRAPH(100000)},
    {&graphs, "tiny.1m",   &linear,     TINY_GRAPH(1000000)},

    {&threads, "tanh.64",   &no_slower,   .setup = {{64},      .threads = 2}},
    {&threads, "tanh.1k",   &no_slower,   .setup = {{K},       .threads = 2}},
    {&threads, "tanh.4k",   &no_slower,   .setup = {{4 * K},   .threads = 2}},
    {&threads, "tanh.8k",   &no_slower,   .setup = {{8 * K},   .threads = 2}},
    {&threads, "tanh.16k",  &no_slower,   .setup = {{16 * K},  .threads = 2}},
    {&threads, "tanh.32k",  &no_slower,   .setup = {{32 * K},  .threads = 2}},
    {&threads, "tanh.64k",  &no_slower,   .setup = {{64 * K},  .threads = 2}},
    {&threads, "tanh.256k", &no_slower,   .setup = {{256 * K}, .threads = 2}},
    {&threads, "mul_const.128k", &no_slower, .setup = {{128 * K}, .threads = 2}},
    {&threads, "mul_const.256k", &no_slower, .setup = {{256 * K}, .threads = 2}},
    {&threads, "sum.256k",       &no_slower, .setup = {{256 * K}, .threads = 2}},
    {&threads, "argmax.256k",    &no_slower, .setup = {{256 * K}, .threads = 2}},
    {&threads, "cumsum.256k",    &no_slower, .setup = {{256 * K}, .threads = 2}},
    {&threads, "cumsum.4m",      &no_slower, .setup = {{4 * M},   .threads = 2}},
    {&threads, "tanh.1m",   &near_double, .setup = {{M},       .threads = 2}},
    {&threads, "tanh.4m",   &near_double, .setup = {{4 * M},   .threads = 2}},

    SCORES("softmax"), SCORES("cross_entropy"),
    LAYER("layer_norm", "512x768", 3, 512, 768), LAYER("layer_norm", "4096x256", 3, 4096, 256),
    SUMS("64k", 256), SUMS("1m", 1024), SUMS("16m", 4096),

    SQUARE(1, 256), SQUARE(1, 512), SQUARE(1, 1024), SQUARE(1, 2048),
    SQUARE(2, 256), SQUARE(2, 512), SQUARE(2, 1024), SQUARE(2, 2048),
    EACH_WEIGHT(1), EACH_WEIGHT(2),
    EACH_SHAPE(1), EACH_SHAPE(2),
    OPENCL_SQUARE(256), OPENCL_SQUARE(512), OPENCL_SQUARE(1024), OPENCL_SQUARE(2048),

    EACH_CONVOLUTION(1), EACH_CONVOLUTION(2),
    POOLING(1, 28, 32, 2), POOLING(1, 32, 64, 3), POOLING(1, 112, 64, 3),
    POOLING(2, 28, 32, 2), POOLING(2, 32, 64, 3), POOLING(2, 112, 64, 3),

    EACH_FUNCTION(&opencl, ".opencl", &near_cpu, .setup = {.sizes = {4 * M}}),
    {&opencl, "chain.opencl", &near_cpu, .setup = {{4 * M}, .gradients = 1},
     .extra_figures = NO_RECOMPILATIONS},

    MODEL(1, tree), MODEL(1, tagger), MODEL(1, lm),
    LARGE_MODEL(tree), LARGE_MODEL(tagger),
    MODEL(2, tree), MODEL(2, tagger), MODEL(2, lm),
    {&opencl_models, "tree.opencl", &no_batching, .model = &tree_model,
     .setup = {.sizes = {USUAL_BATCH}}, .extra_figures = FEW_COMMANDS},
};
/* clang-format on */

const size_t workload_count = COUNT(workloads);
