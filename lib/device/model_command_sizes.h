/* The sizes and tasks of the commands for layers, stored weights and training, for the command
 * table. */
#ifndef EG_DEVICE_MODEL_COMMAND_SIZES_H
#define EG_DEVICE_MODEL_COMMAND_SIZES_H

#include "base/integer.h"
#include "command_table.h"

/* LSTM cells. */

static inline int64_t lstm_elements(const struct command *command)
{
    static const int blocks[] = {[LSTM_VALUE] = 1,
                                 [LSTM_TO_CELL] = 1,
                                 [LSTM_TO_SUMS] = LSTM_BLOCKS,
                                 [LSTM_STEP] = 2,
                                 [LSTM_STEP_GRADIENTS] = LSTM_BLOCKS + 1};
    return command->lstm.count * blocks[command->lstm.result];
}

static inline int64_t lstm_tasks(const struct command *command, int tile)
{
    return command->lstm.count / command->lstm.width * divide_up(command->lstm.width, tile);
}

/* Stored rows. */

static inline int64_t converted_elements(const struct command *command)
{
    return command->conversion.rows * command->conversion.format.length;
}

static inline int64_t stored_words(const struct command *command)
{
    return divide_up(command->conversion.total * command->conversion.format.bytes, sizeof(float));
}

static inline int64_t conversion_tasks(const struct command *command, int tile)
{
    return command->conversion.rows * divide_up(command->conversion.format.length, tile);
}

/* A task has whole blocks. */
static inline int64_t narrow_tasks(const struct command *command, int tile)
{
    return conversion_tasks(command, tile < Q_BLOCK ? Q_BLOCK : tile);
}

static inline int64_t rounded_words(const struct command *command)
{
    return conversion_tasks(command, Q_BLOCK) * ROUNDED_WORDS;
}

static inline int64_t round_tasks(const struct command *command, int tile)
{
    return divide_up(conversion_tasks(command, Q_BLOCK), tile > 1 ? ROUNDED_BLOCKS : 1);
}

static inline int64_t stored_product_outputs(const struct command *command)
{
    return command->stored.rows * command->stored.columns;
}

static inline int64_t stored_product_terms(const struct command *command)
{
    return stored_product_outputs(command) * command->stored.depth;
}

static inline int64_t stored_product_tasks(const struct command *command, int tile)
{
    (void)tile;
    return divide_up(command->stored.columns, STORED_COLUMNS);
}

static inline int64_t matvec_columns(const struct command *command)
{
    int64_t columns = 0;
    for (int part = 0; part < MATVEC_PARTS; part++)
        columns += command->matvec.columns[part];
    return columns;
}

static inline int64_t matvec_outputs(const struct command *command)
{
    return command->matvec.rows * matvec_columns(command) / (command->matvec.is_gated ? 2 : 1);
}

static inline int64_t matvec_terms(const struct command *command)
{
    return command->matvec.rows * matvec_columns(command) * command->matvec.depth;
}

/* Affine quantisation. */

static inline int64_t quantized_elements(const struct command *command)
{
    return command->quantize.items * command->quantize.length;
}

static inline int64_t quantize_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->quantize.items * divide_up(command->quantize.length, RANGE_BLOCK);
}

static inline int64_t quantize_outputs(const struct command *command)
{
    return command->quantize.stage == QUANTIZE_BYTES
               ? divide_up(quantized_elements(command), sizeof(float))
               : 2 * quantize_tasks(command, 1);
}

static inline int64_t byte_product_outputs(const struct command *command)
{
    return command->bytes.count * command->bytes.rows * command->bytes.columns;
}

static inline int64_t byte_product_terms(const struct command *command)
{
    return byte_product_outputs(command) * command->bytes.depth;
}

/* Appends. */

static inline int64_t appended_elements(const struct command *command)
{
    const struct append_layout *layout = &command->append;
    return layout->keys.tokens * ((layout->query_heads + layout->keys.heads) * layout->keys.size +
                                  layout->keys.heads * layout->value_size);
}

static inline int64_t cache_words(const struct append_layout *layout, int64_t capacity,
                                  int64_t size)
{
    return divide_up(capacity * layout->keys.heads * size, layout->type == ROWS_OF_FLOAT32 ? 1 : 2);
}

static inline int64_t key_cache_words(const struct command *command)
{
    return cache_words(&command->append, command->append.key_capacity, command->append.keys.size);
}

/* A task is a head on a CPU core. On a GPU it is an element, and its partner if it is turned. */
static inline int64_t append_tasks(const struct command *command, int tile)
{
    const struct append_layout *layout = &command->append;
    const int64_t columns = layout->keys.size - layout->keys.pairs;
    return layout->keys.tokens * (layout->query_heads + 2 * layout->keys.heads) *
           (tile > 1                       ? 1
            : columns > layout->value_size ? columns
                                           : layout->value_size);
}

/* Normalisation and rotation. */

static inline int64_t rms_elements(const struct command *command)
{
    return command->rms.rows * command->rms.length;
}

static inline int64_t rms_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->rms.rows;
}

static inline int64_t row_elements(const struct command *command)
{
    return command->row.rows * command->row.length;
}

static inline int64_t row_outputs(const struct command *command)
{
    const struct row_layout *layout = &command->row;
    return layout->rows * (layout->statistics ? layout->statistics : layout->length);
}

static inline int64_t row_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->row.rows;
}

static inline int64_t rotary_elements(const struct command *command)
{
    return command->rotary.tokens * command->rotary.heads * command->rotary.size;
}

static inline int64_t rotary_tasks(const struct command *command, int tile)
{
    const struct rotary_layout *layout = &command->rotary;
    return layout->tokens * divide_up(layout->heads, divide_up(tile, layout->pairs)) *
           divide_up(layout->size - layout->pairs, tile);
}

/* Convolutions. */

static inline int64_t convolution_outputs(const struct command *command)
{
    const struct convolution_layout *layout = &command->convolution;
    return layout->sets *
           (layout->sums_images ? layout->parts * layout->group_in : layout->images) *
           layout->rows.count * layout->columns.count * layout->groups * layout->group_out;
}

/* Counts up to a block of each sum's terms, which is enough to tell small work from large. */
static inline int64_t convolution_terms(const struct command *command)
{
    const int64_t terms = command->convolution.part_terms;
    return convolution_outputs(command) * (terms < PRODUCT_BLOCK ? terms : PRODUCT_BLOCK);
}

/* The tasks of loops/convolution_task.h. Each phase has as many as the first, which is the largest.
 */
static inline int64_t convolution_tasks(const struct command *command, int tile)
{
    const struct convolution_layout *layout = &command->convolution;
    const int64_t height =
        tile == 1 ? CONVOLUTION_THREAD_ROWS : CONVOLUTION_CORE_TILES * CONVOLUTION_CORE_ROWS;
    const int64_t width = tile == 1 ? CONVOLUTION_THREAD_COLUMNS : CONVOLUTION_CORE_COLUMNS;
    const int64_t rows = (layout->sums_images ? layout->group_in : layout->images) *
                         divide_up(layout->rows.count, layout->rows.phases) *
                         divide_up(layout->columns.count, layout->columns.phases);
    const int64_t across = layout->group_in == 1 && layout->group_out == 1
                               ? divide_up(layout->groups, width)
                               : layout->groups * divide_up(layout->group_out, width);
    return layout->sets * layout->parts * layout->rows.phases * layout->columns.phases *
           divide_up(rows, height) * across;
}

/* Attention. */

/* Counts the scores, hidden ones too, up to a number that leaves room for their cost. */
static inline int64_t attention_scores(const struct command *command)
{
    const struct attention_layout *layout = &command->attention;
    const int64_t rows = layout->items * layout->queries * layout->heads, most = INT64_C(1) << 48;
    return layout->keys < most / rows ? layout->keys * rows : most;
}

static inline int64_t attention_results(const struct command *command)
{
    return command->attention.items * count_attention_results(&command->attention);
}

static inline int64_t attention_gradients(const struct command *command)
{
    return command->attention.items * count_attention_gradients(&command->attention);
}

static inline int64_t attention_tasks(const struct command *command, int tile)
{
    const struct attention_layout *layout = &command->attention;
    const int64_t rows = layout->queries * (layout->heads / layout->key_heads);
    const int64_t keys = command->kind == COMMAND_ATTEND ? 0 : layout->keys;
    (void)tile;
    return layout->items * layout->key_heads *
           (divide_up(rows, ATTENTION_TASK) + divide_up(keys, ATTENTION_TASK));
}

/* A trainer's update. */

static inline int64_t entry_elements(const struct command *command)
{
    return command->entry_sums.rows * command->entry_sums.length;
}

static inline int64_t entry_outputs(const struct command *command)
{
    const struct entry_sums_layout *layout = &command->entry_sums;
    return (layout->table_rows ? layout->table_rows : layout->rows) * layout->length;
}

static inline int64_t entry_tasks(const struct command *command, int tile)
{
    return command->entry_sums.rows * divide_up(command->entry_sums.length, tile);
}

static inline int64_t squared_elements(const struct command *command)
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

static inline int64_t squares_outputs(const struct command *command)
{
    return (int64_t)command->squares.partials * PARTIAL_WORDS;
}

static inline int64_t squares_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->squares.tasks;
}

static inline int64_t norm_elements(const struct command *command)
{
    return command->norm.partials + 1;
}

static inline int64_t norm_outputs(const struct command *command)
{
    (void)command;
    return NORM_WORDS;
}

static inline int64_t updated_elements(const struct command *command)
{
    const struct update_layout *layout = &command->update;
    int64_t elements = 0;
    for (int i = 0; i < layout->part_count; i++)
        elements += count_updated_rows(layout, &layout->parts[i]) * layout->parts[i].length;
    return elements;
}

/* At least as many as its longest array has. */
static inline int64_t update_outputs(const struct command *command)
{
    int64_t elements = 0;
    for (int i = 0; i < command->update.part_count; i++)
        elements += command->update.parts[i].rows * command->update.parts[i].length;
    return elements;
}

static inline int64_t update_tasks(const struct command *command, int tile)
{
    (void)tile;
    return command->update.tasks;
}

/* Checks of indices. */

static inline int64_t checked_indices(const struct command *command)
{
    return command->check.count;
}

static inline int64_t check_tasks(const struct command *command, int tile)
{
    (void)tile;
    return divide_up(command->check.count, NOTED_INDICES);
}

static inline int64_t verdict_words(const struct command *command)
{
    (void)command;
    return FAULT_WORDS;
}

static inline int64_t one_task(const struct command *command, int tile)
{
    (void)command, (void)tile;
    return 1;
}

#endif
