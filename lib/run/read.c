/* The calls that make a graph compute: eg_eval and the reads. */
#include "device/loan.h"
#include "device/transfer.h"
#include "graph/indices.h"
#include "graph/values.h"
#include "run/evaluate.h"
#include <equigrad/ops.h>

eg_status eg_eval(const eg_expr *xs, size_t n)
{
    if (n == 0)
        return EG_OK;
    TRY(tensors_check(xs, n, "eval"));
    eg_status status = evaluate_and_keep_as(xs, n, ANY_VIEW);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "eval");
}

static void release(eg_graph *graph, struct node *node)
{
    if (!node->kept || (node_is_leaf(node) && !(node->op->flags & HAS_PARAMETER)))
        return;
    node_release(graph, node);
    node->pending_uses = node->computations = 0;
    node->kept = node->keep_after_pass = false;
}

eg_status eg_release(const eg_expr *xs, size_t n)
{
    if (n == 0)
        return EG_OK;
    TRY(tensors_check(xs, n, "release"));
    eg_graph *graph = xs[0].graph_;
    for (size_t i = 0; i < n; i++) {
        release(graph, node_of(xs[i]));
        for (int which = 0; is_pair(xs[i]) && which < 2; which++)
            release(graph, &graph->nodes.items[node_of(xs[i])->arguments[which]]);
    }
    pool_tidy(graph->stream.device);
    return EG_OK;
}

/* Checks the caller's array, and requests x. */
static eg_status request_output(eg_expr x, void *out, eg_type type, size_t count)
{
    eg_graph *graph = x.graph_;
    TRY(check_output(expr_shape(x), out, count, type_size(type)));
    if (count > 0)
        graph->outputs.items[graph->outputs.count++] =
            (struct byte_range){(uintptr_t)out, (uintptr_t)out + count * type_size(type)};
    bool in_place = device_can_borrow(graph->stream.device, type) && !graph->stream.is_guarded;
    requests_add(graph, (struct request){.node = x.node_,
                                         .accepts = CONTIGUOUS_VALUE,
                                         .out_memory = in_place ? out : NULL});
    return EG_OK;
}

static eg_status outputs_begin(eg_graph *graph, size_t count)
{
    graph->outputs.count = 0;
    TRY(ARRAY_RESERVE(&graph->outputs, count));
    return requests_begin(graph, count);
}

static eg_status deliver(eg_expr x, void *out, eg_type type)
{
    const struct node *node = node_of(x);
    if (node->value->size_class == BORROWED_CLASS && node->value->memory == out)
        return EG_OK;
    return transfer_from(x.graph_->stream.device, node_operand(x.graph_, node), out, type,
                         node_count(x.graph_, node));
}

static eg_status read_live(eg_expr x, void *out, eg_type type, size_t count)
{
    TRY(outputs_begin(x.graph_, 1));
    TRY(request_output(x, out, type, count));
    TRY(requests_evaluate(x.graph_));
    eg_status status = deliver(x, out, type);
    requests_end(x.graph_);
    return status;
}

/* Downloads the words, and packs them on the host. */
static eg_status read_packed(eg_expr x, void *out, eg_type type, size_t count)
{
    eg_graph *graph = x.graph_;
    TRY(check_output(expr_shape(x), out, count, type_size(type)));
    const node_id nodes[] = {low_words(x).node_, high_node(x)};
    const size_t parts = is_pair(x) ? 2 : 1;
    TRY(ARRAY_RESERVE(&graph->fetched, parts * count));
    TRY(requests_begin(graph, parts));
    for (size_t i = 0; i < parts; i++)
        requests_add(graph, (struct request){.node = nodes[i], .accepts = CONTIGUOUS_VALUE});
    TRY(requests_evaluate(graph));
    int32_t *words = graph->fetched.items;
    eg_status status = EG_OK;
    for (size_t i = 0; i < parts && count > 0 && status == EG_OK; i++)
        status = deliver(expr_at(graph, nodes[i]), words + i * count, EG_INT32);
    requests_end(graph);
    for (size_t i = 0; i < count && status == EG_OK; i++)
        store_integer(type, out, i, parts == 2 ? join_words(words[i], words[count + i]) : words[i]);
    return status;
}

static eg_status read_narrow(eg_expr x, void *out, eg_type type, size_t count)
{
    eg_graph *graph = x.graph_;
    TRY(check_output(expr_shape(x), out, count, type_size(type)));
    const bool converts = declared_type(graph, node_of(x)) != type;
    TRY(requests_begin(graph, 1)); /* which refuses a plan's graph before that gains a node */
    x = converts ? eg_convert(x, type) : x;
    TRY(eg_expr_status(x));
    struct buffer *held;
    TRY(evaluate_and_hold(x, &held));
    const eg_status status =
        transfer_bytes_out(graph->stream.device, held->memory, out, count * type_size(type));
    pool_release(graph->stream.device, held);
    if (converts)
        (void)eg_release(&x, 1);
    return status;
}

static eg_status read_one(const char *call, eg_expr x, void *out, eg_type type, size_t count)
{
    TRY(type_check(x, type, call, "x"));
    const eg_status status = is_packed(type)   ? read_packed(x, out, type, count)
                             : is_narrow(type) ? read_narrow(x, out, type, count)
                                               : read_live(x, out, type, count);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s", call);
}

eg_status eg_read(eg_expr x, float *out, size_t count)
{
    return read_one("read", x, out, EG_FLOAT32, count);
}

eg_status eg_read_double(eg_expr x, double *out, size_t count)
{
    return read_one("read_double", x, out, EG_FLOAT64, count);
}

eg_status eg_read_indices(eg_expr x, int32_t *out, size_t count)
{
    return read_one("read_indices", x, out, EG_INT32, count);
}

eg_status eg_read_typed(eg_expr x, eg_type type, void *out, size_t count)
{
    const eg_status status = check_element_type(type);
    return status == EG_OK ? read_one("read_typed", x, out, type, count)
                           : FAIL_IN(status, "read_typed");
}

/* Lets the range at `place` sink until none below it in the heap begins later. */
static void sift_down(struct byte_range *heap, size_t count, size_t place)
{
    struct byte_range sinking = heap[place];
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && heap[child + 1].begin > heap[child].begin;
        if (heap[child].begin <= sinking.begin)
            break;
        heap[place] = heap[child];
    }
    heap[place] = sinking;
}

/* Whether any two ranges overlap. A heap sort finds out, since qsort may allocate. Spoils the
 * array. */
static bool any_overlap(struct byte_range *ranges, size_t count)
{
    for (size_t place = count / 2; place-- > 0;)
        sift_down(ranges, count, place);
    while (count > 1) {
        struct byte_range highest = ranges[0];
        ranges[0] = ranges[--count];
        sift_down(ranges, count, 0);
        if (ranges_overlap(ranges[0], highest))
            return true;
    }
    return false;
}

static eg_status read_many(const eg_expr *xs, float *const *outs, const size_t *counts, size_t n)
{
    if (!outs || !counts)
        return FAIL(EG_INVALID_ARGUMENT, "%s is NULL", outs ? "counts" : "outs");
    eg_graph *graph = xs[0].graph_;
    TRY(outputs_begin(graph, n));
    for (size_t i = 0; i < n; i++) {
        eg_status status = request_output(xs[i], outs[i], EG_FLOAT32, counts[i]);
        if (status != EG_OK)
            return FAIL_IN(status, "xs[%zu]", i);
    }
    if (any_overlap(graph->outputs.items, graph->outputs.count))
        return FAIL(EG_INVALID_ARGUMENT, "two of outs overlap");

    TRY(requests_evaluate(graph));
    eg_status status = EG_OK;
    for (size_t i = 0; i < n && status == EG_OK; i++)
        status = deliver(xs[i], outs[i], EG_FLOAT32);
    requests_end(graph);
    return status;
}

eg_status eg_read_many(const eg_expr *xs, float *const *outs, const size_t *counts, size_t n)
{
    if (n == 0)
        return EG_OK;
    TRY(exprs_check(xs, n, "read_many"));
    eg_status status = read_many(xs, outs, counts, n);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "read_many");
}
