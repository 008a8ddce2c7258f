/* Updates many parameters: clipping, the rule, weight decay and the moving average, in one pass
 * over memory. update_layout.h describes the tasks. */
#ifndef EG_LOOPS_UPDATE_H
#define EG_LOOPS_UPDATE_H

#include "entry_sums.h"
#include "update_rules.h"
#include "workers.h"

/* A part's arrays by role, which its workers share. */
struct part_arrays {
    const GLOBAL float *from[UPDATE_ROLES];
    GLOBAL float *to[UPDATE_ROLES];
};

/* All that a task's elements have in common. A caller that knows `kind` and `roles` as constants
 * gets a loop without their branches. */
struct update_pass {
    const struct update_rule *rule;
    const LOCAL struct part_arrays *arrays;
    int kind;
    unsigned roles;
    bool is_frozen;
    float clipping[NORM_KIND - NORM_CLIPPING];
};

/* One vector: where it lies in the parameter and in the gradient, and how many elements are left.
 */
struct update_lanes {
    int64_t at;
    int64_t source; /* negative where the rule does not apply */
    int64_t count;
};

MATH_FUNCTION bool has_role(const struct update_pass *pass, int role)
{
    return pass->roles >> role & 1;
}

/* A missing array is zeros. Padding is 1, which keeps unused lanes clear of slow subnormals. */
MATH_FUNCTION vfloat load_role(const struct update_pass *pass, int role, struct update_lanes lanes)
{
    if (!has_role(pass, role))
        return v_splat(0.0f);
    return load_up_to(pass->arrays->from[role] + (role < WEIGHTS_ROLE ? lanes.source : lanes.at),
                      lanes.count, 1.0f);
}

MATH_FUNCTION void store_role(const struct update_pass *pass, int role, struct update_lanes lanes,
                              vfloat x)
{
    if (has_role(pass, role))
        store_up_to(pass->arrays->to[role] + lanes.at, x, lanes.count);
}

MATH_FUNCTION struct running load_running(const struct update_pass *pass, int role,
                                          int remainder_role, struct update_lanes lanes)
{
    const struct running running = {load_role(pass, role, lanes),
                                    load_role(pass, remainder_role, lanes),
                                    has_role(pass, remainder_role)};
    return running;
}

MATH_FUNCTION void store_running(const struct update_pass *pass, int role, int remainder_role,
                                 struct update_lanes lanes, struct running running)
{
    store_role(pass, role, lanes, running.value);
    store_role(pass, remainder_role, lanes, running.remainder);
}

/* Stores the new moments, and returns the new weights, with any decay that is not owed. */
MATH_FUNCTION vfloat apply_rule(const struct update_pass *pass, struct update_lanes lanes,
                                vfloat weights)
{
    const struct update_rule *rule = pass->rule;
    const vfloat gradient = load_role(pass, GRADIENT_ROLE, lanes) * pass->clipping[0] *
                            pass->clipping[1] * pass->clipping[2];
    struct running first = load_running(pass, MOMENT_ROLE, REMAINDER_ROLE, lanes);
    struct running second = load_running(pass, MOMENT_ROLE + 1, REMAINDER_ROLE + 1, lanes);
    struct running peak = {load_role(pass, MOMENT_ROLE + 2, lanes), v_splat(0.0f), false};
    const vfloat direction = direction_of(rule, pass->kind, gradient, &first, &second, &peak);
    store_running(pass, MOMENT_ROLE, REMAINDER_ROLE, lanes, first);
    store_running(pass, MOMENT_ROLE + 1, REMAINDER_ROLE + 1, lanes, second);
    store_role(pass, MOMENT_ROLE + 2, lanes, peak.value);

    const bool owes = has_role(pass, OWED_DECAY_ROLE);
    if (pass->kind == PROPOSED_RULE) {
        weights = load_role(pass, PROPOSAL_ROLE, lanes);
        return owes ? weights : decayed(weights, rule->weight_decay);
    }
    if (owes)
        return weights + times_tiny(direction, rule->rate_if_owed);
    return decayed_sum(weights, rule->weight_decay, times_tiny(direction, rule->rate));
}

MATH_FUNCTION void add_to_average(const struct update_pass *pass, struct update_lanes lanes,
                                  vfloat weights)
{
    struct running average = load_running(pass, AVERAGE_ROLE, AVERAGE_REMAINDER_ROLE, lanes);
    if (pass->rule->average_weight == 1.0f) {
        average.value = weights;
        average.remainder = v_splat(0.0f);
    } else {
        add_increment(&average, v_div(weights - average.value, pass->rule->average_weight));
    }
    store_running(pass, AVERAGE_ROLE, AVERAGE_REMAINDER_ROLE, lanes, average);
}

MATH_FUNCTION void update_vector(const struct update_pass *pass, struct update_lanes lanes)
{
    vfloat weights = load_role(pass, WEIGHTS_ROLE, lanes);
    if (lanes.source >= 0)
        weights = apply_rule(pass, lanes, weights);
    else if (!pass->is_frozen && !has_role(pass, OWED_DECAY_ROLE))
        weights = decayed(weights, pass->rule->weight_decay);
    if (has_role(pass, OWED_DECAY_ROLE)) {
        vfloat owed = load_role(pass, OWED_DECAY_ROLE, lanes);
        weights = decayed_compensated(weights, pass->rule->weight_decay.lost, &owed);
        store_role(pass, OWED_DECAY_ROLE, lanes, owed);
    }
    if (!pass->is_frozen)
        store_role(pass, WEIGHTS_ROLE, lanes, weights);
    if (has_role(pass, AVERAGE_ROLE))
        add_to_average(pass, lanes, weights);
}

/* The includer may define a function that takes some whole vectors from the start of a run more
 * quickly, and returns the number of their elements. */
#ifndef UPDATE_QUICKLY
#define UPDATE_QUICKLY(pass, run) 0
#endif

MATH_FUNCTION void update_run(const struct update_pass *pass, struct update_lanes run)
{
    for (int64_t done = UPDATE_QUICKLY(pass, run); done < run.count; done += LANES) {
        const struct update_lanes lanes = {run.at + done, run.source < 0 ? -1 : run.source + done,
                                           run.count - done};
        update_vector(pass, lanes);
    }
}

/* Returns the row of the gradient that holds an entry's sum, or -1. */
MATH_FUNCTION int find_entry(struct sorted_entries sorted, int entry)
{
    int place = 0;
    for (int end = sorted.count; place < end;) {
        const int middle = place + (end - place) / 2;
        if (entry_at(sorted, middle) > entry)
            place = middle + 1;
        else
            end = middle;
    }
    return place < sorted.count && entry_at(sorted, place) == entry ? sorted.order[place] : -1;
}

/* Updates `count` elements of a part's row. A sparse part counts its rows by their places in the
 * sorted order, unless the rule covers tables. */
MATH_FUNCTION void update_row(const struct update_pass *pass, struct update_part part, int row,
                              int64_t column, int count)
{
    int source = pass->is_frozen ? -1 : row;
    if (part.kind == SPARSE_PART) {
        const struct sorted_entries sorted = {(const GLOBAL int *)pass->arrays->from[ENTRIES_ROLE],
                                              (const GLOBAL int *)pass->arrays->from[ORDER_ROLE],
                                              part.gradient_rows};
        if (pass->rule->covers_tables) {
            source = find_entry(sorted, row);
        } else {
            if (!is_first_of_entry(sorted, row))
                return;
            source = sorted.order[row];
            row = sorted.entries[source];
        }
    }
    const struct update_lanes run = {row * part.length + column,
                                     source < 0 ? -1 : source * part.length + column, count};
    update_run(pass, run);
}

MATH_FUNCTION void find_arrays(struct update_part part, const LOCAL listed_array *list,
                               LOCAL struct part_arrays *arrays)
{
    list += part.first_array;
    for (int role = 0; role < UPDATE_ROLES; role++) {
        const int is_there = part.roles >> role & 1, is_moved = part.moved >> role & 1;
        arrays->from[role] = is_there ? (GLOBAL float *)list[0] : (GLOBAL float *)0;
        arrays->to[role] = is_there ? (GLOBAL float *)list[is_moved] : (GLOBAL float *)0;
        list += is_there + is_moved;
    }
}

/* On a GPU, no worker may use `arrays` for another task. */
MATH_FUNCTION void update_task(const struct update_rule *rule,
                               const LOCAL struct update_part *parts, int number,
                               const LOCAL listed_array *list, LOCAL struct part_arrays *arrays,
                               int worker)
{
    int which = 0;
    while (which + 1 < UPDATE_PARTS && number >= parts[which + 1].first_task)
        which++;
    const struct update_part part = parts[which];
    if (worker == 0)
        find_arrays(part, list, arrays);
    workers_meet();

    const GLOBAL int *fault = (const GLOBAL int *)list[UPDATE_FAULT];
    const GLOBAL float *clipping = (const GLOBAL float *)list[UPDATE_NORM] + NORM_CLIPPING;
    const bool averages = rule->average_weight > 0.0f;
    if ((fault && fault[FAULT_KIND] != NO_FAULT) || (part.kind == FROZEN_PART && !averages))
        return;
    const unsigned skipped = averages ? 0u : 1u << AVERAGE_ROLE | 1u << AVERAGE_REMAINDER_ROLE;
    const struct update_pass pass = {rule,
                                     arrays,
                                     rule->kind,
                                     part.roles & ~skipped,
                                     part.kind == FROZEN_PART,
                                     {clipping[0], clipping[1], clipping[2]}};

    int64_t band = number - part.first_task;
    const int64_t column = take_digit(&band, (part.length - 1) / UPDATE_BLOCK + 1) * UPDATE_BLOCK;
    const int width = (int)lesser(UPDATE_BLOCK, part.length - column);
    const int most_rows = part.length < UPDATE_BLOCK ? UPDATE_BLOCK / width : 1;
    const int rows =
        part.kind == SPARSE_PART && !rule->covers_tables ? part.gradient_rows : part.rows;
    const int first_row = (int)band * most_rows, height = lesser_int(most_rows, rows - first_row);

    /* A GPU's worker takes single elements, and a core whole runs. */
    const int pieces = TILE == 1 ? width : 1;
    for (int piece = worker; piece < height * pieces; piece += WORKERS) {
        const int row = height == 1 ? 0 : piece / pieces;
        update_row(&pass, part, first_row + row, column + (piece - row * pieces),
                   TILE == 1 ? 1 : width);
    }
}

#endif
