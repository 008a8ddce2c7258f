/* The commands of a trainer's update in float64, whose range holds the square of any float, and
 * whose precision needs no compensation: a remainder is taken in, and left at zero. */
#include "update.h"
#include "operands.h"
#include "total.h"

enum { PARTIAL_SUM, PARTIAL_CULPRIT };

void reference_entry_sums(const struct command *command)
{
    const struct entry_sums_layout *layout = &command->entry_sums;
    const double *rows = input_of(command, ENTRY_ROWS), *order = input_of(command, ENTRY_ORDER);
    const double *entries = input_of(command, ENTRY_INDICES);
    double *out = command->out;
    for (int64_t i = 0; !layout->table_rows && i < layout->rows * layout->length; i++)
        out[i] = 0;
    for (int64_t first = 0, end = 0; first < layout->rows; first = end) {
        const double entry = entries[(int64_t)order[first]];
        while (end < layout->rows && entries[(int64_t)order[end]] == entry)
            end++;
        double *to = out + (int64_t)(layout->table_rows ? entry : order[first]) * layout->length;
        for (int64_t column = 0; column < layout->length; column++) {
            double sum = 0;
            for (int64_t place = first; place < end; place++)
                sum += rows[(int64_t)order[place] * layout->length + column];
            to[column] += sum;
        }
    }
}

void reference_squares(const struct command *command)
{
    const struct squares_layout *layout = &command->squares;
    double *partial =
        (double *)command->arrays.of[0] + (int64_t)layout->first_partial * PARTIAL_WORDS;
    for (int task = 0, i = 0; task < layout->tasks; task++, partial += PARTIAL_WORDS) {
        i += i + 1 < SQUARES_PARTS && task == layout->parts[i + 1].first_task;
        const struct squares_part *part = &layout->parts[i];
        const int64_t blocks = divide_up(part->length, SQUARES_BLOCK);
        const int64_t first = (task - part->first_task) % blocks * SQUARES_BLOCK;
        const double *row = command->arrays.of[i + 1];
        row += (task - part->first_task) / blocks * part->length;
        partial[PARTIAL_SUM] = 0;
        partial[PARTIAL_CULPRIT] = part->culprit;
        for (int64_t at = first; at < part->length && at < first + SQUARES_BLOCK; at++)
            partial[PARTIAL_SUM] += row[at] * row[at];
    }
}

/* Returns the kind of fault of the first culprit. */
static int find_fault(const double *partials, int64_t count, double *culprit)
{
    int kind = NO_FAULT;
    for (; count > 0; count--, partials += PARTIAL_WORDS) {
        const bool is_nan = isnan(partials[PARTIAL_SUM]);
        const double own = partials[PARTIAL_CULPRIT];
        if (isfinite(partials[PARTIAL_SUM]))
            continue;
        if (kind == NO_FAULT || own < *culprit || (own == *culprit && is_nan)) {
            kind = is_nan ? NAN_GRADIENT : INFINITE_GRADIENT;
            *culprit = own;
        }
    }
    return kind;
}

void reference_norm(const struct command *command)
{
    const double *partials = input_of(command, 0);
    double *fault = command->in[1].memory, *out = command->out, culprit = 0;
    if (fault && fault[FAULT_KIND] != NO_FAULT)
        return;
    const int kind = find_fault(partials, command->norm.partials, &culprit);
    if (!fault) {
        out[NORM_KIND] = kind;
        out[NORM_CULPRIT] = culprit;
    } else if (kind != NO_FAULT) {
        fault[FAULT_KIND] = kind;
        fault[FAULT_CULPRIT] = culprit;
    }
    if (kind != NO_FAULT)
        return;

    struct total total = {0, 0};
    double sum = 0;
    for (int64_t i = 0; i < command->norm.partials; i++)
        sum = add_to(&total, partials[i * PARTIAL_WORDS + PARTIAL_SUM]);
    const double norm = sqrt(sum), limit = ldexp(command->norm.limit, command->norm.limit_exponent);
    out[NORM_ROOT] = norm;
    out[NORM_EXPONENT] = 0;
    out[NORM_CLIPPING] = limit > 0 && norm > limit ? limit / norm : 1;
    out[NORM_CLIPPING + 1] = out[NORM_CLIPPING + 2] = 1;
}

static double value_of(struct tiny_factor factor)
{
    return (double)factor.first * factor.second;
}

static double kept_by(struct decay decay)
{
    return (double)decay.kept - decay.lost;
}

static double quotient(double a, double b)
{
    return a == 0 ? 0 : a / b;
}

/* These two advance moment number `which` of an element, whose values `x` has by role. */
static double next_mean(const struct update_rule *rule, double *x, int which, double term)
{
    const double mean = x[MOMENT_ROLE + which] + x[REMAINDER_ROLE + which];
    x[REMAINDER_ROLE + which] = 0;
    return x[MOMENT_ROLE + which] =
               kept_by(rule->mean_decay) * mean + value_of(rule->mean_weight) * term;
}

static double next_root(const struct update_rule *rule, double *x, int which, double term)
{
    const double root = x[MOMENT_ROLE + which] * sqrt(1 + x[REMAINDER_ROLE + which]);
    x[REMAINDER_ROLE + which] = 0;
    return x[MOMENT_ROLE + which] =
               hypot(kept_by(rule->root_decay) * root, rule->root_weight * term);
}

static double direction(const struct update_rule *rule, double *x, double gradient)
{
    const double epsilon = rule->epsilon;
    switch (rule->kind) {
    case SGD_RULE:
        return gradient;
    case ADAGRAD_RULE:
    case RMSPROP_RULE:
        return quotient(gradient, hypot(next_root(rule, x, 0, gradient), epsilon));
    case ADADELTA_RULE: {
        const double rate = hypot(x[MOMENT_ROLE + 1] * sqrt(1 + x[REMAINDER_ROLE + 1]), epsilon);
        const double change =
            rate * quotient(gradient, hypot(next_root(rule, x, 0, gradient), epsilon));
        (void)next_root(rule, x, 1, change);
        return change;
    }
    case ADAM_RULE:
        return quotient(next_mean(rule, x, 0, gradient), next_root(rule, x, 1, gradient) + epsilon);
    case AMSGRAD_RULE:
        x[MOMENT_ROLE + 2] = fmax(x[MOMENT_ROLE + 2], next_root(rule, x, 1, gradient));
        return quotient(next_mean(rule, x, 0, gradient), x[MOMENT_ROLE + 2] + epsilon);
    default:
        return next_mean(rule, x, 0, gradient);
    }
}

struct part_arrays {
    double *from[UPDATE_ROLES], *to[UPDATE_ROLES];
};

/* `source` is the element's place in the gradient, or negative where the rule does not apply. */
static void update_element(const struct command *command, const struct update_part *part,
                           const struct part_arrays *arrays, int64_t at, int64_t source)
{
    const struct update_rule *rule = &command->update.rule;
    const double clipping = ((const double *)command->arrays.of[UPDATE_NORM])[NORM_CLIPPING];
    double x[UPDATE_ROLES] = {0};
    for (int role = WEIGHTS_ROLE; role < UPDATE_ROLES; role++)
        x[role] = arrays->from[role] ? arrays->from[role][at] : 0;

    double step = 0;
    if (source >= 0) {
        const double *gradient = arrays->from[GRADIENT_ROLE];
        step =
            direction(rule, x, gradient ? gradient[source] * clipping : 0) * value_of(rule->rate);
    }
    if (source >= 0 && arrays->from[PROPOSAL_ROLE])
        x[WEIGHTS_ROLE] = arrays->from[PROPOSAL_ROLE][source] * kept_by(rule->weight_decay);
    else if (part->kind != FROZEN_PART)
        x[WEIGHTS_ROLE] = x[WEIGHTS_ROLE] * kept_by(rule->weight_decay) + step;
    if (rule->average_weight > 0) {
        const double average = x[AVERAGE_ROLE] + x[AVERAGE_REMAINDER_ROLE];
        x[AVERAGE_ROLE] = rule->average_weight == 1
                              ? x[WEIGHTS_ROLE]
                              : average + (x[WEIGHTS_ROLE] - average) / rule->average_weight;
        x[AVERAGE_REMAINDER_ROLE] = 0;
    }
    for (int role = WEIGHTS_ROLE + (part->kind == FROZEN_PART); role < UPDATE_ROLES; role++)
        if (arrays->to[role])
            arrays->to[role][at] = x[role];
}

static void update_row(const struct command *command, const struct update_part *part,
                       const struct part_arrays *arrays, int64_t row, int64_t source)
{
    for (int64_t i = 0; i < part->length; i++)
        update_element(command, part, arrays, row * part->length + i,
                       source < 0 ? -1 : source * part->length + i);
}

/* Goes down the table, along with the sorted entries. */
static void update_table(const struct command *command, const struct update_part *part,
                         const struct part_arrays *arrays)
{
    const double *entries = arrays->from[ENTRIES_ROLE], *order = arrays->from[ORDER_ROLE];
    int64_t above = part->rows;
    for (int64_t place = 0; place <= part->gradient_rows; place++) {
        const int64_t source = place < part->gradient_rows ? (int64_t)order[place] : -1;
        const int64_t entry = source < 0 ? -1 : (int64_t)entries[source];
        for (int64_t row = entry + 1; command->update.rule.covers_tables && row < above; row++)
            update_row(command, part, arrays, row, -1);
        if (source >= 0 && entry < above)
            update_row(command, part, arrays, entry, source);
        above = entry;
    }
}

void reference_update(const struct command *command)
{
    const struct update_layout *layout = &command->update;
    const double *fault = command->arrays.of[UPDATE_FAULT];
    if (fault && fault[FAULT_KIND] != NO_FAULT)
        return;
    for (const struct update_part *part = layout->parts; part < layout->parts + layout->part_count;
         part++) {
        struct part_arrays arrays = {0};
        void *const *next = command->arrays.of + part->first_array;
        for (int role = 0; role < UPDATE_ROLES; role++) {
            if (part->roles >> role & 1)
                arrays.to[role] = arrays.from[role] = *next++;
            if (part->moved >> role & 1)
                arrays.to[role] = *next++;
        }
        if (part->kind == SPARSE_PART)
            update_table(command, part, &arrays);
        else
            update_row(command, part, &arrays, 0, part->kind == FROZEN_PART ? -1 : 0);
    }
}
