/* A row for each kind of command. Backend modules compile this file too. */
#include "command_table.h"

#include "base/integer.h"

#include <string.h>

/* Maps. */

static int64_t map_elements(const struct command *command)
{
    return command->map.layout.count;
}

static int64_t map_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->map.layout.count;
}

/* The elements that a strided input spans, if each position of its slowest dimension keeps to its
 * own equal part of them; or else 0. */
static int64_t span_in_rows(const struct strides *strides)
{
    const struct stride slowest = strides->dims[strides->rank - 1];
    int64_t highest = strides->offset;
    for (int64_t dim = 0; dim + 1 < strides->rank; dim++) {
        if (strides->dims[dim].step < 0)
            return 0;
        highest += (strides->dims[dim].size - 1) * strides->dims[dim].step;
    }
    return highest < slowest.step ? slowest.size * slowest.step : 0;
}

static int64_t map_rows(const struct command *command)
{
    const struct map *map = &command->map;
    int64_t rows = map->sums ? map->layout.count / map->row_length : map->layout.count;
    for (int input = 0; input < map->chain.input_count; input++) {
        const struct strides *strides = &map->strides[input];
        if (!is_strided(&map->chain, input))
            continue;
        /* A transposed input is read in bands of its own, which strips would cut up. */
        if (transposed_dim(strides) > 0)
            return 1;
        if (span_in_rows(strides) > 0)
            rows = gcd(rows, strides->dims[strides->rank - 1].size);
    }
    return rows;
}

static bool is_input_of(const struct map *map, const void *memory)
{
    for (int input = 0; input < map->chain.input_count; input++)
        if (map->in[input] == memory)
            return true;
    return false;
}

static int map_accesses(const struct map *map, struct access *accesses)
{
    const int64_t count = map->layout.count;
    struct access *next = accesses;
    for (int input = 0; input < map->chain.input_count; input++)
        *next++ = (struct access){map->in[input], .count = is_strided(&map->chain, input)
                                                               ? span_in_rows(&map->strides[input])
                                                               : count};
    for (int step = 0; step < map->chain.step_count; step++)
        if (map->chain.steps[step].flags & STORED)
            *next++ = (struct access){map->out[step], count, true,
                                      .is_updated = is_input_of(map, map->out[step])};
    if (map->sums)
        *next++ = (struct access){map->sums,
                                  count / map->row_length * divide_up(map->row_length, map->block),
                                  .is_written = true};
    return (int)(next - accesses);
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

/* Commands along an axis. */

static int64_t line_elements(const struct command *command)
{
    const struct axis_shape *lines = &command->line.lines;
    return lines->outer * lines->length * lines->inner;
}

static int64_t count_lines(const struct command *command)
{
    return command->line.lines.outer * command->line.lines.inner;
}

static int64_t blocks_in_line(const struct command *command)
{
    return divide_up(command->line.lines.length, command->line.block);
}

static int64_t partial_elements(const struct command *command)
{
    return count_lines(command) * blocks_in_line(command);
}

static int64_t block_tasks(const struct command *command, int tile)
{
    const struct axis_shape *lines = &command->line.lines;
    return lines->outer * blocks_in_line(command) * divide_up(lines->inner, tile);
}

/* Blocks of equal length are as independent as lines. */
static int64_t reduction_rows(const struct command *command)
{
    const struct line_layout *line = &command->line;
    return line->lines.outer *
           (line->lines.length % line->block == 0 ? blocks_in_line(command) : 1);
}

static int64_t tree_tasks(const struct command *command, int tile)
{
    (void)tile;
    return count_lines(command) *
           divide_up(command->line.lines.length, command->line.block * TREE_RADIX);
}

static int64_t merge_tasks(const struct command *command, int tile)
{
    return count_lines(command) * divide_up(command->line.lines.length, tile);
}

static int64_t locate_tasks(const struct command *command, int tile)
{
    return divide_up(line_elements(command), tile);
}

static int64_t top_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->top.lines.outer * command->top.lines.inner;
}

static int64_t top_elements(const struct command *command)
{
    return top_tasks(command, 1) * command->top.lines.length;
}

static int64_t top_outputs(const struct command *command)
{
    return top_tasks(command, 1) * command->top.k;
}

/* Products. */

static int64_t product_elements(const struct command *command)
{
    return command->product.count * command->product.rows * command->product.columns;
}

/* Moves. */

static int64_t part_elements(const struct command *command)
{
    return command->move.part_count;
}

static int64_t whole_elements(const struct command *command)
{
    return command->move.whole_count;
}

static int64_t move_tasks(const struct command *command, int tile)
{
    (void)tile;
    const struct move_layout *layout = &command->move.layout;
    int64_t tasks = divide_up(layout->sizes[0], layout->width) *
                    divide_up(layout->sizes[1], layout->height) * layout->shards;
    for (int dim = 2; dim < layout->parallel_rank; dim++)
        tasks *= layout->sizes[dim];
    return tasks;
}

static int64_t stack_elements(const struct command *command)
{
    return command->stack.rows * command->stack.length;
}

static int64_t stack_outputs(const struct command *command)
{
    return command->stack.count;
}

static int64_t stack_tasks(const struct command *command, int tile)
{
    return command->stack.rows * divide_up(command->stack.length, tile);
}

static int64_t join_elements(const struct command *command)
{
    return command->join.rows * command->join.width;
}

static int64_t join_outputs(const struct command *command)
{
    return command->join.rows * command->join.row_length;
}

static int64_t join_tasks(const struct command *command, int tile)
{
    return command->join.rows * divide_up(command->join.width, tile);
}

/* Random numbers. */

static int64_t random_elements(const struct command *command)
{
    return command->random.count;
}

static int64_t random_tasks(const struct command *command, int tile)
{
    return divide_up(count_random_blocks(command->random.count), tile);
}

/* Windows of images. */

static int64_t folded_elements(const struct command *command)
{
    return count_folded(&command->windows);
}

static int64_t unfolded_elements(const struct command *command)
{
    return count_unfolded(&command->windows);
}

static int64_t unfold_tasks(const struct command *command, int tile)
{
    const struct window_layout *layout = &command->windows;
    return layout->images * layout->rows.count * divide_up(layout->columns.count, tile);
}

static int64_t fold_tasks(const struct command *command, int tile)
{
    const struct window_layout *layout = &command->windows;
    return layout->images * layout->rows.size * divide_up(layout->columns.size, tile);
}

/* LSTM cells. */

static int64_t lstm_elements(const struct command *command)
{
    static const int blocks[] = {[LSTM_VALUE] = 1,
                                 [LSTM_TO_CELL] = 1,
                                 [LSTM_TO_SUMS] = LSTM_BLOCKS,
                                 [LSTM_STEP] = 2,
                                 [LSTM_STEP_GRADIENTS] = LSTM_BLOCKS + 1};
    return command->lstm.count * blocks[command->lstm.result];
}

static int64_t lstm_tasks(const struct command *command, int tile)
{
    return command->lstm.count / command->lstm.width * divide_up(command->lstm.width, tile);
}

/* Stored rows. */

static int64_t converted_elements(const struct command *command)
{
    return command->conversion.rows * command->conversion.format.length;
}

static int64_t stored_words(const struct command *command)
{
    return divide_up(command->conversion.total * command->conversion.format.bytes, sizeof(float));
}

static int64_t conversion_tasks(const struct command *command, int tile)
{
    return command->conversion.rows * divide_up(command->conversion.format.length, tile);
}

/* A task has whole blocks. */
static int64_t narrow_tasks(const struct command *command, int tile)
{
    return conversion_tasks(command, tile < Q_BLOCK ? Q_BLOCK : tile);
}

static int64_t rounded_words(const struct command *command)
{
    return conversion_tasks(command, Q_BLOCK) * ROUNDED_WORDS;
}

static int64_t round_tasks(const struct command *command, int tile)
{
    return divide_up(conversion_tasks(command, Q_BLOCK), tile > 1 ? ROUNDED_BLOCKS : 1);
}

static int64_t stored_product_outputs(const struct command *command)
{
    return command->stored.rows * command->stored.columns;
}

static int64_t stored_product_terms(const struct command *command)
{
    return stored_product_outputs(command) * command->stored.depth;
}

static int64_t stored_product_tasks(const struct command *command, int tile)
{
    (void)tile;
    return divide_up(command->stored.columns, STORED_COLUMNS);
}

static int64_t matvec_columns(const struct command *command)
{
    int64_t columns = 0;
    for (int part = 0; part < MATVEC_PARTS; part++)
        columns += command->matvec.columns[part];
    return columns;
}

static int64_t matvec_outputs(const struct command *command)
{
    return command->matvec.rows * matvec_columns(command) / (command->matvec.is_gated ? 2 : 1);
}

static int64_t matvec_terms(const struct command *command)
{
    return command->matvec.rows * matvec_columns(command) * command->matvec.depth;
}

/* Appends. */

static int64_t appended_elements(const struct command *command)
{
    const struct append_layout *layout = &command->append;
    return layout->keys.tokens * ((layout->query_heads + layout->keys.heads) * layout->keys.size +
                                  layout->keys.heads * layout->value_size);
}

static int64_t cache_words(const struct append_layout *layout, int64_t capacity, int64_t size)
{
    return divide_up(capacity * layout->keys.heads * size, layout->type == ROWS_OF_FLOAT32 ? 1 : 2);
}

static int64_t key_cache_words(const struct command *command)
{
    return cache_words(&command->append, command->append.key_capacity, command->append.keys.size);
}

/* A task is a head on a CPU core. On a GPU it is an element, and its partner if it is turned. */
static int64_t append_tasks(const struct command *command, int tile)
{
    const struct append_layout *layout = &command->append;
    const int64_t columns = layout->keys.size - layout->keys.pairs;
    return layout->keys.tokens * (layout->query_heads + 2 * layout->keys.heads) *
           (tile > 1                       ? 1
            : columns > layout->value_size ? columns
                                           : layout->value_size);
}

static int append_accesses(const struct command *command, struct access *accesses)
{
    const struct append_layout *layout = &command->append;
    struct access *next = accesses;
    for (int input = 0; input < APPEND_VALUE_CACHE; input++)
        if (command->in[input].memory)
            *next++ = (struct access){command->in[input].memory, .count = 0};
    if (layout->query_heads > 0)
        *next++ = (struct access){command->in[APPEND_TURNED_QUERIES].memory,
                                  layout->keys.tokens * layout->query_heads * layout->keys.size,
                                  .is_written = true};
    *next++ = (struct access){command->in[APPEND_VALUE_CACHE].memory,
                              cache_words(layout, layout->value_capacity, layout->value_size), true,
                              true, true};
    *next++ = (struct access){command->out, key_cache_words(command), true, true, true};
    return (int)(next - accesses);
}

/* Normalisation and rotation. */

static int64_t rms_elements(const struct command *command)
{
    return command->rms.rows * command->rms.length;
}

static int64_t rms_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->rms.rows;
}

static int64_t row_elements(const struct command *command)
{
    return command->row.rows * command->row.length;
}

static int64_t row_outputs(const struct command *command)
{
    const struct row_layout *layout = &command->row;
    return layout->rows * (layout->statistics ? layout->statistics : layout->length);
}

static int64_t row_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->row.rows;
}

static int64_t rotary_elements(const struct command *command)
{
    return command->rotary.tokens * command->rotary.heads * command->rotary.size;
}

static int64_t rotary_tasks(const struct command *command, int tile)
{
    const struct rotary_layout *layout = &command->rotary;
    return layout->tokens * divide_up(layout->heads, divide_up(tile, layout->pairs)) *
           divide_up(layout->size - layout->pairs, tile);
}

/* Attention. */

/* Counts the scores, hidden ones too, up to a number that leaves room for their cost. */
static int64_t attention_scores(const struct command *command)
{
    const struct attention_layout *layout = &command->attention;
    const int64_t rows = layout->items * layout->queries * layout->heads, most = INT64_C(1) << 48;
    return layout->keys < most / rows ? layout->keys * rows : most;
}

static int64_t attention_results(const struct command *command)
{
    return command->attention.items * count_attention_results(&command->attention);
}

static int64_t attention_gradients(const struct command *command)
{
    return command->attention.items * count_attention_gradients(&command->attention);
}

static int64_t attention_tasks(const struct command *command, int tile)
{
    const struct attention_layout *layout = &command->attention;
    const int64_t rows = layout->queries * (layout->heads / layout->key_heads);
    const int64_t keys = command->kind == COMMAND_ATTEND ? 0 : layout->keys;
    (void)tile;
    return layout->items * layout->key_heads *
           (divide_up(rows, ATTENTION_TASK) + divide_up(keys, ATTENTION_TASK));
}

/* A trainer's update. */

static int64_t entry_elements(const struct command *command)
{
    return command->entry_sums.rows * command->entry_sums.length;
}

static int64_t entry_outputs(const struct command *command)
{
    const struct entry_sums_layout *layout = &command->entry_sums;
    return (layout->table_rows ? layout->table_rows : layout->rows) * layout->length;
}

static int64_t entry_tasks(const struct command *command, int tile)
{
    return command->entry_sums.rows * divide_up(command->entry_sums.length, tile);
}

static int64_t squared_elements(const struct command *command)
{
    const struct squares_layout *layout = &command->squares;
    int64_t elements = 0;
    for (int i = 0; i + 1 < command->arrays.count; i++) {
        const struct squares_part *part = &layout->parts[i];
        const int end = i + 1 < SQUARES_PARTS ? part[1].first_task : layout->tasks;
        elements +=
            (end - part->first_task) / divide_up(part->length, SQUARES_BLOCK) * part->length;
    }
    return elements;
}

static int64_t squares_outputs(const struct command *command)
{
    return (int64_t)command->squares.partials * PARTIAL_WORDS;
}

static int64_t squares_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->squares.tasks;
}

static int64_t norm_elements(const struct command *command)
{
    return command->norm.partials + 1;
}

static int64_t norm_outputs(const struct command *command)
{
    (void)command;
    return NORM_WORDS;
}

/* Checks of indices. */

static int64_t checked_indices(const struct command *command)
{
    return command->check.count;
}

static int64_t check_tasks(const struct command *command, int tile)
{
    (void)tile;
    return divide_up(command->check.count, NOTED_INDICES);
}

static int64_t verdict_words(const struct command *command)
{
    (void)command;
    return FAULT_WORDS;
}

static int64_t one_task(const struct command *command, int tile)
{
    (void)command, (void)tile;
    return 1;
}

static int64_t updated_elements(const struct command *command)
{
    const struct update_layout *layout = &command->update;
    int64_t elements = 0;
    for (int i = 0; i < layout->part_count; i++)
        elements += count_updated_rows(layout, &layout->parts[i]) * layout->parts[i].length;
    return elements;
}

/* At least as many as its longest array has. */
static int64_t update_outputs(const struct command *command)
{
    int64_t elements = 0;
    for (int i = 0; i < command->update.part_count; i++)
        elements += command->update.parts[i].rows * command->update.parts[i].length;
    return elements;
}

static int64_t update_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->update.tasks;
}

static int64_t count_of_written(const struct command *command, int array)
{
    if (command->kind == COMMAND_SQUARES)
        return squares_outputs(command);
    const struct update_part *part = &command->update.parts[command->update.part_count - 1];
    while (part->first_array > array)
        part--;
    return part->rows * part->length;
}

static int listed_accesses(const struct command *command, struct access *accesses)
{
    const struct array_list *arrays = &command->arrays;
    struct access *next = accesses;
    for (int i = 0; i < arrays->count; i++)
        if (arrays->of[i] && !(arrays->is_written >> i & 1))
            *next++ = (struct access){.memory = arrays->of[i]};
    for (int i = 0; i < arrays->count; i++) {
        const bool is_updated = arrays->is_updated >> i & 1;
        if (arrays->is_written >> i & 1)
            *next++ = (struct access){arrays->of[i], count_of_written(command, i), true, is_updated,
                                      is_updated};
    }
    return (int)(next - accesses);
}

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
    [COMMAND_PRODUCT] = {"matmul", 3, 0,
                         LAYOUT(product_layout) + LAYOUT(product_aids) + LAYOUT(epilogue), 1,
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
    [COMMAND_LSTM] =    {"lstm", 4, USES_MATH, LAYOUT(lstm_layout), 8,
                         lstm_elements, lstm_elements, lstm_tasks, NULL},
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
    [COMMAND_CHECK] =   {"check_indices", 2, 0, LAYOUT(check_layout), 1,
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

int command_accesses(const struct command *command, struct access *accesses)
{
    if (command->kind == COMMAND_MAP)
        return map_accesses(&command->map, accesses);
    if (has_trait(command->kind, LISTS_ARRAYS))
        return listed_accesses(command, accesses);
    if (command->kind == COMMAND_APPEND)
        return append_accesses(command, accesses);

    const struct command_type *type = &command_types[command->kind];
    struct access *next = accesses;
    for (const struct operand *in = command->in; in < command->in + type->inputs; in++)
        if (in->memory)
            *next++ = (struct access){
                in->memory, .count = type->rows && in->offset == 0 ? type->elements(command) : 0};
    const bool is_updated = type->traits & UPDATES_OUTPUT;
    const bool skips_last_block = command->kind == COMMAND_SUM && command->line.reverse;
    *next++ = (struct access){command->out, type->outputs(command), true, is_updated,
                              is_updated || skips_last_block || type->traits & WRITES_BYTES};
    return (int)(next - accesses);
}

int command_memories(struct command *command, void **places[MOST_ACCESSES])
{
    void ***next = places;
    if (command->kind == COMMAND_MAP) {
        struct map *map = &command->map;
        for (int input = 0; input < map->chain.input_count; input++)
            *next++ = &map->in[input];
        for (int step = 0; step < map->chain.step_count; step++)
            if (map->chain.steps[step].flags & STORED)
                *next++ = &map->out[step];
        *next++ = &map->sums;
    } else if (has_trait(command->kind, LISTS_ARRAYS)) {
        for (int i = 0; i < command->arrays.count; i++)
            *next++ = &command->arrays.of[i];
    } else {
        for (int input = 0; input < command_types[command->kind].inputs; input++)
            *next++ = &command->in[input].memory;
        *next++ = &command->out;
    }
    if (command->kind == COMMAND_PRODUCT) {
        *next++ = &command->aids.scratch;
        *next++ = &command->aids.packed;
    }
    return (int)(next - places);
}
