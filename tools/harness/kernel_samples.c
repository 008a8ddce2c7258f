/* Samples on both sides of the boundaries in the kernels of products, gathers, sorts and windows.
 * The ops that are composed of these need only small ones. */
#include "sampler.h"

#include <stdlib.h>

/* Rows, depth and columns, and the operands' batches. The gradients are products too, with the
 * sizes in the other roles and an operand transposed. */
static const struct {
    int64_t m, k, n, batches[2];
} products[] = {
    {3, 4, 5, {1, 1}},    {4, 8, 6, {1, 1}},      {5, 7, 17, {1, 1}},  {6, 16, 16, {1, 1}},
    {7, 9, 15, {2, 2}},   {8, 3, 33, {3, 1}},     {17, 5, 8, {1, 3}},  {2, 255, 3, {1, 1}},
    {3, 256, 1, {1, 1}},  {1, 257, 9, {1, 1}},    {5, 511, 2, {2, 1}}, {1, 512, 1, {1, 2}},
    {7, 513, 17, {1, 1}}, {257, 6, 1, {1, 5}},    {2, 3, 513, {1, 1}}, {63, 17, 65, {1, 1}},
    {64, 64, 64, {1, 1}}, {129, 33, 127, {1, 1}}, {9, 5, 1, {1, 259}}, {150, 300, 130, {1, 1}},
};

static int add_transpose(struct trial *trial, int x)
{
    return trial_add(
        trial,
        (struct step){CALL, 1, op_named("transpose"), {.axes = EG_AXES(1, 0)}, .arguments = {x}});
}

/* Offers a product with both operands transposed, which no gradient of another sample has. */
static void offer_both_transposed(struct sampler *sampler, int64_t m, int64_t k, int64_t n)
{
    struct trial trial = {.criterion = AS_REFERENCE};
    int a = add_transpose(&trial, add_powers(sampler, &trial, EG_SHAPE(k, m)));
    int b = add_transpose(&trial, add_powers(sampler, &trial, eg_batched(EG_SHAPE(n, k), 2)));
    trial_add(&trial, (struct step){CALL, 2, sampler->op, .arguments = {a, b}, .is_read = true});
    offer_graph(sampler, trial);
}

static int add_binary(struct trial *trial, const char *op, int a, int b)
{
    return trial_add(trial, (struct step){CALL, 2, op_named(op), .arguments = {a, b}});
}

/* Offers a gated layer with a bias and a residual, all of which a backend may join in one command.
 */
static void offer_gated_layer(struct sampler *sampler, int64_t m, int64_t k, int64_t n)
{
    struct trial trial = {.criterion = NEAR_REFERENCE};
    const int x = add_powers(sampler, &trial, EG_SHAPE(m, k));
    int sides[2];
    for (int i = 0; i < 2; i++) {
        const int weights = add_transpose(&trial, add_powers(sampler, &trial, EG_SHAPE(n, k)));
        const int addend = add_powers(sampler, &trial, i ? EG_SHAPE(m, n) : EG_SHAPE(n));
        sides[i] = add_binary(&trial, "add", add_binary(&trial, "matmul", x, weights), addend);
    }
    const int gate =
        trial_add(&trial, (struct step){CALL, 1, op_named("relu"), .arguments = {sides[0]}});
    trial_add(&trial, (struct step){CALL, 2, op_named("mul"), .arguments = {gate, sides[1]},
                                    .is_read = true});
    offer_graph(sampler, trial);
}

void sample_products(struct sampler *sampler)
{
    for (size_t i = 0; i < COUNT(products); i++) {
        int64_t m = products[i].m, k = products[i].k, n = products[i].n;
        const eg_shape shapes[] = {
            eg_batched(EG_SHAPE(m, k), products[i].batches[0]),
            eg_batched(n > 1 ? EG_SHAPE(k, n) : EG_SHAPE(k), products[i].batches[1])};
        struct draw draw = fixed_call(sampler->op, 2, shapes, &sampler->random);
        offer(sampler, &draw, ORDINARY, 0);
        if (i % 4 == 0)
            offer_both_transposed(sampler, m, k, n);
    }
    offer_gated_layer(sampler, 1, 260, 37);
    offer_gated_layer(sampler, 3, 16, 16);
    offer_gated_layer(sampler, 9, 20, 17);
}

void sample_transposes(struct sampler *sampler)
{
    static const eg_shape shapes[] = {{2, 1, {17, 33}}, {2, 2, {65, 127}}, {2, 1, {521, 263}}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        struct draw draw = fixed_call(sampler->op, 1, &shapes[i], &sampler->random);
        draw.with.axes = EG_AXES(1, 0);
        offer(sampler, &draw, ORDINARY, 0);
    }
}

/* Each index takes a run of neighbours. Where indices outnumber rows, the gradient adds up. */
void sample_gathers(struct sampler *sampler)
{
    static const struct {
        int64_t outer, rows, run, indices;
    } gathers[] = {{1, 5, 1, 33},   {3, 40, 1, 7},  {2, 3, 7, 9},       {1, 4, 8, 6},
                   {2, 9, 9, 5},    {1, 3, 511, 5}, {2, 2, 512, 3},     {1, 4, 513, 9},
                   {1, 2, 3, 1025}, {517, 5, 1, 4}, {1, 300, 130, 1100}};
    for (size_t i = 0; i < COUNT(gathers); i++) {
        eg_shape shape = EG_SHAPE(gathers[i].outer, gathers[i].rows, gathers[i].run);
        struct draw draw = fixed_call(sampler->op, 1, &shape, &sampler->random);
        draw.with.axis = 1;
        draw_indices(&draw, EG_SHAPE(gathers[i].indices), gathers[i].rows);
        offer(sampler, &draw, ORDINARY, 0);
        free(draw.with.indices.data);
    }
}

/* Sorts along the middle axis: a full sort, and then with ties a full one, and partial ones. */
void sample_sorts(struct sampler *sampler)
{
    static const eg_shape shapes[] = {
        {3, 1, {1, 2, 1}},   {3, 1, {3, 17, 1}},  {3, 2, {1, 33, 5}},   {3, 1, {1, 511, 1}},
        {3, 1, {2, 512, 1}}, {3, 1, {1, 513, 3}}, {3, 1, {1, 1025, 1}}, {3, 1, {9, 4099, 1}}};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        struct draw draw = fixed_call(sampler->op, 1, &shapes[i], &sampler->random);
        int64_t length = shapes[i].sizes[1];
        draw.with.axis = 1;
        draw.with.n = length;
        offer(sampler, &draw, ORDINARY, 0);
        offer(sampler, &draw, TIES, length / 4);
        draw.with.n = 2;
        offer(sampler, &draw, i % 2 ? TIES : ZEROS, length);
        draw.with.n = length / 8 + 1;
        offer(sampler, &draw, i % 2 ? ORDINARY : TIES, length / 4);
    }
}

/* A window's row is a run of its width times the channels. */
void sample_images(struct sampler *sampler)
{
    static const eg_shape shapes[] = {{3, 1, {5, 6, 7}},
                                      {3, 2, {6, 5, 8}},
                                      {3, 1, {7, 7, 9}},
                                      {3, 1, {4, 4, 173}},
                                      {3, 3, {33, 35, 5}}};
    for (size_t i = 0; i < COUNT(shapes); i++)
        offer_drawn(sampler, shapes[i]);
}

/* Rows of whole vectors, and rows that end in a tail or take several blocks. */
void sample_long_rows(struct sampler *sampler)
{
    static const eg_shape shapes[] = {{1, 3, {64}}, {1, 2, {1031}}, {1, 1, {4099}}};
    for (size_t i = 0; i < COUNT(shapes); i++)
        offer_drawn(sampler, shapes[i]);
}
