/* No one length of step suits every function, so several are tried, and one that agrees clears the
 * gradient. To count against it, a difference must be beyond doubt: either the library's own rules
 * give the same, or every node is linear over steps of two lengths. */
#include "check/judge.h"

#include <math.h>

/* An element x moves by about length * (|x| + floor). */
enum floor { TYPICAL, ONE, ZERO };
static const struct step {
    double length;
    enum floor floor;
} steps[] = {{1e-6, TYPICAL},  {1e-4, TYPICAL}, {1e-8, TYPICAL}, {1e-2, TYPICAL},
             {1e-10, TYPICAL}, {1e-5, ONE},     {1e-6, ZERO}};

/* What the gradient says that a move does, and what the library's own rules say. */
struct prediction {
    double change, norm, allowance, own_change;
    bool moves_all;
};

enum evidence { FOR, WITHIN_NOISE, NONE, AGAINST, AGAINST_AND_CONFIRMED };

static struct prediction set_move(struct judge *judge, struct group group, struct step step)
{
    const double floors[] = {judge->typical_value, 1, 0}, *own = study_own_gradient(judge->study);
    struct prediction prediction = {.moves_all = true};
    for (size_t member = 0; member < group.count; member++) {
        size_t i = group.members[member].element;
        double move = judge->move[i] = step.length * group.members[member].weight *
                                       (fabs(judge->values[i]) + floors[step.floor]);
        prediction.moves_all &= move != 0;
        prediction.change += judge->gradient[i] * move;
        prediction.own_change += own ? own[i] * move : 0;
        prediction.norm = hypot(prediction.norm, judge->gradient[i] * move);
        prediction.allowance = hypot(prediction.allowance, judge->slack[i] * move);
    }
    prediction.allowance += judge->tolerance * prediction.norm;
    return prediction;
}

/* A short step would agree with a gradient of zero just because rounding absorbs it. */
static bool agrees(struct prediction prediction, struct step step, double change, double noise)
{
    return isfinite(prediction.change) && (prediction.norm > 0 || step.length >= 1e-4) &&
           fabs(change - prediction.change) <= prediction.allowance + noise;
}

/* Richardson's extrapolation removes the error in the square of the step. */
static double extrapolate(const struct observation *seen)
{
    return (8 * seen->half.mean - seen->whole.mean) / 3;
}

static enum evidence weigh(struct prediction prediction, struct step step,
                           const struct observation *seen)
{
    double change = extrapolate(seen), noise = 4 * seen->noise;
    double error = fabs(change - prediction.change);
    bool is_sharp = noise <= 1e-3 * prediction.norm || prediction.norm == 0;
    if (!prediction.moves_all || !isfinite(change))
        return NONE;
    if (agrees(prediction, step, change, is_sharp ? noise : 0))
        return FOR;
    if (isfinite(error) && error <= prediction.allowance + noise)
        return WITHIN_NOISE;

    /* A smooth function's bend falls to a quarter with half the move, and a kink's to a half. */
    double doubt = 4 * noise + 8 * fabs(2 * seen->half.mean - seen->whole.mean) + seen->whole.bend;
    bool is_clear = isfinite(error) ? error > prediction.allowance + doubt
                                    : 3 * seen->half.bend <= seen->whole.bend + noise;
    if (!is_clear || seen->has_nan)
        return NONE;
    if (isfinite(prediction.own_change) && fabs(change - prediction.own_change) <= doubt &&
        !(fabs(prediction.change - prediction.own_change) <= prediction.allowance + doubt))
        return AGAINST_AND_CONFIRMED;
    return seen->is_wild ? NONE : AGAINST;
}

static eg_status try_steps(struct judge *judge, struct group group, enum verdict *verdict)
{
    int steps_against = 0;
    for (const struct step *step = steps; step < steps + sizeof steps / sizeof *steps; step++) {
        struct prediction prediction = set_move(judge, group, *step);
        struct observation seen;
        TRY(study_move(judge->study, judge->move, &seen));
        judge->moves_made += 2;

        enum evidence evidence = weigh(prediction, *step, &seen);
        if (evidence >= AGAINST && steps_against++ == 0)
            judge->slope = extrapolate(&seen) / judge->move[group.members->element];
        if (evidence == FOR || evidence == AGAINST_AND_CONFIRMED) {
            *verdict = evidence == FOR ? AGREES : CONTRADICTED;
            return EG_OK;
        }
        if (evidence == WITHIN_NOISE)
            *verdict = BELOW_NOISE;
    }
    if (steps_against >= 2)
        *verdict = CONTRADICTED;
    return EG_OK;
}

eg_status judge_group(struct judge *judge, struct group group, enum verdict *verdict)
{
    /* Most groups pass at a glance, without the cost of a trace. */
    struct step first = steps[group.members->magnitude == 0];
    struct prediction prediction = set_move(judge, group, first);
    struct observation seen;
    TRY(study_trace(judge->study, NULL));
    TRY(study_move(judge->study, judge->move, &seen));
    judge->moves_made++;
    *verdict = agrees(prediction, first, seen.whole.mean, 0) ? AGREES : UNDECIDED;
    if (*verdict != AGREES) {
        TRY(study_trace(judge->study, judge->move));
        TRY(try_steps(judge, group, verdict));
    }
    for (size_t member = 0; member < group.count; member++)
        judge->move[group.members[member].element] = 0;
    return EG_OK;
}
