/* Products that reach each kernel of the OpenCL and CUDA backends and each way of launching it,
 * against the CPU's bits. The sizes suit a device of up to four compute units. GROUP_SIDE scales
 * them for groups that are smaller than 16 by 16. */
#include "device/device.h"
#include "support.h"

struct sizes {
    size_t count, rows, depth, columns;
};

enum form { PLAIN, A_TRANSPOSED, B_TRANSPOSED, FORMS };

static size_t side(void)
{
    const char *text = getenv("GROUP_SIDE");
    return text ? strtoul(text, NULL, 10) : 16;
}

static eg_expr matrices(eg_graph *on, size_t count, size_t rows, size_t columns, const float *data)
{
    eg_shape shape = EG_SHAPE(count, rows, columns);
    return eg_input(on, shape, data ? data : new_floats(eg_shape_count(shape)));
}

/* A gradient is a product of these sizes with one factor transposed. */
static eg_expr product(eg_graph *on, struct sizes n, enum form form, const float *a, const float *b)
{
    eg_expr left = form == A_TRANSPOSED ? matrices(on, n.count, n.depth, n.rows, a)
                                        : matrices(on, n.count, n.rows, n.depth, a);
    eg_expr right = form == B_TRANSPOSED ? matrices(on, n.count, n.columns, n.depth, b)
                                         : matrices(on, n.count, n.depth, n.columns, b);
    if (form == PLAIN)
        return eg_matmul(left, right);
    eg_expr x = matrices(on, n.count, n.rows, n.columns, NULL);
    return form == A_TRANSPOSED ? eg_vjp(eg_matmul(left, x), x, right)
                                : eg_vjp(eg_matmul(x, right), x, left);
}

static void check_forms(struct sizes n, const float *a, const float *b)
{
    eg_graph *cpu = graph_on("cpu", NULL, NULL);
    for (enum form form = PLAIN; form < FORMS; form++) {
        bool agrees =
            has_value(product(graph, n, form, a, b), value_of(product(cpu, n, form, a, b)),
                      n.count * n.rows * n.columns);
        if (!agrees)
            printf("    %zu of %zu x %zu x %zu, form %d\n", n.count, n.rows, n.depth, n.columns,
                   form);
        CHECK(agrees);
    }
}

static void check(struct sizes n)
{
    float *a = random_floats(n.count * n.rows * n.depth, -1, 1);
    check_forms(n, a, random_floats(n.count * n.depth * n.columns, -1, 1));
}

static void thin_tiles(void)
{
    check((struct sizes){1, 1, 37, 4 * side() + 3});
    check((struct sizes){1, 1, 260, 35});
    check((struct sizes){2, 4 * side() + 1, 33, 3});
    check((struct sizes){side(), 2, 261, 4});
}

static void medium_tiles(void)
{
    check((struct sizes){1, 4 * side() - 1, 19, 4 * side() + 4});
    check((struct sizes){1, 2 * side() + 1, 259, 17});
}

static void large_tiles(void)
{
    check((struct sizes){2, 8 * side() + 5, 11, 8 * side() + 4});
    check((struct sizes){4, 4 * side() + 1, 3, 4 * side() + 3});
}

/* Multiples of 4 take the loop without tests, up to the last panels, and in tiles cut short too. */
static void aligned_factors(void)
{
    check((struct sizes){1, 8, 4 * 32 + 4, 4 * side() + 4});
    check((struct sizes){1, 4 * side(), 256 + 16, 4 * side() + 4});
    for (size_t depth = 44; depth <= 52; depth += 4)
        check((struct sizes){2, 8 * side() + 4, depth, 8 * side() + 8});
    check((struct sizes){4, 8 * side() + 4, 256 + 52, 4 * side() + 4});
}

static void a_deep_product_adds_its_blocks_in_order(void)
{
    check((struct sizes){1, 2, 10 * 256 + 7, 3});
}

/* Every chain ends at -0, which a padding of +0 or a total that starts at +0 would lose. */
static void negative_zero_survives(void)
{
    const struct sizes all[] = {{1, 1, 3, 1},
                                {1, 2, 259, 2},
                                {1, 2 * side() + 1, 3, 16},
                                {4, 4 * side() + 1, 3, 4 * side() + 1}};
    for (size_t i = 0; i < COUNT(all); i++) {
        struct sizes n = all[i];
        float *a = random_floats(n.count * n.rows * n.depth, 1e-30F, 2e-30F);
        float *b = random_floats(n.count * n.depth * n.columns, -2e-30F, -1e-30F);
        CHECK(signbit(*value_of(product(graph, n, PLAIN, a, b))));
        check_forms(n, a, b);
    }
}

static void an_infinity_or_a_nan_stays_in_its_line(void)
{
    struct sizes n = {2, 5, 35, 7};
    float *a = random_floats(n.count * n.rows * n.depth, 1, 2);
    float *b = random_floats(n.count * n.depth * n.columns, 1, 2);
    a[n.depth] = a[n.rows * n.depth - 1] = INFINITY;
    b[n.depth * n.columns] = NAN;
    check_forms(n, a, b);
}

static eg_expr finished(eg_graph *on, struct sizes n, eg_shape shape, const float *data)
{
    const eg_expr sums = eg_matmul(eg_input(on, EG_SHAPE(n.rows, n.depth), data),
                                   eg_input(on, EG_SHAPE(n.depth, n.columns), data + 1));
    const eg_expr biased = eg_add(sums, eg_input(on, shape, data + 2));
    /* Where FMA is in software, no other activation joins a product. */
    return device->traits.never_fuses ? eg_relu(biased) : eg_silu(biased, 1);
}

/* The epilogue joins the product, with an operand for each column, row and element. */
static void check_epilogues(struct sizes n)
{
    eg_graph *cpu = graph_on("cpu", NULL, NULL);
    const float *data = random_floats((n.rows + n.columns) * (n.depth + n.columns), -1, 1);
    const eg_shape shapes[] = {EG_SHAPE(n.columns), EG_SHAPE(n.rows, 1),
                               EG_SHAPE(n.rows, n.columns)};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        const eg_expr result = finished(graph, n, shapes[i], data);
        const uint64_t before = eg_device_counter(device, EG_COMMANDS);
        CHECK(has_value(result, value_of(finished(cpu, n, shapes[i], data)), n.rows * n.columns));
        CHECK(eg_device_counter(device, EG_COMMANDS) == before + 1);
    }
}

/* A medium tile, large ones, a transposed result, and one that is split too. */
static void each_kernel_finishes_its_sums_once(void)
{
    check_epilogues((struct sizes){1, 4 * side() - 1, 9, 4 * side() + 5});
    check_epilogues((struct sizes){1, 8 * side() + 5, 9, 8 * side() + 6});
    check_epilogues((struct sizes){1, 4 * side() + 3, 9, 5});
    check_epilogues((struct sizes){1, 7, 2 * 256 + 7, 5});
    if (!getenv("GROUP_SIDE"))
        check_epilogues((struct sizes){1, 65, 33 * 256 + 1, 65}); /* in several passes */
}

/* Too much for a simulator. */
static void long_products_take_several_passes(void)
{
    if (getenv("GROUP_SIDE"))
        return;
    check((struct sizes){1, 65, 33 * 256 + 1, 65});
    check((struct sizes){16, 1, 70000, 1});
    check((struct sizes){4, 130, 300, 132});
}

enum narrow_form { TERMS_IN_ROWS, COLUMNS_IN_ROWS, OF_INTEGERS, NARROW_FORMS };

static eg_expr narrow_product(eg_graph *on, enum narrow_form form, int64_t depth, const float *data)
{
    const eg_expr x = eg_input(on, EG_SHAPE(4, depth), data);
    const eg_shape shape = form == TERMS_IN_ROWS ? EG_SHAPE(depth, 32) : EG_SHAPE(2, depth);
    const eg_expr weights = eg_convert(eg_input(on, shape, data), EG_Q8);
    return form == OF_INTEGERS     ? eg_integer_product(x, weights)
           : form == TERMS_IN_ROWS ? eg_matmul(x, weights)
                                   : eg_matmul(x, eg_transpose(weights, EG_AXES(1, 0)));
}

/* One work-item takes all of the depth, and llvmpipe silently ends long loops. */
static void deep_narrow_products_are_right_or_refused(void)
{
    if (getenv("GROUP_SIDE"))
        return;
    eg_graph *cpu = graph_on("cpu", NULL, NULL);
    const float *data = random_floats((size_t)32 << 16, -1, 1);
    for (enum narrow_form form = TERMS_IN_ROWS; form < NARROW_FORMS; form++) {
        const int64_t limit = form == OF_INTEGERS ? 1 << 17 : 1 << 15;
        for (int64_t depth = limit; depth <= 2 * limit; depth += limit) {
            const eg_expr want = narrow_product(cpu, form, depth, data);
            const size_t count = eg_count_of(want);
            float *got = new_floats(count);
            const eg_status status = eg_read(narrow_product(graph, form, depth, data), got, count);
            if (status == EG_OK || depth == limit)
                CHECK(is_ok(status) && has_value(want, got, count));
            else
                CHECK_FAILS(status, EG_DEVICE_FAILED, "this device ends long loops");
        }
    }
}

const struct test tests[] = {
    TEST(thin_tiles),
    TEST(medium_tiles),
    TEST(large_tiles),
    TEST(aligned_factors),
    TEST(a_deep_product_adds_its_blocks_in_order),
    TEST(negative_zero_survives),
    TEST(an_infinity_or_a_nan_stays_in_its_line),
    TEST(each_kernel_finishes_its_sums_once),
    TEST(long_products_take_several_passes),
    TEST(deep_narrow_products_are_right_or_refused),
    {0},
};
