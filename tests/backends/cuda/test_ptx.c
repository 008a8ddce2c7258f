/* Compiles every kernel with the real NVRTC, and reads the PTX for arithmetic that would change
 * the bits. ptxas may fuse only instructions that name no rounding mode. */
#include "support.h"

#include "cuda/compiler.h"
#include "gpu/any_op.h"
#include "gpu/attention.h"
#include "gpu/matvec.h"
#include "gpu/product_kernels.h"
#include "gpu/program.h"

#include <regex.h>

#define FLOAT_FAULTS                                                                  \
    "\\.ftz|\\.approx|div\\.full|\\.f64|\\.f16|mad(\\.r[a-z])?\\.f32|fma\\.rn\\.f32|" \
    "(add|sub|mul)(\\.sat)?\\.f32"

/* Our own FMAs get another rounding mode, so that any `fma.rn` is a contraction. */
static const char marked_fma[] = "#define __fmaf_rn __fmaf_rz\n";

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;
    CHECK(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) == 0);
    bool found = regexec(&compiled, text, 0, NULL, 0) == 0;
    regfree(&compiled);
    return found;
}

static struct kernel_key primitive(enum map_op op, uint8_t strided)
{
    uint8_t inputs = (uint8_t)map_op_operands(op);
    return (struct kernel_key){
        .chain = {inputs, 0, 1, strided, strided & 1, {{(uint8_t)op, {0, inputs - 1}, STORED}}}};
}

static struct kernel_key lines(int kind, bool is_cooperative)
{
    return (struct kernel_key){
        .kind = (uint8_t)kind, .of_rows = is_cooperative, .is_cooperative = is_cooperative};
}

static struct kernel_key product(enum product_kernel which)
{
    return (struct kernel_key){.kind = COMMAND_PRODUCT, .variant = (uint8_t)which};
}

/* Products next to sums, which a compiler would love to contract. */
static const struct kernel_key affine = {
    .chain = {3,
              1,
              4,
              1 << 2,
              0,
              {{MAP_MUL, {0, 1}, 0},
               {MAP_ADD, {FIRST_RESULT, 2}, STORED},
               {MAP_TANH, {FIRST_RESULT + 1, FIRST_RESULT + 1}, 0},
               {MAP_MUL, {FIRST_RESULT + 2, FIRST_CONSTANT}, SUMMED}}}};

static bool ptx_matches(struct kernel_key kernel, int target, const char *prefix,
                        const char *override, const char *pattern)
{
    struct message why;
    struct compiled compiled = {0};
    struct program program = generate_program(&cuda_kernel_shape, &kernel);
    char *source = NULL;
    bool compiles = asprintf(&source, "%s%s", prefix, program.source) > 0 &&
                    compiler_start(INT_MAX, &why) == EG_OK &&
                    compiler_compile(source, target, override, &compiled, &why) == EG_OK;
    CHECK_TEXT(compiles ? "" : why.text, "");
    CHECK(compiles && memcmp(compiled.cubin, "\177ELF", 4) == 0 &&
          strstr(compiled.ptx, program.kernel));
    bool found = compiles && matches(compiled.ptx, pattern);
    free(compiled.cubin);
    free(compiled.ptx);
    free(program.source);
    free(source);
    return found;
}

/* First as it is shipped, and again with its FMAs marked if it has any. */
static void check_kernel(struct kernel_key kernel, int target)
{
    bool is_faulty = ptx_matches(kernel, target, "", NULL, FLOAT_FAULTS) &&
                     ptx_matches(kernel, target, marked_fma, NULL, FLOAT_FAULTS);
    if (is_faulty)
        printf("\n    kind %d, %s, for sm_%d", kernel.kind,
               kernel.chain.steps[0].op == ANY_OP ? "any op"
                                                  : map_op_name(kernel.chain.steps[0].op),
               target);
    CHECK(!is_faulty);
}

static void check_every_kernel(int target)
{
    for (enum map_op op = 0; op < MAP_OP_COUNT; op++)
        check_kernel(primitive(op, 0), target);
    check_kernel(primitive(MAP_DIV, 3), target);
    check_kernel(affine, target);
    check_kernel((struct kernel_key){.chain = any_op_chain}, target);
    check_kernel(product(PRODUCT_THIN), target);
    check_kernel(product(PRODUCT_BLOCKS), target);
    for (int variant = MATVEC_PLAIN; variant < MATVEC_KERNEL_COUNT; variant++)
        check_kernel((struct kernel_key){.kind = COMMAND_MATVEC, .variant = (uint8_t)variant},
                     target);
    check_kernel((struct kernel_key){.kind = COMMAND_ATTEND, .variant = ATTENTION_BY_ROWS}, target);
    for (int kind = 0; kind < COMMAND_KIND_COUNT; kind++) {
        if (kind != COMMAND_MAP && kind != COMMAND_PRODUCT && kind != COMMAND_STORED_PRODUCT)
            check_kernel(lines(kind, false), target);
        if (has_trait((enum command_kind)kind, CUTS_LINES))
            check_kernel(lines(kind, true), target);
    }
}

static void every_kernel_is_exact_on_the_oldest_target(void)
{
    struct message why;
    int target = 0;
    CHECK(compiler_start(INT_MAX, &why) == EG_OK);
    for (int capability = OLDEST_TARGET; capability < 90 && !target; capability++)
        (void)compiler_choose_target(capability, &target, &why);
    printf("(sm_%d, %s) ", target, compiler_identity());
    check_every_kernel(target);
}

static void every_kernel_is_exact_on_sm_90(void)
{
    check_every_kernel(90);
}

static void each_kind_of_fault_is_noticed(void)
{
    const char *const overrides[] = {"--fmad=true", "--ftz=true"};
    for (size_t i = 0; i < COUNT(overrides); i++)
        CHECK(ptx_matches(primitive(MAP_ASINH, 0), 90, marked_fma, overrides[i], FLOAT_FAULTS));
    CHECK(ptx_matches(primitive(MAP_DIV, 0), 90, "#define __fdiv_rn __fdividef\n", NULL,
                      FLOAT_FAULTS));
    CHECK(ptx_matches(primitive(MAP_DIV, 0), 90, "#define __fdiv_rn(a, b) (a / b)\n",
                      "--prec-div=false", FLOAT_FAULTS));
    CHECK(ptx_matches(primitive(MAP_ASINH, 0), 90, "", NULL, FLOAT_FAULTS));
}

static void maps_and_rows_move_sixteen_bytes_and_shuffle(void)
{
    const struct kernel_key kernels[] = {primitive(MAP_ADD, 0), primitive(MAP_TANH, 0), affine,
                                         lines(COMMAND_SCAN, true), lines(COMMAND_ARGMAX, true)};
    for (size_t i = 0; i < COUNT(kernels); i++)
        CHECK(ptx_matches(kernels[i], 90, "", NULL, "ld\\.global(\\.nc)?\\.v4.*st\\.global\\.v4"));
    CHECK(ptx_matches(lines(COMMAND_SUM, true), 90, "", NULL,
                      "ld\\.global(\\.nc)?\\.v4.*shfl\\.sync"));
}

static void a_rows_loads_have_no_branch_between_them(void)
{
    const int kinds[] = {COMMAND_SUM, COMMAND_MAX, COMMAND_SCAN, COMMAND_ARGMAX};
    for (size_t i = 0; i < COUNT(kinds); i++)
        CHECK(
            ptx_matches(lines(kinds[i], true), 90, "", NULL, "(ld\\.global(\\.nc)?\\.v4[^$]*){4}"));
}

static void a_products_sums_stay_in_registers_and_its_panels_move_sixteen_bytes(void)
{
    for (enum product_kernel which = PRODUCT_MEDIUM; which <= PRODUCT_LARGE; which++)
        CHECK(!ptx_matches(product(which), 90, marked_fma, NULL,
                           FLOAT_FAULTS "|\\.local|ld\\.shared(\\.v2)?\\.[fbu]32"));
}

const struct test tests[] = {
    TEST(a_products_sums_stay_in_registers_and_its_panels_move_sixteen_bytes),
    TEST(every_kernel_is_exact_on_the_oldest_target),
    TEST(every_kernel_is_exact_on_sm_90),
    TEST(a_rows_loads_have_no_branch_between_them),
    TEST(each_kind_of_fault_is_noticed),
    TEST(maps_and_rows_move_sixteen_bytes_and_shuffle),
    {0},
};
