/* The start of each program that is made from a page's fragments and its file in `pages`. */
#include <equigrad/equigrad.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static eg_device *device;
static eg_graph *graph;

/* A fragment may leave out its checks, but any call that fails leaves a message. */
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)

static inline void check(bool holds, const char *condition, const char *file, int line)
{
    if (!holds || *eg_last_error()) {
        printf("%s:%d: %s: %s\n", file, line, condition, eg_last_error());
        exit(1);
    }
}

/* Prints the message of a call that must fail, for the page's `text` blocks. */
#define SHOW_FAILURE(status) show_failure(status, __FILE__, __LINE__)

static inline void show_failure(eg_status status, const char *file, int line)
{
    puts(eg_last_error());
    eg_set_last_error("%s", "");
    check(status != EG_OK, "no failure", file, line);
}

static inline void start(void)
{
    CHECK(!eg_device_open(NULL, &device) && !eg_graph_new(device, &graph));
}

/* Each call draws other numbers. */
static inline eg_expr some(eg_shape shape)
{
    static eg_random generator;
    return eg_random_normal(graph, shape, 0, 1, &generator);
}

static inline float *values_of(eg_expr x)
{
    float *values = calloc(eg_count_of(x), sizeof *values);
    CHECK(values && !eg_read(x, values, eg_count_of(x)));
    return values;
}

static inline float value_of(eg_expr x)
{
    float value = 0;
    CHECK(!eg_read(x, &value, 1));
    return value;
}

/* Computes x too. */
static inline bool has_shape(eg_expr x, eg_shape shape)
{
    return !eg_eval(&x, 1) && eg_shape_equal(eg_shape_of(x), shape);
}

static inline bool holds(eg_expr x, const float *wanted)
{
    return memcmp(values_of(x), wanted, eg_count_of(x) * sizeof *wanted) == 0;
}

static inline bool same(eg_expr a, eg_expr b)
{
    return has_shape(a, eg_shape_of(b)) && holds(a, values_of(b));
}

static inline bool near(eg_expr a, eg_expr b, float tolerance)
{
    return value_of(eg_max(eg_abs(eg_sub(a, b)), EG_ALL_AXES)) <= tolerance;
}

static inline eg_model *new_model(void)
{
    eg_model *model;
    CHECK(!eg_model_new(device, 1, &model));
    return model;
}

static inline eg_trainer *new_trainer(eg_model *model)
{
    eg_trainer *trainer;
    CHECK(!eg_trainer_new(model, EG_ADAM, &trainer));
    return trainer;
}

static inline uint64_t hash_of(const eg_model *model)
{
    uint64_t hash;
    CHECK(!eg_model_hash(model, &hash));
    return hash;
}
