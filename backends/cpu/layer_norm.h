/* ROW_STANDARDISED with gains and biases, on a CPU core. Each of its passes waits for the sum of
 * the one before, so a few rows go through them together, and each row has a lane of the state.
 * Part of kernels.c. */
#ifndef EG_CPU_LAYER_NORM_H
#define EG_CPU_LAYER_NORM_H

#include "loops/rows.h"
#include "row_sums.h"

/* A group of rows stays in the first-level cache. */
enum { GROUP_ELEMENTS = 1 << 12, LONGEST_GROUPED_ROW = LARGEST_TILE * CHUNK };

struct row_group {
    const float *x;
    float *out;
    int64_t rows, length;
    struct row_state state;
};

MATH_FUNCTION struct row_state state_of_row(const struct row_group *group, int64_t row, int pass)
{
    const struct row_state *all = &group->state;
    return (struct row_state){.pass = pass,
                              .sum = v_splat(all->sum[row]),
                              .error = v_splat(all->error[row]),
                              .scale = v_splat(all->scale[row]),
                              .factor = v_splat(all->factor[row])};
}

MATH_FUNCTION vfloat term_of(const struct row_state *row, vfloat x)
{
    return terms_of(row, x, x, x, x).first;
}

/* As row_chunk_subtotal, of the pass's terms. */
MATH_FUNCTION vfloat subtotal_of_terms(const struct row_state *row, const float *x, int64_t count)
{
    vfloat terms[CHUNK];
    UNROLLED
    for (int64_t i = 0; i < CHUNK; i++, count -= LANES) {
        if (count >= LANES)
            terms[i] = term_of(row, v_load(x + i * LANES));
        else if (count > 0)
            terms[i] = v_select((vint){EACH_LANE(SAME_LANE)} < (int)count,
                                term_of(row, v_load_first(x + i * LANES, (int)count, 0)), -0.0f);
        else
            terms[i] = v_splat(-0.0f);
    }
    return v_sums_of_eight(terms);
}

/* Prefetches as much as the group has from `upcoming`, unless that is NULL. */
MATH_FUNCTION void run_sum_pass(int pass, const struct row_layout *layout, struct row_group *group,
                                const float *upcoming)
{
    const int64_t length = group->length, eighths = divide_up(length, CHUNK);
    float subtotals[LARGEST_TILE + LANES], sums[LANES] = {0};
    for (int64_t row = 0; row < group->rows; row++) {
        const struct row_state own = state_of_row(group, row, pass);
        const float *x = group->x + row * length;
        float *to = subtotals + row * eighths;
        int64_t done = 0;
        for (; done + ROW_CHUNK <= length; done += ROW_CHUNK, to += LANES) {
            if (upcoming)
                prefetch_chunk(upcoming + row * length + done);
            v_store(to, subtotal_of_terms(&own, x + done, ROW_CHUNK));
        }
        if (done < length)
            v_store(to, subtotal_of_terms(&own, x + done, length - done));
    }
    (void)sum_rows(subtotals, group->rows * eighths, eighths, eighths, sums);
    group->state.pass = pass;
    (void)take_sums(&group->state, *layout, (struct row_terms){v_load(sums), v_load(sums)});
}

MATH_FUNCTION void write_vector(const struct row_state *row, struct row_arrays arrays, int64_t at,
                                int64_t count)
{
    const vfloat z = term_of(row, load_up_to(arrays.x + at, count, 0));
    store_up_to(arrays.out + at,
                z * load_up_to(arrays.gains + at, count, 0) +
                    load_up_to(arrays.biases + at, count, 0),
                count);
}

static void run_layer_norm(const struct command *command, int64_t begin, int64_t end)
{
    const struct row_layout *layout = &command->row;
    const int64_t length = layout->length;
    const int64_t height = lesser(divide_up(GROUP_ELEMENTS, length), LANES);
    struct row_group group = {.length = length, .state.op = ROW_STANDARDISED};
    for (; begin < end; begin += height) {
        group.x = input_of(command, 0) + begin * length;
        group.out = (float *)command->out + begin * length;
        group.rows = lesser(height, end - begin);
        run_sum_pass(SUM_SQUARES, layout, &group, NULL);
        run_sum_pass(SUM_SCALED, layout, &group, NULL);
        run_sum_pass(SUM_NEARLY_CENTRED, layout, &group, group.out);
        run_sum_pass(SUM_DEVIATIONS, layout, &group, group.x + group.rows * length);
        for (int64_t row = 0; row < group.rows; row++) {
            const struct row_state own = state_of_row(&group, row, WRITE_STANDARDISED);
            const int64_t member = member_of(*layout, begin + row) * length;
            const struct row_arrays arrays = {
                group.x + row * length, NULL, input_of(command, 1) + member,
                input_of(command, 2) + member, group.out + row * length};
            int64_t at = 0;
            for (; at + LANES <= length; at += LANES)
                write_vector(&own, arrays, at, LANES);
            if (at < length)
                write_vector(&own, arrays, at, length - at);
        }
    }
}

static bool is_layer_norm(const struct command *command)
{
    return command->row.op == ROW_STANDARDISED && command->in[1].memory &&
           command->row.length <= LONGEST_GROUPED_ROW;
}

#endif
