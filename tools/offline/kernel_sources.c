/* Writes the source of every GPU-shaped kernel of one backend into a folder, a file for each.
 *
 * The kernels come from the command table, so a new kind needs no line here. A kind whose keys use
 * `variant` needs one in count_variants. */
#include "gpu/any_op.h"
#include "gpu/attention.h"
#include "gpu/matvec.h"
#include "gpu/move_launch.h"
#include "gpu/product_kernels.h"
#include "gpu/program.h"

#ifdef FOR_CUDA
#include "cuda/compiler.h"
static const struct kernel_shape *const shape = &cuda_kernel_shape;
#else
#include "opencl/shapes.h"
static const struct kernel_shape *const shape = &gpu_shape;
#endif

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int count_variants(enum command_kind kind)
{
    if (kind == COMMAND_MATVEC)
        return MATVEC_KERNEL_COUNT;
    if (has_grid(shape, kind))
        return COUNTING_VARIANTS;
    if (kind == COMMAND_ATTEND)
        return ATTENTION_KERNEL_COUNT;
    return kind == COMMAND_PRODUCT ? PRODUCT_KERNEL_COUNT : 1;
}

/* A program's first line defines BUILD_name, and a kernel that exists asks for that. */
static bool exists(const struct program *program)
{
    char guard[sizeof program->kernel + 16];
    (void)snprintf(guard, sizeof guard, "#ifdef BUILD_%s\n", program->kernel);
    return strstr(program->source, guard) != NULL;
}

/* The file is named for the kernel, and then for `detail` if there is one. */
static void write_kernel(const struct kernel_key *key, const char *detail)
{
    struct program program = generate_program(shape, key);
    char name[128];
    (void)snprintf(name, sizeof name, "%s%s%s", program.kernel, *detail ? "." : "", detail);
    if (!program.source || key->kind == COMMAND_MAP || exists(&program)) {
        FILE *file = program.source ? fopen(name, "w") : NULL;
        if (!file || (fputs(program.source, file) < 0) | fclose(file)) {
            perror(name);
            exit(1);
        }
    }
    free(program.source);
}

static void write_kind(enum command_kind kind)
{
    const int variants = count_variants(kind);
    for (int variant = 0; variant < variants; variant++) {
        char detail[16] = "";
        if (kind == COMMAND_PRODUCT && variant == PRODUCT_CORES)
            continue;
        if (variants > 1)
            (void)snprintf(detail, sizeof detail, "%d", variant);
        struct kernel_key key = {.kind = (uint8_t)kind, .variant = (uint8_t)variant};
        write_kernel(&key, detail);
        key.of_rows = key.is_cooperative = true;
        write_kernel(&key, detail);
    }
}

static void write_map(const char *name, struct chain chain)
{
    write_kernel(&(struct kernel_key){.kind = COMMAND_MAP, .chain = chain}, name);
}

static struct chain primitive(enum map_op op, uint8_t strided, uint8_t wide)
{
    const uint8_t inputs = (uint8_t)map_op_operands(op);
    return (struct chain){inputs, 0, 1, strided, wide, {{(uint8_t)op, {0, inputs - 1}, STORED}}};
}

/* As many inputs and steps as a chain may have, with every third result stored. */
static struct chain longest_chain(uint8_t strided)
{
    const enum map_op ops[] = {MAP_MUL, MAP_ADD, MAP_SUB, MAP_DIV};
    struct chain chain = {MAP_INPUTS, 0, MAP_STEPS, .strided = strided};
    for (int i = 0; i < MAP_STEPS; i++)
        chain.steps[i] = (struct map_step){
            (uint8_t)ops[i % 4],
            {(uint8_t)(i ? FIRST_RESULT + i - 1 : 0), (uint8_t)((i + 1) % MAP_INPUTS)},
            i % 3 == 2 ? STORED : 0};
    return chain;
}

/* Chains are without number, so these stand for them. */
static void write_chains(void)
{
    enum { R = FIRST_RESULT, C = FIRST_CONSTANT };
    write_map("any_op", any_op_chain);
    write_map("strided_copy", primitive(MAP_COPY, 1, 0));
    write_map("wide_copy", primitive(MAP_COPY, 1, 1));
    write_map("strided_div", primitive(MAP_DIV, 3, 1));
    write_map("bias_gelu",
              (struct chain){2, 0, 2, .strided = 2,
                             .steps = {{MAP_ADD, {0, 1}, STORED}, {MAP_GELU, {R, R}, STORED}}});
    write_map("summed_exp", (struct chain){2, 1, 3, .strided = 2,
                                           .steps = {{MAP_SUB, {0, 1}, 0},
                                                     {MAP_MUL, {R, C}, 0},
                                                     {MAP_EXP, {R + 1, R + 1}, STORED | SUMMED}}});
    write_map("gates", (struct chain){4, 0, 7,
                                      .steps = {{MAP_SIGMOID, {0, 0}, STORED},
                                                {MAP_TANH, {1, 1}, STORED},
                                                {MAP_SIGMOID, {2, 2}, STORED},
                                                {MAP_MUL, {R, R + 1}, 0},
                                                {MAP_MUL, {R + 2, 3}, 0},
                                                {MAP_ADD, {R + 3, R + 4}, STORED},
                                                {MAP_TANH, {R + 5, R + 5}, STORED}}});
    write_map("longest", longest_chain(0));
    write_map("longest_strided", longest_chain(0x55));
}

int main(int argc, char **argv)
{
    if (argc != 2 || chdir(argv[1]) != 0) {
        (void)fprintf(stderr, "usage: %s FOLDER, which must exist\n", argv[0]);
        return 2;
    }
    for (enum command_kind kind = 0; kind < COMMAND_KIND_COUNT; kind++)
        if (kind != COMMAND_MAP)
            write_kind(kind);
    for (enum map_op op = 0; op < MAP_OP_COUNT; op++)
        write_map(map_op_name(op), primitive(op, 0, 0));
    write_chains();
    return 0;
}
