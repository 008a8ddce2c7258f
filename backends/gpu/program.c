/* A program is a few definitions, then the embedded source. */
#include "program.h"

#include "any_op.h"
#include "attention.h"
#include "loops/partition.h"
#include "matvec.h"
#include "move_launch.h"
#include "product_kernels.h"
#include "prune.h"

#include <stdio.h>
#include <stdlib.h>

static void write_value(FILE *text, int value)
{
    if (value < FIRST_CONSTANT)
        (void)fprintf(text, "input%d", value);
    else if (value < FIRST_RESULT)
        (void)fprintf(text, "v_splat(layout.constants[%d])", value - FIRST_CONSTANT);
    else
        (void)fprintf(text, "result%d", value - FIRST_RESULT);
}

static void write_steps(FILE *text, const struct chain *chain)
{
    (void)fputs("#define CHAIN", text);
    for (int i = 0; i < chain->step_count; i++) {
        const struct map_step *step = &chain->steps[i];
        (void)fprintf(text, " \\\n    const vfloat result%d = math_%s(", i, map_op_name(step->op));
        for (int which = 0; which < map_op_operands(step->op); which++) {
            (void)fputs(which ? ", " : "", text);
            write_value(text, step->operands[which]);
        }
        (void)fputs(");", text);
    }
    (void)fputc('\n', text);
}

static void write_any_op(FILE *text)
{
    (void)fputs("#define CHAIN", text);
    for (int which = 0; which < MAX_OPERANDS; which++)
        (void)fprintf(text,
                      " \\\n    const vfloat operand%d = layout.constants[%d] == %d.0f ? "
                      "v_splat(layout.constants[%d]) : input%d;",
                      which, ANY_OP_CONSTANT_OPERAND, which + 1, ANY_OP_CONSTANT, which);
    (void)fprintf(text, " \\\n    vfloat result0 = operand0; switch ((int)layout.constants[%d]) {",
                  ANY_OP_CHOICE);
    for (enum map_op op = 0; op < MAP_OP_COUNT; op++)
        if (is_shared_op(op))
            (void)fprintf(text, " \\\n    case %d: result0 = math_%s(operand0%s); break;", (int)op,
                          map_op_name(op), map_op_operands(op) == 2 ? ", operand1" : "");
    (void)fputs(" }\n", text);
}

static void write_list(FILE *text, const char *name, unsigned members)
{
    (void)fprintf(text, "#define EACH_%s(X)", name);
    for (int i = 0; members >> i; i++)
        if (members >> i & 1)
            (void)fprintf(text, " X(%d)", i);
    (void)fputc('\n', text);
}

static unsigned steps_with(const struct chain *chain, unsigned flags)
{
    unsigned steps = 0;
    for (int i = 0; i < chain->step_count; i++)
        steps |= chain->steps[i].flags & flags ? 1U << i : 0;
    return steps;
}

static void write_chain(FILE *text, const struct chain *chain)
{
    if (chain->steps[0].op == ANY_OP)
        write_any_op(text);
    else
        write_steps(text, chain);
    write_list(text, "INPUT", (1U << chain->input_count) - 1);
    write_list(text, "DENSE", ((1U << chain->input_count) - 1) & ~(unsigned)chain->strided);
    write_list(text, "STRIDED", chain->strided);
    write_list(text, "WIDE", chain->wide);
    write_list(text, "NARROW", chain->strided & ~(unsigned)chain->wide);
    write_list(text, "STORED", steps_with(chain, STORED));
    write_list(text, "SUMMED", steps_with(chain, SUMMED));
}

static bool is_joined(enum command_kind kind)
{
    return kind == COMMAND_MATVEC || kind == COMMAND_INTEGER_PRODUCT || kind == COMMAND_APPEND;
}

static const char *joined_ending(const struct kernel_shape *shape, const struct kernel_key *key)
{
    static const char *const of_matvec[MATVEC_KERNEL_COUNT] = {"_transposed", "_plain",
                                                               "_integers"};
    if (key->kind == COMMAND_MATVEC)
        return of_matvec[key->variant];
    return key->kind == COMMAND_INTEGER_PRODUCT && !shape->cores ? "_tiles" : "_tasks";
}

static const char *name_ending(const struct kernel_shape *shape, const struct kernel_key *key)
{
    if (is_joined(key->kind))
        return joined_ending(shape, key);
    if (is_attention(key->kind) && !shape->cores)
        return key->variant == ATTENTION_BY_ROWS ? "_by_rows" : "_by_tiles";
    if (key->kind == COMMAND_TOP && !shape->cores)
        return "_cooperative";
    return key->kind == COMMAND_MAP ? "" : key->is_cooperative ? "_cooperative" : "_tasks";
}

static struct program assemble(const struct kernel_shape *shape, const struct kernel_key *key)
{
    if (key->kind == COMMAND_PRODUCT)
        return generate_product(key->variant, shape->group_size);
    const bool is_map = key->kind == COMMAND_MAP, uses_math = has_trait(key->kind, USES_MATH);
    const char *attention = !is_attention(key->kind) ? ""
                            : shape->cores           ? attention_source
                                                     : attention_groups_source;
    struct program program = {0};
    (void)snprintf(program.kernel, sizeof program.kernel, "%s%s", command_types[key->kind].name,
                   name_ending(shape, key));
    size_t length;
    FILE *text = open_memstream(&program.source, &length);
    if (!text)
        return program;

    /* Maps have one lane where FMA is in software, and any other kernel with math must follow. */
    int lanes =
        is_map || (uses_math && shape->map_lanes == 1) ? shape->map_lanes : shape->line_lanes;
    (void)fprintf(text,
                  "#define BUILD_%s\n#define LANES %d\n#define TILE %d\n#define LEVELS %d\n"
                  "#define GROUP_SIZE %d\n#define MAP_ELEMENTS %d\n#define THREAD_ELEMENTS %d\n",
                  program.kernel, lanes, shape->cores ? CORE_TILE : lanes,
                  shape->cores ? CORE_LEVELS : GPU_LEVELS, group_size_of(shape, key),
                  map_elements(shape, &key->chain), shape->thread_elements);
    if (shape->cores)
        (void)fputs("#define ON_CORES\n", text);
    if (has_grid(shape, key->kind))
        (void)fprintf(text, "#define COUNTING %d\n", key->variant == COUNTS_IN_64_BITS ? 64 : 32);
    if (is_attention(key->kind))
        (void)fprintf(text, "#define RESIDENT_GROUPS %d\n",
                      key->variant == ATTENTION_BY_ROWS ? 1 : 2);
    if (is_map)
        write_chain(text, &key->chain);
    else
        (void)fprintf(text, "#define OF_ROWS %d\n", key->of_rows);
    if (has_trait(key->kind, IS_OF_UPDATE))
        (void)fprintf(text, "%s%s%s", common_source, math_source, update_source);
    else if (key->kind == COMMAND_CONVOLVE)
        (void)fprintf(text, "%s%s%s", common_source, math_source, convolution_source);
    else if (key->kind == COMMAND_QUANTIZE || key->kind == COMMAND_BYTE_PRODUCT)
        (void)fprintf(text, "%s%s%s", common_source, math_source, affine_source);
    else if (is_joined(key->kind))
        (void)fprintf(text, "%s%s%s%s", common_source, math_source, math_loops_source,
                      joined_source);
    else
        (void)fprintf(text, "%s%s%s%s%s", common_source, uses_math ? math_source : "",
                      uses_math && !is_map ? math_loops_source : "", attention,
                      is_map ? map_source : lines_source);
    if (ferror(text) | fclose(text)) {
        free(program.source);
        program.source = NULL;
    }
    return program;
}

struct program generate_program(const struct kernel_shape *shape, const struct kernel_key *key)
{
    struct program program = assemble(shape, key);
    if (program.source)
        prune_source(program.source, program.kernel);
    return program;
}
