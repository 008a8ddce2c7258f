/* Elements are moved in groups, along random directions, and a group that fails is halved until one
 * element is left. A group holds gradients of like magnitude, so the tolerance is relative for
 * small ones too. A small model has a group for each element.
 *
 * One step length that agrees clears a group. To count against it, a step must be beyond doubt. */
#include "check/search.h"

#include "check/mirror.h"

#include <math.h>

/* NOLINTBEGIN(misc-no-recursion): halving is 64 levels deep at most */

/* The ratio of the largest gradient in a group to the smallest. */
enum { GROUP_RANGE = 64 };

/* Enough to narrow any group down to an element twice over. */
enum { SPARE_MOVES = 512 };

/* An element x moves by about length * (|x| + floor). */
enum floor { TYPICAL_VALUE, ONE, ZERO };
static const struct step {
    double length;
    enum floor floor;
} steps[] = {{1e-6, TYPICAL_VALUE}, {1e-4, TYPICAL_VALUE},  {1e-8, TYPICAL_VALUE},
             {1e-2, TYPICAL_VALUE}, {1e-10, TYPICAL_VALUE}, {1e-5, ONE},
             {1e-6, ZERO}};

struct member {
    size_t element;
    double magnitude; /* of the gradient times the move */
    double weight;
};

struct group {
    const struct member *members;
    size_t count;
};

struct searcher {
    struct search *search;
    const double *values;
    double floors[3];
    struct member *members;
    double *move; /* zero outside the group in hand */
    size_t moves_left;
};

enum verdict { AGREES, BELOW_NOISE, UNDECIDED, CONTRADICTED };

/* What the gradient says that a move does. */
struct prediction {
    double change, norm, allowance;
    bool moves_all;
};

double random_weight(uint64_t *random)
{
    uint64_t bits = *random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    double magnitude = 0.5 + (double)(bits >> 41) * 0x1p-23;
    return bits >> 40 & 1 ? -magnitude : magnitude;
}

static struct prediction set_move(struct searcher *searcher, struct group group, struct step step)
{
    const struct search *search = searcher->search;
    struct prediction prediction = {.moves_all = true};
    for (const struct member *member = group.members; member < group.members + group.count;
         member++) {
        size_t i = member->element;
        double move = searcher->move[i] =
            step.length * member->weight *
            (fabs(searcher->values[i]) + searcher->floors[step.floor]);
        prediction.moves_all &= move != 0;
        prediction.change += search->gradient[i] * move;
        prediction.norm = hypot(prediction.norm, search->gradient[i] * move);
        if (search->slack)
            prediction.allowance = hypot(prediction.allowance, search->slack[i] * move);
    }
    prediction.allowance += search->tolerance * prediction.norm;
    return prediction;
}

static eg_status make_move(struct searcher *searcher, struct change *change)
{
    searcher->moves_left -= searcher->moves_left > 0;
    return study_move(searcher->search->study, searcher->move, change);
}

/* A short step would agree with a gradient of zero just because rounding absorbs it. */
static bool agrees(struct prediction prediction, struct step step, double change, double noise)
{
    return isfinite(prediction.change) && (prediction.norm > 0 || step.length >= 1e-4) &&
           fabs(change - prediction.change) <= prediction.allowance + noise;
}

/* `half` is the change over half the move of `whole`, and `estimate` is drawn from both. */
static bool contradicts(struct prediction prediction, struct change whole, struct change half,
                        double estimate)
{
    double noise = whole.noise + 3 * half.noise, truncation = fabs(2 * half.mean - whole.mean);
    bool converges =
        truncation <= 1e-3 * fabs(estimate) + noise || fabs(3 * half.mean) <= fabs(whole.mean);
    if (whole.is_wild || half.is_wild || !isfinite(estimate) || !converges)
        return false;
    /* At a kink, the bend only halves with the move. */
    if (!isfinite(prediction.change))
        return 3 * half.bend <= whole.bend + noise;
    return fabs(estimate - prediction.change) >
           prediction.allowance + 4 * noise + 8 * truncation + whole.bend;
}

static eg_status try_step(struct searcher *searcher, struct group group, struct step step,
                          enum verdict *verdict)
{
    struct change whole, half;
    set_move(searcher, group, (struct step){step.length / 2, step.floor});
    TRY(make_move(searcher, &half));
    struct prediction prediction = set_move(searcher, group, step);
    TRY(make_move(searcher, &whole));
    if (!prediction.moves_all)
        return EG_OK;

    /* Richardson's extrapolation removes the error in the square of the step. */
    double estimate = (8 * half.mean - whole.mean) / 3, noise = whole.noise + 3 * half.noise;
    bool is_sharp = noise <= 1e-3 * prediction.norm || prediction.norm == 0;
    if (agrees(prediction, step, estimate, is_sharp ? noise : 0)) {
        *verdict = AGREES;
    } else if (contradicts(prediction, whole, half, estimate)) {
        *verdict = CONTRADICTED;
        searcher->search->slope = estimate / searcher->move[group.members->element];
    } else if (fabs(estimate - prediction.change) <= prediction.allowance + noise) {
        *verdict = BELOW_NOISE;
    }
    return EG_OK;
}

static eg_status try_steps(struct searcher *searcher, struct group group, enum verdict *verdict)
{
    /* Most groups pass at a glance, without the cost of a trace. */
    struct step first = steps[group.members->magnitude == 0];
    struct prediction prediction = set_move(searcher, group, first);
    struct change change;
    TRY(study_trace(searcher->search->study, NULL));
    TRY(make_move(searcher, &change));
    *verdict = agrees(prediction, first, change.mean, 0) ? AGREES : UNDECIDED;
    if (*verdict == AGREES)
        return EG_OK;

    TRY(study_trace(searcher->search->study, searcher->move));
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (*verdict == UNDECIDED || *verdict == BELOW_NOISE)
            TRY(try_step(searcher, group, steps[i], verdict));
    return EG_OK;
}

static eg_status judge(struct searcher *searcher, struct group group, enum verdict *verdict)
{
    TRY(try_steps(searcher, group, verdict));
    for (size_t i = 0; i < group.count; i++)
        searcher->move[group.members[i].element] = 0;
    return EG_OK;
}

static eg_status judge_with_live_steps(struct searcher *searcher, struct group group,
                                       enum verdict *verdict)
{
    const struct search *search = searcher->search;
    TRY(study_focus(search->study, search->variable, true));
    TRY(judge(searcher, group, verdict));
    return study_focus(search->study, search->variable, false);
}

static eg_status examine(struct searcher *searcher, struct group group)
{
    struct search *search = searcher->search;
    enum verdict verdict = UNDECIDED;
    if (searcher->moves_left > 0)
        TRY(judge(searcher, group, &verdict));
    search->was_contradicted |= verdict == CONTRADICTED;
    if (verdict == CONTRADICTED && group.count == 1 && search->excuses_kinks)
        TRY(judge_with_live_steps(searcher, group, &verdict));

    if (verdict == AGREES) {
        search->checked += group.count;
    } else if (verdict == CONTRADICTED && group.count == 1) {
        search->found = true;
        search->element = group.members->element;
    } else if (verdict == BELOW_NOISE || group.count == 1 || searcher->moves_left == 0) {
        search->unresolved += group.count;
    } else {
        size_t half = group.count / 2;
        TRY(examine(searcher, (struct group){group.members, half}));
        if (!search->found)
            TRY(examine(searcher, (struct group){group.members + half, group.count - half}));
    }
    return EG_OK;
}

/* Largest first, where a fault is clearest; then in the order of the elements. */
static int compare_members(const void *a, const void *b)
{
    const struct member *first = a, *second = b;
    if (first->magnitude != second->magnitude)
        return first->magnitude < second->magnitude ? 1 : -1;
    return first->element < second->element ? -1 : 1;
}

static double typical_value(const double *values, size_t count)
{
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += isfinite(values[i]) ? fmin(fabs(values[i]), 1) / (double)count : 0;
    return mean > 0 ? mean / 8 : 1;
}

/* Returns their number. An infinite or NaN value cannot be moved. */
static size_t list_members(struct searcher *searcher, size_t count)
{
    struct search *search = searcher->search;
    size_t listed = 0;
    for (size_t i = 0; i < count; i++) {
        double magnitude = fabs(search->gradient[i]) *
                           (fabs(searcher->values[i]) + searcher->floors[TYPICAL_VALUE]);
        if (isfinite(searcher->values[i]))
            searcher->members[listed++] = (struct member){
                i, isnan(magnitude) ? INFINITY : magnitude, random_weight(search->random)};
    }
    search->unresolved += count - listed;
    qsort(searcher->members, listed, sizeof *searcher->members, compare_members);
    return listed;
}

static eg_status examine_groups(struct searcher *searcher, size_t count)
{
    struct search *search = searcher->search;
    size_t groups = search->effort / search->study->work + 1, longest = count / groups + 1;
    size_t spare_moves = SPARE_MOVES + 16 * (groups < count ? groups : count);
    for (size_t begin = 0, end = 0; begin < count && !search->found; begin = end) {
        const struct member *members = searcher->members;
        while (end < count && end - begin < longest &&
               members[end].magnitude >= members[begin].magnitude / GROUP_RANGE)
            end++;
        /* A troublesome group must not use up the moves of the later ones. */
        searcher->moves_left = spare_moves > SPARE_MOVES / 2 ? spare_moves : SPARE_MOVES / 2;
        TRY(examine(searcher, (struct group){members + begin, end - begin}));
        spare_moves = searcher->moves_left;
    }
    return EG_OK;
}

eg_status search_gradient(struct search *search)
{
    const eg_graph *mirror = search->study->mirror;
    size_t count = count_at(mirror, search->variable);
    TRY(study_focus(search->study, search->variable, false));
    struct searcher searcher = {.search = search, .values = doubles_of(mirror, search->variable)};
    searcher.floors[TYPICAL_VALUE] = typical_value(searcher.values, count);
    searcher.floors[ONE] = 1;
    searcher.members = allocate_zeroed(count, sizeof *searcher.members);
    searcher.move = allocate_zeroed(count, sizeof *searcher.move);
    eg_status status = searcher.members && searcher.move
                           ? examine_groups(&searcher, list_members(&searcher, count))
                           : EG_OUT_OF_MEMORY;
    free(searcher.members);
    free(searcher.move);
    return status;
}

/* NOLINTEND(misc-no-recursion) */
