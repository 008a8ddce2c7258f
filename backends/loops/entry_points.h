/* The kernels in which a work-item runs whole tasks, for OpenCL and CUDA alike. The host defines
 * BUILD_name for the kernel that it wants, and each dialect defines:
 *
 *   KERNEL(name, type, inputs)  the head of a kernel, whose output is `out`
 *   WIDE_KERNEL                 the same, for a layout of over 128 bytes
 *   LAYOUT(type)                a KERNEL's layout
 *   DECLARE_WIDE_LAYOUT(type)   declares a pointer to a WIDE_KERNEL's layout, named as its type
 *   IN(n)                       the first element of input number n
 *   EACH_OWN_TASK (number)      a loop over the tasks of this work-item */

#define INDICES(memory) ((GLOBAL int *)(memory))

#ifdef BUILD_sum_tasks
KERNEL(sum_tasks, line_layout, 1)
{
    EACH_OWN_TASK (number)
#if TILE == 1
        sum_column(line_task_at(LAYOUT(line_layout), number), IN(0), out);
#else
        sum_task(line_task_at(LAYOUT(line_layout), number), IN(0), out);
#endif
}
#endif

#ifdef BUILD_max_tasks
KERNEL(max_tasks, line_layout, 1)
{
    EACH_OWN_TASK (number)
        max_task(line_task_at(LAYOUT(line_layout), number), IN(0), out);
}
#endif

#ifdef BUILD_tree_tasks
KERNEL(tree_tasks, line_layout, 0)
{
    EACH_OWN_TASK (number)
        tree_task(LAYOUT(line_layout), number, out);
}
#endif

#ifdef BUILD_cumsum_tasks
KERNEL(cumsum_tasks, line_layout, 2)
{
    EACH_OWN_TASK (number)
#if TILE == 1
        scan_column(line_task_at(LAYOUT(line_layout), number), IN(0), IN(1), out);
#else
        scan_task(line_task_at(LAYOUT(line_layout), number), IN(0), IN(1), out);
#endif
}
#endif

#ifdef BUILD_argmax_tasks
KERNEL(argmax_tasks, line_layout, 2)
{
    EACH_OWN_TASK (number)
        argmax_task(line_task_at(LAYOUT(line_layout), number), IN(0), IN(1), out);
}
#endif

#ifdef BUILD_gather_tasks
#if TILE == 1
WIDE_KERNEL(gather_tasks, move_grid, 2)
{
    SHARED float square[SQUARE_SIDE * SQUARE_PITCH];
    DECLARE_WIDE_LAYOUT(move_grid);
    if (move_grid->unit == MOVES_SQUARES)
        transpose_square(move_grid, square, IN(0), out);
    else if (own_number() < (grid_int)work)
        gather_unit(move_grid, own_number(), IN(0), INDICES(IN(1)), out);
}
#else
WIDE_KERNEL(gather_tasks, move, 2)
{
    DECLARE_WIDE_LAYOUT(move);
    EACH_OWN_TASK (number)
        gather_task(move, number, IN(0), INDICES(IN(1)), out);
}
#endif
#endif

#ifdef BUILD_scatter_tasks
#if TILE == 1
WIDE_KERNEL(scatter_tasks, move_grid, 4)
{
    SHARED float square[SQUARE_SIDE * SQUARE_PITCH];
    DECLARE_WIDE_LAYOUT(move_grid);
    const struct scatter_target target = {out, IN(2), move_grid->whole_count};
    if (move_grid->unit == MOVES_SQUARES)
        transpose_square(move_grid, square, IN(0), out);
    else if (own_number() < (grid_int)work)
        scatter_unit(move_grid, own_number(), IN(0), INDICES(IN(1)), INDICES(IN(3)), target);
}
#else
WIDE_KERNEL(scatter_tasks, move, 4)
{
    DECLARE_WIDE_LAYOUT(move);
    const struct scatter_target target = {out, IN(2), move->whole_count};
    EACH_OWN_TASK (number)
        scatter_task(move, number, IN(0), INDICES(IN(1)), target);
}
#endif
#endif

#ifdef BUILD_stack_tasks
/* Selections keep the pointers in registers, where an array of them would be in private memory. */
#define TAKE_IF_CHOSEN(n) in = task.input == (n) ? IN(n) : in;

KERNEL(stack_tasks, stack_layout, 16)
{
    EACH_OWN_TASK (number) {
        const struct stack_task task = stack_task_at(LAYOUT(stack_layout), number, INDICES(IN(0)));
        const GLOBAL float *in = IN(0);
        EACH_OF_16(TAKE_IF_CHOSEN)
        copy_stack_task(task, in, out);
    }
}
#endif

#ifdef BUILD_join_tasks
#define TAKE_IF_REACHED(n)                            \
    if (task.column >= join_layout->parts[n].start) { \
        in = IN(n);                                   \
        part.start = join_layout->parts[n].start;     \
        part.end = join_layout->parts[n].end;         \
        part.step = join_layout->parts[n].step;       \
    }

WIDE_KERNEL(join_tasks, join_layout, 16)
{
    DECLARE_WIDE_LAYOUT(join_layout);
    EACH_OWN_TASK (number) {
        for (struct join_task task = join_task_at(join_layout, number); task.column < task.end;) {
            const GLOBAL float *in = IN(0);
            struct join_part part = {0, 0, 0};
            EACH_OF_16(TAKE_IF_REACHED)
            task.column = join_columns(join_layout, task, part, in, out);
        }
    }
}
#endif

#ifdef BUILD_merge_tasks
KERNEL(merge_tasks, line_layout, 2)
{
    EACH_OWN_TASK (number)
        merge_task(LAYOUT(line_layout), number, INDICES(IN(0)), INDICES(IN(1)), INDICES(out));
}
#endif

#ifdef BUILD_top_tasks
KERNEL(top_tasks, top_layout, 2)
{
    EACH_OWN_TASK (number)
        top_task(LAYOUT(top_layout), number, INDICES(IN(0)), INDICES(IN(1)), INDICES(out));
}
#endif

#ifdef BUILD_top_cooperative
KERNEL(top_cooperative, top_layout, 2)
{
    SHARED int64_t entries[SORTED_SLOTS];
    top_of_parts(LAYOUT(top_layout), work, INDICES(IN(0)), INDICES(IN(1)), INDICES(out),
                 group_number(), thread_in_group(), entries);
}
#endif

#ifdef BUILD_locate_tasks
KERNEL(locate_tasks, line_layout, 1)
{
    EACH_OWN_TASK (number)
        locate_task(LAYOUT(line_layout).lines, number, IN(0), INDICES(out));
}
#endif

#ifdef BUILD_random_tasks
KERNEL(random_tasks, random_layout, 0)
{
    EACH_OWN_TASK (number)
        random_task(LAYOUT(random_layout), number, out);
}
#endif

#ifdef BUILD_unfold_tasks
#if TILE == 1
WIDE_KERNEL(unfold_tasks, window_grid, 1)
{
    DECLARE_WIDE_LAYOUT(window_grid);
    if (own_number() < (grid_int)work)
        unfold_unit(window_grid, own_number(), IN(0), out);
}
#else
KERNEL(unfold_tasks, window_layout, 1)
{
    EACH_OWN_TASK (number)
        unfold_task(LAYOUT(window_layout), number, IN(0), out);
}
#endif
#endif

#ifdef BUILD_fold_tasks
#if TILE == 1
WIDE_KERNEL(fold_tasks, window_grid, 1)
{
    DECLARE_WIDE_LAYOUT(window_grid);
    if (own_number() < (grid_int)work)
        fold_unit(window_grid, own_number(), IN(0), out);
}
#else
KERNEL(fold_tasks, window_layout, 1)
{
    EACH_OWN_TASK (number)
        fold_task(LAYOUT(window_layout), number, IN(0), out);
}
#endif
#endif

#ifdef BUILD_pool_tasks
KERNEL(pool_tasks, pool_layout, 2)
{
    const struct pool_layout own = LAYOUT(pool_layout);
    EACH_OWN_TASK (number)
        pool_task(own.op, pools_in_blocks(own), own, number, IN(0), IN(1), out);
}
#endif

#ifdef BUILD_resample_tasks
KERNEL(resample_tasks, resample_layout, 3)
{
    EACH_OWN_TASK (number)
        resample_task(LAYOUT(resample_layout), number, IN(0), INDICES(IN(1)), IN(2), out);
}
#endif

#ifdef BUILD_lstm_tasks
KERNEL(lstm_tasks, lstm_layout, 4)
{
    EACH_OWN_TASK (number)
        lstm_task(LAYOUT(lstm_layout), number, IN(0), IN(1), IN(2), IN(3), out);
}
#endif

#ifdef BUILD_integer_tasks
KERNEL(integer_tasks, integer_layout, 4)
{
    const struct integer_operand a = {INDICES(IN(0)), INDICES(IN(1))},
                                 b = {INDICES(IN(2)), INDICES(IN(3))};
    EACH_OWN_TASK (number)
        integer_task(LAYOUT(integer_layout), number, a, b, INDICES(out));
}
#endif

#ifdef BUILD_narrow_tasks
KERNEL(narrow_tasks, conversion_layout, 1)
{
    EACH_OWN_TASK (number)
        narrow_task(LAYOUT(conversion_layout), number, IN(0), out);
}
#endif

#ifdef BUILD_widen_tasks
KERNEL(widen_tasks, conversion_layout, 2)
{
    EACH_OWN_TASK (number)
        widen_task(LAYOUT(conversion_layout), number, IN(0), INDICES(IN(1)), out);
}
#endif

#ifdef BUILD_round_blocks_tasks
KERNEL(round_blocks_tasks, conversion_layout, 1)
{
    EACH_OWN_TASK (number)
        round_task(LAYOUT(conversion_layout), number, IN(0), out);
}
#endif

#ifdef BUILD_rms_norm_tasks
KERNEL(rms_norm_tasks, rms_layout, 2)
{
#if TILE == 1
    SHARED float chains[GROUP_SIZE > RMS_CHAINS ? GROUP_SIZE : RMS_CHAINS];
    const struct team team = own_team(LAYOUT(rms_layout).rows, work, chains);
    rms_norm_in_team(LAYOUT(rms_layout), team, IN(0), IN(1), out);
#else
    EACH_OWN_TASK (number)
        rms_norm_task(LAYOUT(rms_layout), number, IN(0), IN(1), out);
#endif
}
#endif

#ifdef BUILD_rows_tasks
KERNEL(rows_tasks, row_layout, 3)
{
#if TILE == 1
    SHARED float sums[2 * GROUP_SIZE];
    const struct team team = own_team(LAYOUT(row_layout).rows, work, sums);
    row_task(LAYOUT(row_layout), team, IN(0), IN(1), IN(2), out);
#else
    EACH_OWN_TASK (number)
        row_task(LAYOUT(row_layout), lone_team(number), IN(0), IN(1), IN(2), out);
#endif
}
#endif

#ifdef BUILD_rotary_tasks
KERNEL(rotary_tasks, rotary_layout, 2)
{
    EACH_OWN_TASK (number)
        rotary_task(LAYOUT(rotary_layout), number, IN(0), IN(1), out);
}
#endif

#define ATTENTION_ARRAYS                                                        \
    {                                                                           \
        LAYOUT(attention_layout), IN(0), IN(1), IN(2), IN(3), IN(4), IN(5), out \
    }

#ifdef BUILD_attend_by_rows
KERNEL(attend_by_rows, attention_layout, 7)
{
    SHARED struct row_memory memory;
    const struct attention all = ATTENTION_ARRAYS;
    attend_by_row(&all, group_number(), thread_in_group(), &memory);
}
#endif

#ifdef BUILD_attend_by_tiles
KERNEL(attend_by_tiles, attention_layout, 7)
{
    SHARED struct tile_memory memory;
    const struct attention all = ATTENTION_ARRAYS;
    attend_by_tile(&all, group_number(), thread_in_group(), &memory);
}
#endif

#ifdef BUILD_attend_gradients_by_tiles
KERNEL(attend_gradients_by_tiles, attention_layout, 7)
{
    SHARED struct gradient_memory memory;
    const struct attention all = ATTENTION_ARRAYS;
    attend_gradients_by_tile(&all, group_number(), thread_in_group(), &memory);
}
#endif

#ifdef BUILD_attend_tasks
KERNEL(attend_tasks, attention_layout, 7)
{
    const struct attention all = ATTENTION_ARRAYS;
    EACH_OWN_TASK (number)
        attend_task(&all, number);
}
#endif

#ifdef BUILD_attend_gradients_tasks
KERNEL(attend_gradients_tasks, attention_layout, 7)
{
    const struct attention all = ATTENTION_ARRAYS;
    EACH_OWN_TASK (number)
        attend_gradients_task(&all, number);
}
#endif

#ifdef BUILD_check_indices_tasks
KERNEL(check_indices_tasks, check_layout, 3)
{
    EACH_OWN_TASK (number)
        check_task(LAYOUT(check_layout), number, INDICES(IN(0)), INDICES(IN(1)), INDICES(IN(2)),
                   INDICES(out));
}
#endif

#ifdef BUILD_verdict_tasks
KERNEL(verdict_tasks, verdict_layout, 1)
{
    EACH_OWN_TASK (number)
        verdict_task(LAYOUT(verdict_layout), INDICES(IN(0)), INDICES(out));
}
#endif
