/* Two devices compute a graph twice: node by node, which finds the first that differs even if the
 * difference would later round away, and then in one pass, as a program would. */
#include "check/devices.h"

#include "base/float_mode.h"
#include "check/dependence.h"
#include "check/options.h"
#include "check/product_bound.h"
#include "check/replica.h"
#include "device/transfer.h"
#include "run/blame.h"

#include <math.h>

/* The tolerance for a device that is not bit-exact. The relative part is twice a derivative's
 * bound of 8 ULP, since both devices may be off. The absolute part covers flushed subnormals. */
static const double inexact_ulp = 16, inexact_floor = 0x1p-100;

enum { BASELINE, OTHER, SIDES };

struct comparison {
    eg_graph *source;
    const node_list *roots;
    eg_device *devices[SIDES];
    enum { UNPROBED, EXACT, INEXACT } standard;
    bool has_reordered_products;

    node_list nodes;
    eg_graph *replicas[SIDES];
    double *values[SIDES]; /* of the node that is being compared */
    struct node_notes {
        node_id last_user;
        bool has_subnormals;
    } * notes;
};

static eg_status renew_replicas(struct comparison *comparison)
{
    for (int side = 0; side < SIDES; side++) {
        eg_graph_free(comparison->replicas[side]);
        TRY(replica_new(comparison->source, &comparison->nodes, comparison->devices[side],
                        &comparison->replicas[side]));
    }
    return EG_OK;
}

static eg_status evaluate_both(struct comparison *comparison, const node_id *nodes, size_t count)
{
    TRY(replica_evaluate(comparison->replicas[BASELINE], nodes, count));
    return replica_evaluate(comparison->replicas[OTHER], nodes, count);
}

static bool holds_integers(const struct comparison *comparison, node_id id)
{
    return comparison->source->nodes.items[id].holds_indices;
}

static eg_status fetch_both(struct comparison *comparison, node_id id)
{
    for (int side = 0; side < SIDES; side++) {
        const eg_graph *replica = comparison->replicas[side];
        free(comparison->values[side]);
        TRY(node_to_doubles(replica, &replica->nodes.items[id], &comparison->values[side]));
    }
    return EG_OK;
}

/* The first element that differs by more than both `ulp` and `floor`, or the number of elements
 * if there is none. */
static size_t first_mismatch(const struct comparison *comparison, node_id id, double ulp,
                             double floor)
{
    const double *want = comparison->values[BASELINE], *got = comparison->values[OTHER];
    size_t i = 0, count = count_at(comparison->source, id);
    while (i < count && (holds_integers(comparison, id) ? got[i] == want[i]
                                                        : ulp_distance(got[i], want[i]) <= ulp ||
                                                              fabs(got[i] - want[i]) < floor))
        i++;
    return i;
}

static void describe(const struct comparison *comparison, size_t element, const char *remark)
{
    double want = comparison->values[BASELINE][element], got = comparison->values[OTHER][element];
    report_finding(EG_DEVICES_DIFFER, comparison->devices[OTHER], element, got, want);
    message_set(last_error(), "%s: element %zu is %.9g on %s, but %.9g on %s, %.0f ULP apart",
                remark, element, got, comparison->devices[OTHER]->name, want,
                comparison->devices[BASELINE]->name, last_report()->ulp);
}

/* Probes the devices to learn whether bits must match. A probe takes longer than a small graph,
 * so this is called only once a difference has been seen. */
static eg_status choose_standard(struct comparison *comparison)
{
    const char *flaw = NULL;
    for (int side = 0; side < SIDES && !flaw; side++)
        if (comparison->devices[side]->may_be_inexact)
            TRY(eg_device_probe(comparison->devices[side], &flaw));
    comparison->standard = flaw ? INEXACT : EXACT;
    return EG_OK;
}

static bool is_held_to_bounds(const struct comparison *comparison)
{
    return comparison->standard == INEXACT || comparison->has_reordered_products;
}

static bool is_vendors_product(const struct comparison *comparison, const struct node *node)
{
    return (node->op->flags & (IS_PRODUCT | NEEDS_INTEGERS)) == IS_PRODUCT &&
           (comparison->devices[BASELINE]->blas == EG_BLAS_VENDOR ||
            comparison->devices[OTHER]->blas == EG_BLAS_VENDOR);
}

static bool reads_subnormals(const struct comparison *comparison, const struct node *node)
{
    bool found = node->op->flags & HAS_CONSTANT && fpclassify(node->constant) == FP_SUBNORMAL;
    for (int which = 0; which < node_arity(node); which++)
        found |= comparison->notes[argument_id(comparison->source, node, which)].has_subnormals;
    return found;
}

/* Gives the inexact device the baseline's value of a node, so that errors do not accumulate. */
static eg_status adopt_baseline(struct comparison *comparison, node_id id)
{
    eg_graph *replica = comparison->replicas[OTHER];
    struct buffer *drifted = replica->nodes.items[id].value;
    const size_t count = count_at(replica, id);
    const eg_type type = holds_integers(comparison, id) ? EG_INT32 : EG_FLOAT32;
    void *words = comparison->values[OTHER]; /* which have been compared */
    convert_elements(words, type, comparison->values[BASELINE], EG_FLOAT64, count);
    TRY(transfer_in(&replica->stream, words, type, (int64_t)count,
                    &replica->nodes.items[id].value));
    buffer_release(&replica->stream, drifted);
    const struct buffer *narrow =
        narrow_form(comparison->replicas[BASELINE]->nodes.items[id].value);
    if (!narrow)
        return EG_OK;
    struct buffer *adopted = replica->nodes.items[id].value;
    adopted->shared = true;
    return transfer_narrow(comparison->devices[BASELINE], narrow, comparison->devices[OTHER],
                           &adopted->narrow);
}

static eg_status compare_node(struct comparison *comparison, node_id id)
{
    const struct node *node = &comparison->source->nodes.items[id];
    size_t count = count_at(comparison->source, id);
    TRY(evaluate_both(comparison, &id, 1));
    TRY(fetch_both(comparison, id));
    last_report()->nodes_compared++;
    for (size_t i = 0; i < count; i++)
        comparison->notes[id].has_subnormals |=
            fpclassify((float)comparison->values[BASELINE][i]) == FP_SUBNORMAL;

    size_t element = first_mismatch(comparison, id, 0, 0);
    if (element == count)
        return EG_OK;
    if (is_vendors_product(comparison, node)) {
        eg_graph *baseline = comparison->replicas[BASELINE];
        TRY(first_product_mismatch(baseline, &baseline->nodes.items[id], comparison->values[OTHER],
                                   comparison->values[BASELINE], &element));
        comparison->has_reordered_products = true;
        if (element == count)
            return adopt_baseline(comparison, id);
    }
    if (comparison->standard == UNPROBED)
        TRY(choose_standard(comparison));
    if (comparison->standard == INEXACT) {
        element = first_mismatch(comparison, id, inexact_ulp, inexact_floor);
        if (element == count || reads_subnormals(comparison, node))
            return adopt_baseline(comparison, id);
    }
    describe(comparison, element, "the first node that differs");
    const eg_graph *baseline = comparison->replicas[BASELINE];
    report_inputs(baseline, &baseline->nodes.items[id]);
    return blame(comparison->source, node);
}

static void drop_value(eg_graph *replica, node_id id)
{
    buffer_release(&replica->stream, replica->nodes.items[id].value);
    replica->nodes.items[id].value = NULL;
}

static eg_status compare_each_node(struct comparison *comparison)
{
    const node_list *nodes = &comparison->nodes;
    const struct node *definitions = comparison->source->nodes.items;
    for (const node_id *id = nodes->items; id < nodes->items + nodes->count; id++)
        for (int which = 0; which < node_arity(&definitions[*id]); which++)
            comparison->notes[argument_id(comparison->source, &definitions[*id], which)].last_user =
                *id;

    TRY(renew_replicas(comparison));
    for (const node_id *id = nodes->items; id < nodes->items + nodes->count; id++) {
        TRY(compare_node(comparison, *id));
        for (int which = 0; which < node_arity(&definitions[*id]); which++) {
            node_id argument = argument_id(comparison->source, &definitions[*id], which);
            for (int side = 0; side < SIDES && comparison->notes[argument].last_user == *id; side++)
                drop_value(comparison->replicas[side], argument);
        }
    }
    return EG_OK;
}

/* Compares the roots after one fused pass. An inexact device is compared with its own
 * node-by-node results, and not with the baseline's. */
static eg_status compare_one_pass(struct comparison *comparison)
{
    const node_list *roots = comparison->roots;
    bool is_inexact = is_held_to_bounds(comparison);
    if (is_inexact)
        comparison->devices[BASELINE] = comparison->devices[OTHER];
    TRY(renew_replicas(comparison));
    for (size_t i = 0; is_inexact && i < comparison->nodes.count; i++)
        TRY(replica_evaluate(comparison->replicas[BASELINE], &comparison->nodes.items[i], 1));
    TRY(evaluate_both(comparison, roots->items, roots->count));
    for (const node_id *id = roots->items; id < roots->items + roots->count; id++) {
        TRY(fetch_both(comparison, *id));
        size_t element = first_mismatch(comparison, *id, 0, is_inexact ? inexact_floor : 0);
        if (element < count_at(comparison->source, *id)) {
            describe(comparison, element, "each node agrees on its own, but not in one pass");
            return blame(comparison->source, &comparison->source->nodes.items[*id]);
        }
    }
    return EG_OK;
}

static eg_status compare(struct comparison *comparison)
{
    TRY(find_ancestors(comparison->source, comparison->roots, &comparison->nodes));
    comparison->notes = allocate_zeroed(comparison->source->nodes.count, sizeof *comparison->notes);
    if (!comparison->notes)
        return EG_OUT_OF_MEMORY;
    last_report()->devices_compared++;
    eg_status status = compare_each_node(comparison);
    last_report()->devices_inexact += is_held_to_bounds(comparison);
    TRY(status);
    return compare_one_pass(comparison);
}

eg_status compare_devices(eg_graph *graph, const node_list *roots, eg_device *baseline,
                          eg_device *other, bool demands_exact)
{
    struct comparison comparison = {.source = graph,
                                    .roots = roots,
                                    .devices = {baseline, other},
                                    .standard = demands_exact ? EXACT : UNPROBED};
    float_mode callers = float_mode_enter();
    eg_status status = compare(&comparison);
    float_mode_leave(&callers);
    for (int side = 0; side < SIDES; side++) {
        eg_graph_free(comparison.replicas[side]);
        free(comparison.values[side]);
    }
    free(comparison.nodes.items);
    free(comparison.notes);
    return status;
}

static eg_status check_device(const eg_expr *xs, size_t n, eg_device *other,
                              const eg_check_options *options, node_list *roots)
{
    eg_device *own = xs[0].graph_->stream.device;
    if (!other)
        return FAIL(EG_INVALID_ARGUMENT, "other is NULL");
    if (eg_device_type(own) != EG_FLOAT32 || eg_device_type(other) != EG_FLOAT32)
        return FAIL(EG_INVALID_ARGUMENT, "%s and %s do not both compute in float32", own->name,
                    other->name);
    for (size_t i = 0; i < n; i++)
        TRY(ARRAY_APPEND(roots, xs[i].node_));
    return compare_devices(xs[0].graph_, roots, own, other, options->exact);
}

eg_status eg_check_device(const eg_expr *xs, size_t n, eg_device *other,
                          const eg_check_options *options)
{
    eg_check_options chosen;
    TRY(check_end(check_begin(options, &chosen), "check_device"));
    if (n == 0)
        return FAIL(EG_INVALID_ARGUMENT, "check_device: n is 0, so there is nothing to compare");
    TRY(tensors_check(xs, n, "check_device"));
    node_list roots = {0};
    eg_status status = check_device(xs, n, other, &chosen, &roots);
    free(roots.items);
    return check_end(status, "check_device");
}
