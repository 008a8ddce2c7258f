/* Matrix products. A setup's sizes are m, k and n, and then perhaps a batch. */
#include "products.h"

#include <math.h>
#include <string.h>

static eg_shape add_factors(struct problem *problem, eg_shape a, eg_shape b, eg_shape result)
{
    problem_add_input(problem, a);
    problem_add_input(problem, b);
    int64_t depth = problem->setup.sizes[1];
    problem->usual_size = sqrtf((float)depth) / 16;
    problem->multiply_adds = eg_shape_count(result) * (size_t)depth;
    return result;
}

static eg_shape lay_out_matmul(struct problem *problem, eg_shape s)
{
    int64_t m = s.sizes[0], k = s.sizes[1], n = s.sizes[2], batch = s.rank > 3 ? s.sizes[3] : 1;
    return add_factors(problem, eg_batched(EG_SHAPE(m, k), batch),
                       eg_batched(EG_SHAPE(k, n), batch), eg_batched(EG_SHAPE(m, n), batch));
}

/* A parameter {m,k} times n vectors. */
static eg_shape lay_out_weight(struct problem *problem, eg_shape s)
{
    int64_t m = s.sizes[0], k = s.sizes[1], n = s.sizes[2];
    problem->parameter_count = 1;
    return add_factors(problem, EG_SHAPE(m, k), eg_batched(EG_SHAPE(k), n),
                       eg_batched(EG_SHAPE(m), n));
}

/* The same on a view, which is new in every step, so that no packed form lasts. */
static eg_shape lay_out_fresh(struct problem *problem, eg_shape s)
{
    eg_shape result = lay_out_weight(problem, s);
    problem->parameter_count = 0;
    return result;
}

/* The sum of k outer products, which is a weight's gradient. */
static eg_shape lay_out_outer(struct problem *problem, eg_shape s)
{
    int64_t m = s.sizes[0], k = s.sizes[1], n = s.sizes[2];
    return add_factors(problem, EG_SHAPE(k, m), EG_SHAPE(k, n), EG_SHAPE(m, n));
}

static eg_expr build_matmul(const struct problem *problem, const eg_expr *inputs)
{
    (void)problem;
    return eg_matmul(inputs[0], inputs[1]);
}

static eg_expr build_outer(const struct problem *problem, const eg_expr *inputs)
{
    (void)problem;
    return eg_matmul(eg_transpose(inputs[0], EG_AXES(1, 0)), inputs[1]);
}

struct gemm gemm_of(const struct problem *problem)
{
    const int64_t *sizes = problem->setup.sizes;
    size_t m = (size_t)sizes[0], k = (size_t)sizes[1], n = (size_t)sizes[2];
    const struct array *a = &problem->inputs[0], *b = &problem->inputs[1];
    if (b->shape.rank == 1)
        return (struct gemm){1, n, k, m, b->data, a->data, .b_is_transposed = true};
    return (struct gemm){(size_t)a->shape.batch,
                         m,
                         k,
                         n,
                         a->data,
                         b->data,
                         .a_is_transposed = problem->formula->build == build_outer};
}

static void plain_row(const struct gemm *gemm, const float *a, size_t a_stride,
                      const float *restrict b, float *restrict out)
{
    memset(out, 0, gemm->columns * sizeof *out);
    if (gemm->b_is_transposed)
        for (size_t column = 0; column < gemm->columns; column++)
            for (size_t k = 0; k < gemm->depth; k++)
                out[column] += a[k * a_stride] * b[column * gemm->depth + k];
    else
        for (size_t k = 0; k < gemm->depth; k++)
            for (size_t column = 0; column < gemm->columns; column++)
                out[column] += a[k * a_stride] * b[k * gemm->columns + column];
}

static void plain_product(const struct problem *problem, const struct array *outputs)
{
    struct gemm gemm = gemm_of(problem);
    for (size_t row = 0; row < gemm.count * gemm.rows; row++)
        plain_row(&gemm, gemm.a + (gemm.a_is_transposed ? row : row * gemm.depth),
                  gemm.a_is_transposed ? gemm.rows : 1,
                  gemm.b + row / gemm.rows * gemm.depth * gemm.columns,
                  outputs->data + row * gemm.columns);
}

const struct formula product_formulas[] = {
    {"matmul", -1, 1, build_matmul, plain_product, .lay_out = lay_out_matmul},
    {"weight", -1, 1, build_matmul, plain_product, .lay_out = lay_out_weight},
    {"fresh", -1, 1, build_matmul, plain_product, .lay_out = lay_out_fresh},
    {"outer", -1, 1, build_outer, plain_product, .lay_out = lay_out_outer},
    {0}};
