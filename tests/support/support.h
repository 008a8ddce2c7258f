/* What the CUnit suites share. Each suite is a program that defines `tests`, and runs on the
 * device that EQUIGRAD_BACKEND names. Every test gets a new graph. An argument names the one test
 * to run. */
#ifndef EG_TESTS_SUPPORT_H
#define EG_TESTS_SUPPORT_H

#include <equigrad/equigrad.h>

#include <CUnit/CUnit.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct test {
    const char *name;
    void (*run)(void);
};

#define TEST(function)      \
    {                       \
#function, function \
    }

/* Ends with an entry of zeros. */
extern const struct test tests[];

extern eg_device *device;
extern eg_graph *graph;

/* NOLINTNEXTLINE(bugprone-sizeof-expression): an array may hold pointers */
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define FLOATS(...) ((const float[]){__VA_ARGS__})
#define INPUT(shape, ...) eg_input(graph, shape, FLOATS(__VA_ARGS__))
#define INTS(...) ((const int32_t[]){__VA_ARGS__})
#define INDICES(shape, ...) eg_input_indices(graph, shape, INTS(__VA_ARGS__))
#define INDEX_LIST(...) INDICES(EG_SHAPE(COUNT(INTS(__VA_ARGS__))), __VA_ARGS__)
#define VECTOR(...) INPUT(EG_SHAPE(COUNT(FLOATS(__VA_ARGS__))), __VA_ARGS__)

/* A failed check prints what it saw. */
#define CHECK(condition) record(condition, #condition, __FILE__, __LINE__)
#define CHECK_OK(status) CHECK(is_ok(status))
#define CHECK_VALUE(x, ...) CHECK(has_value(x, FLOATS(__VA_ARGS__), COUNT(FLOATS(__VA_ARGS__))))
#define CHECK_SHAPE(x, text) CHECK_TEXT(eg_shape_text(eg_shape_of(x)).chars, text)
#define CHECK_TEXT(got, want) CHECK(is_text(got, want))

/* The call fails with this status, and its message holds `part`. */
#define CHECK_FAILS(call, status, part) CHECK(fails_with(call, status, part))
#define CHECK_ERROR(x, status, part) CHECK_FAILS(eg_expr_status(x), status, part)

void record(bool passed, const char *condition, const char *file, unsigned line);
bool is_ok(eg_status status);
bool is_text(const char *got, const char *want);
bool fails_with(eg_status got, eg_status want, const char *part);

/* Bit for bit; any NaN equals any NaN. */
bool same_floats(const float *got, const float *want, size_t count);
bool has_value(eg_expr x, const float *want, size_t count);

/* Within absolute + relative |want|. A NaN or an infinity matches only its like. */
bool is_close(eg_expr x, const float *want, size_t count, double relative, double absolute);

/* These return memory that lasts until the end of the test. */
float *new_floats(size_t count);
float *random_floats(size_t count, float low, float high);
float *value_of(eg_expr x);
eg_model *empty_model(void);

/* A graph on another device, opened with `variable` set to `value` unless that is NULL. */
eg_graph *graph_on(const char *spec, const char *variable, const char *value);

/* Opens the device with `variable` set for the while. */
eg_status open_with(const char *variable, const char *value, const char *spec, eg_device **opened);

/* Whether `body` returns true in a forked child, in good time. */
bool holds_in_child(bool (*body)(void));

#endif
