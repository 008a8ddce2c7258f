/* Attention in float64, a query at a time. Scores are computed anew wherever they are needed. */
#include "attention.h"

#include "base/types.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* One head of one token's query. */
struct row {
    const struct command *command;
    int64_t item, token, head;
    int64_t number; /* within its item */
};

static struct row row_at(const struct command *command, int64_t number)
{
    const int64_t heads = command->attention.heads, rows = command->attention.queries * heads;
    return (struct row){command, number / rows, number % rows / heads, number % heads,
                        number % rows};
}

static const double *query_of(struct row row)
{
    const struct attention_layout *layout = &row.command->attention;
    return input_of(row.command, ATTENTION_QUERIES) +
           (row.item * layout->queries * layout->heads + row.number) * layout->key_size;
}

/* The place, within its item, of the row of keys or values that the query meets at `key`. */
static int64_t row_met(struct row row, int64_t key)
{
    const struct attention_layout *layout = &row.command->attention;
    return key * layout->key_step +
           row.head / (layout->heads / layout->key_heads) * layout->head_step;
}

/* A row of keys or of values. */
struct stored_row {
    eg_type type;
    int64_t length;
    const void *elements;
};

static struct stored_row stored_row_met(struct row row, int which, int64_t key)
{
    const struct attention_layout *layout = &row.command->attention;
    const int64_t length = which == ATTENTION_KEYS ? layout->key_size : layout->value_size;
    const int64_t number = row.item * layout->item_step + row_met(row, key);
    const eg_type type = (eg_type)(which == ATTENTION_KEYS ? layout->key_type : layout->value_type);
    if (!is_narrow(type))
        return (struct stored_row){type, length, input_of(row.command, which) + number * length};
    const char *rows = row.command->in[which].memory;
    return (struct stored_row){type, length, rows + (size_t)number * row_bytes(type, length)};
}

static inline double element_of(struct stored_row row, int64_t column)
{
    return is_narrow(row.type) ? load_element(row.type, row.elements, row.length, column)
                               : ((const double *)row.elements)[column];
}

static double mask_met(struct row row, int64_t key)
{
    const struct attention_layout *layout = &row.command->attention;
    int64_t at = row.item / layout->items_per_mask;
    if (layout->mask_form & MASK_HAS_HEADS)
        at = at * layout->heads + row.head;
    if (layout->mask_form & MASK_HAS_QUERIES)
        at = at * layout->queries + row.token;
    if (layout->mask_form & MASK_HAS_KEYS)
        at = at * layout->keys + key;
    return input_of(row.command, ATTENTION_MASK)[at];
}

static bool is_visible(struct row row, int64_t key)
{
    const struct attention_layout *layout = &row.command->attention;
    if (key < row.token + layout->first_seen || key >= row.token + layout->end_seen)
        return false;
    return !layout->items_per_mask ||
           mask_met(row, key) != (layout->mask_form & MASK_IS_BIAS ? -HUGE_VAL : 0);
}

/* In powers of 2, as the results record the highest. */
static double score_of(struct row row, int64_t key)
{
    const struct attention_layout *layout = &row.command->attention;
    const double *query = query_of(row);
    const struct stored_row keys = stored_row_met(row, ATTENTION_KEYS, key);
    double sum = 0;
    for (int64_t i = 0; i < layout->key_size; i++)
        sum += query[i] * layout->scale * element_of(keys, i);
    return (layout->mask_form & MASK_IS_BIAS ? sum + mask_met(row, key) : sum) * M_LOG2E;
}

static double weight_of(struct row row, int64_t key, double peak)
{
    const double score = score_of(row, key);
    return score == peak ? 1 : exp2(score - peak);
}

static void attend_row(struct row row, double *results)
{
    const struct attention_layout *layout = &row.command->attention;
    double *out = results + row.number * layout->value_size, peak = -DBL_MAX, total = 0;
    for (int64_t key = 0; key < layout->keys; key++)
        if (is_visible(row, key))
            peak = fmax(peak, score_of(row, key));
    memset(out, 0, (size_t)layout->value_size * sizeof *out);
    for (int64_t key = 0; key < layout->keys; key++) {
        if (!is_visible(row, key))
            continue;
        const double weight = weight_of(row, key, peak);
        const struct stored_row values = stored_row_met(row, ATTENTION_VALUES, key);
        total += weight;
        for (int64_t i = 0; i < layout->value_size; i++)
            out[i] += weight * element_of(values, i);
    }
    for (int64_t i = 0; total != 0 && i < layout->value_size; i++)
        out[i] /= total;
    double *record =
        results + layout->queries * layout->heads * layout->value_size + 2 * row.number;
    record[0] = peak == -DBL_MAX ? -FLT_MAX : peak;
    record[1] = total;
}

void reference_attend(const struct command *command)
{
    const struct attention_layout *layout = &command->attention;
    for (int64_t i = 0; i < layout->items * layout->queries * layout->heads; i++) {
        const struct row row = row_at(command, i);
        attend_row(row, (double *)command->out + row.item * count_attention_results(layout));
    }
}

static void add_row_gradients(struct row row, double *to_queries)
{
    const struct attention_layout *layout = &row.command->attention;
    const int64_t rows = layout->queries * layout->heads, size = layout->value_size;
    const int64_t start = row.item * count_attention_results(layout);
    const double *results = input_of(row.command, ATTENTION_RESULTS) + start;
    const double *upstream = input_of(row.command, ATTENTION_UPSTREAM) + start + row.number * size;
    const double *record = results + rows * size + 2 * row.number;
    double *to_keys = to_queries + rows * layout->key_size;
    double *to_values = to_keys + layout->keys * layout->key_heads * layout->key_size;
    bool is_read = false;
    for (int64_t i = 0; i < size; i++)
        is_read |= upstream[i] != 0;

    for (int64_t key = 0; is_read && key < layout->keys; key++) {
        if (!is_visible(row, key))
            continue;
        const double probability = record[1] == 0 ? 0 : weight_of(row, key, record[0]) / record[1];
        const struct stored_row keys = stored_row_met(row, ATTENTION_KEYS, key);
        const struct stored_row values = stored_row_met(row, ATTENTION_VALUES, key);
        double slope = 0;
        for (int64_t i = 0; i < size; i++) {
            slope += upstream[i] * (element_of(values, i) - results[row.number * size + i]);
            to_values[row_met(row, key) * size + i] += probability * upstream[i];
        }
        slope *= probability * layout->scale;
        for (int64_t i = 0; i < layout->key_size; i++) {
            to_queries[row.number * layout->key_size + i] += slope * element_of(keys, i);
            to_keys[row_met(row, key) * layout->key_size + i] += slope * query_of(row)[i];
        }
    }
}

void reference_attend_gradients(const struct command *command)
{
    const struct attention_layout *layout = &command->attention;
    const int64_t size = count_attention_gradients(layout);
    memset(command->out, 0, (size_t)(layout->items * size) * sizeof(double));
    for (int64_t i = 0; i < layout->items * layout->queries * layout->heads; i++) {
        const struct row row = row_at(command, i);
        add_row_gradients(row, (double *)command->out + row.item * size);
    }
}
