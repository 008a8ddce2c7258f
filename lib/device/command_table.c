/* A row for each kind of command. Backend modules compile this file too. */
#include "command_table.h"

#include "model_command_sizes.h"
#include "spatial_command_sizes.h"
#include "tensor_command_sizes.h"

#include <string.h>

#define LAYOUT(type) sizeof(struct type)

/* clang-format off */
const struct command_type command_types[COMMAND_KIND_COUNT] = {
    /*                   name, inputs, traits, layout, cost,
                         elements, outputs, tasks, rows */
    [COMMAND_MAP] =     {"map", 0, USES_MATH, LAYOUT(map_layout), 1,
                         map_elements, map_elements, map_tasks, map_rows},
    [COMMAND_SUM] =     {"sum", 1, CUTS_LINES, LAYOUT(line_layout), 1,
                         line_elements, partial_elements, block_tasks, reduction_rows},
    [COMMAND_MAX] =     {"max", 1, CUTS_LINES, LAYOUT(line_layout), 1,
                         line_elements, partial_elements, block_tasks, reduction_rows},
    [COMMAND_TREE] =    {"tree", 0, UPDATES_OUTPUT, LAYOUT(line_layout), 1,
                         line_elements, line_elements, tree_tasks, NULL},
    [COMMAND_SCAN] =    {"cumsum", 2, CUTS_LINES, LAYOUT(line_layout), 1,
                         line_elements, line_elements, block_tasks, NULL},
    [COMMAND_ARGMAX] =  {"argmax", 2, CUTS_LINES, LAYOUT(line_layout), 1,
                         line_elements, line_elements, block_tasks, NULL},
    [COMMAND_PRODUCT] = {"matmul", 2 + EPILOGUE_STAGES, 0,
                         LAYOUT(product_layout) + LAYOUT(product_aids) +
                             EPILOGUE_STAGES * LAYOUT(epilogue), 1,
                         product_elements, product_elements, NULL, NULL},
    [COMMAND_GATHER] =  {"gather", 2, COPIES_IN_TASKS, LAYOUT(move), 1,
                         part_elements, part_elements, move_tasks, NULL},
    [COMMAND_SCATTER] = {"scatter", 4, COPIES_IN_TASKS | UPDATES_OUTPUT, LAYOUT(move), 1,
                         part_elements, whole_elements, move_tasks, NULL},
    [COMMAND_STACK] =   {"stack", COMMAND_INPUTS, UPDATES_OUTPUT, LAYOUT(stack_layout), 1,
                         stack_elements, stack_outputs, stack_tasks, NULL},
    [COMMAND_JOIN] =    {"join", COMMAND_INPUTS, UPDATES_OUTPUT, LAYOUT(join_layout), 1,
                         join_elements, join_outputs, join_tasks, NULL},
    [COMMAND_MERGE] =   {"merge", 2, 0, LAYOUT(line_layout), 16,
                         line_elements, line_elements, merge_tasks, NULL},
    [COMMAND_TOP] =     {"top", 2, 0, LAYOUT(top_layout), 2,
                         top_elements, top_outputs, top_tasks, NULL},
    [COMMAND_LOCATE] =  {"locate", 1, 0, LAYOUT(line_layout), 1,
                         line_elements, count_lines, locate_tasks, NULL},
    [COMMAND_RANDOM] =  {"random", 0, 0, LAYOUT(random_layout), 4,
                         random_elements, random_elements, random_tasks, NULL},
    [COMMAND_UNFOLD] =  {"unfold", 1, 0, LAYOUT(window_layout), 1,
                         unfolded_elements, unfolded_elements, unfold_tasks, NULL},
    [COMMAND_FOLD] =    {"fold", 1, 0, LAYOUT(window_layout), 1,
                         unfolded_elements, folded_elements, fold_tasks, NULL},
    [COMMAND_POOL] =    {"pool", 2, 0, LAYOUT(pool_layout), 1,
                         pool_terms, pool_outputs, pool_tasks, NULL},
    [COMMAND_RESAMPLE] = {"resample", 3, 0, LAYOUT(resample_layout), 1,
                         resample_terms, resample_outputs, resample_tasks, NULL},
    [COMMAND_CONVOLVE] = {"convolve", CONVOLUTION_INPUTS, USES_MATH, LAYOUT(convolution_layout), 1,
                         convolution_terms, convolution_outputs, convolution_tasks, NULL},
    [COMMAND_LSTM] =    {"lstm", 4, USES_MATH, LAYOUT(lstm_layout), 8,
                         lstm_elements, lstm_elements, lstm_tasks, NULL},
    [COMMAND_INTEGER] = {"integer", INTEGER_INPUTS, WRITES_BYTES, LAYOUT(integer_layout), 4,
                         integer_elements, integer_outputs, integer_tasks, NULL},
    [COMMAND_NARROW] =  {"narrow", 1, USES_MATH | UPDATES_OUTPUT | WRITES_BYTES,
                         LAYOUT(conversion_layout), 4,
                         converted_elements, stored_words, narrow_tasks, NULL},
    [COMMAND_WIDEN] =   {"widen", 2, USES_MATH, LAYOUT(conversion_layout), 1,
                         converted_elements, converted_elements, conversion_tasks, NULL},
    [COMMAND_ROUND] =   {"round_blocks", 1, USES_MATH | WRITES_BYTES, LAYOUT(conversion_layout), 2,
                         converted_elements, rounded_words, round_tasks, NULL},
    [COMMAND_STORED_PRODUCT] =
                        {"stored_matmul", 3, USES_MATH, LAYOUT(stored_product_layout), 1,
                         stored_product_terms, stored_product_outputs, stored_product_tasks, NULL},
    [COMMAND_INTEGER_PRODUCT] =
                        {"integer_matmul", 3, USES_MATH, LAYOUT(stored_product_layout), 1,
                         stored_product_terms, stored_product_outputs, stored_product_tasks, NULL},
    [COMMAND_QUANTIZE] = {"quantize", 3, USES_MATH | WRITES_BYTES, LAYOUT(quantize_layout), 2,
                         quantized_elements, quantize_outputs, quantize_tasks, NULL},
    [COMMAND_BYTE_PRODUCT] =
                        {"byte_matmul", BYTES_INPUTS, USES_MATH, LAYOUT(byte_product_layout), 1,
                         byte_product_terms, byte_product_outputs, NULL, NULL},
    [COMMAND_MATVEC] =  {"matvec", MATVEC_INPUTS, USES_MATH, LAYOUT(matvec_layout), 1,
                         matvec_terms, matvec_outputs, NULL, NULL},
    [COMMAND_APPEND] =  {"append", APPEND_INPUTS, USES_MATH | UPDATES_OUTPUT, LAYOUT(append_layout), 1,
                         appended_elements, key_cache_words, append_tasks, NULL},
    [COMMAND_RMS_NORM] = {"rms_norm", 2, USES_MATH, LAYOUT(rms_layout), 2,
                         rms_elements, rms_elements, rms_tasks, NULL},
    [COMMAND_ROWS] =    {"rows", 3, USES_MATH, LAYOUT(row_layout), 8,
                         row_elements, row_outputs, row_tasks, NULL},
    [COMMAND_ROTARY] =  {"rotary", 2, USES_MATH, LAYOUT(rotary_layout), 1,
                         rotary_elements, rotary_elements, rotary_tasks, NULL},
    [COMMAND_ATTEND] =  {"attend", ATTENTION_INPUTS, USES_MATH, LAYOUT(attention_layout), 32,
                         attention_scores, attention_results, attention_tasks, NULL},
    [COMMAND_ATTEND_GRADIENTS] =
                        {"attend_gradients", ATTENTION_INPUTS, USES_MATH, LAYOUT(attention_layout),
                         64, attention_scores, attention_gradients, attention_tasks, NULL},
    [COMMAND_ENTRY_SUMS] =
                        {"entry_sums", ENTRY_INPUTS, IS_OF_UPDATE | USES_MATH | UPDATES_OUTPUT,
                         LAYOUT(entry_sums_layout), 1,
                         entry_elements, entry_outputs, entry_tasks, NULL},
    [COMMAND_SQUARES] = {"squares", 0, IS_OF_UPDATE | USES_MATH | LISTS_ARRAYS,
                         LAYOUT(squares_layout), 1,
                         squared_elements, squares_outputs, squares_tasks, NULL},
    [COMMAND_NORM] =    {"joint_norm", 2, IS_OF_UPDATE | USES_MATH | UPDATES_OUTPUT,
                         LAYOUT(norm_layout), 1, norm_elements, norm_outputs, one_task, NULL},
    [COMMAND_UPDATE] =  {"update", 0, IS_OF_UPDATE | USES_MATH | LISTS_ARRAYS,
                         LAYOUT(update_layout), 4,
                         updated_elements, update_outputs, update_tasks, NULL},
    [COMMAND_CHECK] =   {"check_indices", 3, 0, LAYOUT(check_layout), 1,
                         checked_indices, checked_indices, check_tasks, NULL},
    [COMMAND_VERDICT] = {"verdict", 1, UPDATES_OUTPUT, LAYOUT(verdict_layout), 1,
                         verdict_words, verdict_words, one_task, NULL},
};
/* clang-format on */

int64_t command_work(const struct command *command)
{
    const struct command_type *type = &command_types[command->kind];
    return type->elements(command) *
           (command->kind == COMMAND_MAP ? chain_cost(&command->map.chain) : type->cost);
}

static void copy_map(struct map *to, const struct map *from)
{
    to->chain = from->chain;
    to->layout = from->layout;
    memcpy(to->in, from->in, sizeof to->in);
    for (int input = 0; from->chain.strided >> input; input++)
        if (is_strided(&from->chain, input))
            to->strides[input] = from->strides[input];
    for (int step = 0; step < from->chain.step_count; step++)
        if (from->chain.steps[step].flags & STORED)
            to->out[step] = from->out[step];
    to->sums = from->sums;
    to->row_length = from->sums ? from->row_length : 0;
    to->block = from->sums ? from->block : 0;
}

void command_copy(struct command *to, const struct command *from)
{
    const struct command_type *type = &command_types[to->kind = from->kind];
    if (from->kind == COMMAND_MAP) {
        copy_map(&to->map, &from->map);
        return;
    }
    to->out = from->out;
    if (type->traits & LISTS_ARRAYS)
        to->arrays = from->arrays;
    for (int input = 0; input < type->inputs; input++) {
        to->in[input].memory = from->in[input].memory;
        to->in[input].offset = from->in[input].offset;
    }
    memcpy((char *)to + offsetof(struct command, layout),
           (const char *)from + offsetof(struct command, layout), type->layout_bytes);
}
