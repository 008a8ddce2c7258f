/* Attention over key/value caches: for each sequence, two appends and the ordinary op. */
#include "ops/append.h"
#include "ops/attention.h"
#include "ops/movement.h"
#include "store/kv_cache.h"

static const char call[] = "attend_cached";

/* The keys' log, which the values' follows. */
static struct token_log *logs_of(const eg_kv_span *span, int64_t layer)
{
    return &span->cache->logs[2 * layer];
}

static eg_status check_log(const eg_kv_span *span, struct token_log *log, eg_expr x,
                           const char *name)
{
    const int64_t length = log_settle(&span->cache->settings, log), *sizes = expr_shape(x)->sizes;
    if (log->states.count > 0 && (log->heads != sizes[1] || log->size != sizes[2]))
        return FAIL(EG_INVALID_ARGUMENT,
                    "%s has shape %s, but the layer's tokens are {%" PRId64 ",%" PRId64 "}", name,
                    SHAPE_TEXT(expr_shape(x)), log->heads, log->size);
    if (span->start < 0 || span->start > length)
        return FAIL(EG_INVALID_ARGUMENT,
                    "start is %" PRId64 ", but the layer holds %" PRId64
                    " tokens (a graph loses those that it has not computed when it is cleared)",
                    span->start, length);
    const struct log_state before = log_state_with(log, span->start);
    if (!is_written(&before) && before.writer.graph_ != x.graph_)
        return FAIL(EG_INVALID_ARGUMENT,
                    "another graph has yet to compute the cache's last tokens");
    return EG_OK;
}

static eg_status check_span(const eg_kv_span *span, int64_t layer, eg_expr k, eg_expr v)
{
    const eg_kv_cache *cache = span->cache;
    const eg_device *device = k.graph_->stream.device;
    if (!cache)
        return FAIL(EG_INVALID_ARGUMENT, "cache is NULL");
    if (cache->is_listed)
        return FAIL(EG_INVALID_ARGUMENT, "an earlier span has the same cache");
    if (cache->settings.device != device)
        return FAIL(EG_INVALID_ARGUMENT,
                    "the cache lives on one device (%s), and the graph on another (%s)",
                    cache->settings.device->name, device->name);
    if (cache->planned_in != (k.graph_->is_planned ? k.graph_ : NULL))
        return FAIL(EG_INVALID_ARGUMENT, "a plan's graph takes only its own stand-ins from "
                                         "eg_plan_cache, and no other graph takes those");
    TRY(ledger_report(cache->ledger));
    if (layer < 0 || layer >= cache->layers)
        return FAIL(EG_INVALID_ARGUMENT,
                    "layer is %" PRId64 ", but the cache has %" PRId64 " layers", layer,
                    cache->layers);
    if (span->count < 0 || span->count > expr_shape(k)->sizes[0])
        return FAIL(EG_INVALID_ARGUMENT, "count is %" PRId64 ", but k has shape %s", span->count,
                    SHAPE_TEXT(expr_shape(k)));
    if (cache->planned_in && logs_of(span, layer)->states.count > 0)
        return FAIL(EG_UNAVAILABLE, "the step adds to one layer twice, so it cannot be replayed");
    TRY(check_log(span, logs_of(span, layer), k, "k"));
    return check_log(span, logs_of(span, layer) + 1, v, "v");
}

static eg_status check_spans(const eg_kv_span *spans, size_t n, int64_t layer, eg_expr k, eg_expr v)
{
    const int64_t tokens = expr_shape(k)->sizes[0];
    if (!spans && n > 0)
        return FAIL(EG_INVALID_ARGUMENT, "spans is NULL");
    eg_status status = EG_OK;
    size_t checked = 0;
    int64_t total = 0;
    for (; checked < n && total <= tokens &&
           (status = check_span(&spans[checked], layer, k, v)) == EG_OK;
         checked++) {
        spans[checked].cache->is_listed = true;
        total += spans[checked].count;
    }
    for (size_t i = 0; i < checked; i++)
        spans[i].cache->is_listed = false;
    if (status != EG_OK)
        return FAIL_IN(status, "spans[%zu]", checked);
    if (total != tokens)
        return FAIL(EG_INVALID_ARGUMENT, "k has %" PRId64 " tokens, but the spans have %s", tokens,
                    total < tokens ? "fewer" : "more");
    return EG_OK;
}

static eg_status check_new_tokens(const eg_shape *q, const eg_shape *k, const eg_shape *v,
                                  const eg_attend_options *options)
{
    if (options->mask || options->bias)
        return FAIL(EG_INVALID_ARGUMENT, "options.%s must be NULL",
                    options->mask ? "mask" : "bias");
    if (q->batch != 1 || k->batch != 1 || v->batch != 1 || q->sizes[0] != k->sizes[0])
        return FAIL(EG_INVALID_ARGUMENT,
                    "q, k and v have shapes %s, %s and %s, but must have as many tokens as each "
                    "other, and no batch",
                    SHAPE_TEXT(q), SHAPE_TEXT(k), SHAPE_TEXT(v));
    if (q->sizes[1] == 0 || k->sizes[2] == 0 || v->sizes[2] == 0)
        return FAIL(EG_INVALID_ARGUMENT,
                    "q, k and v have shapes %s, %s and %s, but a token must not be empty",
                    SHAPE_TEXT(q), SHAPE_TEXT(k), SHAPE_TEXT(v));
    return EG_OK;
}

/* `xs` has q, k and v, and the span's tokens are those from `first` on. */
static eg_expr attend_span(const eg_expr *xs, int64_t first, const eg_kv_span *span, int64_t layer,
                           const eg_attend_options *options)
{
    eg_expr own[ATTENTION_MASK];
    for (int i = 0; i < ATTENTION_MASK; i++) {
        own[i] = span->count == expr_shape(xs[i])->sizes[0]
                     ? xs[i]
                     : slice_of(xs[i], dim_bit(1), first, span->count, 1);
        if (i != ATTENTION_QUERIES && expr_is_live(own[i]))
            own[i] = append_tokens(&span->cache->settings,
                                   logs_of(span, layer) + i - ATTENTION_KEYS, span->start, own[i]);
        if (!expr_is_live(own[i]))
            return own[i];
    }
    return attend(own[ATTENTION_QUERIES], own[ATTENTION_KEYS], own[ATTENTION_VALUES], options,
                  true);
}

static eg_expr attend_spans(const eg_expr *xs, const eg_kv_span *spans, size_t n, int64_t layer,
                            const eg_attend_options *options)
{
    eg_graph *graph = xs->graph_;
    REQUIRE(call, ARRAY_RESERVE(&graph->parts, n));
    size_t count = 0;
    int64_t first = 0;
    for (const eg_kv_span *span = spans; first < expr_shape(*xs)->sizes[0]; span++) {
        if (span->count == 0)
            continue;
        const eg_expr part = attend_span(xs, first, span, layer, options);
        if (!expr_is_live(part))
            return part;
        graph->parts.items[count++] = part;
        first += span->count;
    }
    return count > 0 ? eg_concat(graph->parts.items, count, 0)
                     : attend(xs[ATTENTION_QUERIES], xs[ATTENTION_KEYS], xs[ATTENTION_VALUES],
                              options, true);
}

eg_expr eg_attend_cached(eg_expr q, eg_expr k, eg_expr v, const eg_kv_span *spans, size_t n,
                         int64_t layer, const eg_attend_options *options)
{
    REQUIRE_LIVE(call, q, k, v);
    eg_attend_options chosen;
    REQUIRE(call, check_attention(q, k, v, options, &chosen));
    REQUIRE(call, check_new_tokens(expr_shape(q), expr_shape(k), expr_shape(v), &chosen));
    REQUIRE(call, check_spans(spans, n, layer, k, v));
    chosen.causal = true;
    const eg_expr result =
        named(call, attend_spans((eg_expr[]){q, k, v}, spans, n, layer, &chosen));
    for (size_t i = 0; expr_is_live(result) && i < 2 * n; i++) {
        const eg_kv_span *span = &spans[i / 2];
        if (span->count > 0)
            log_commit(&span->cache->settings, logs_of(span, layer) + i % 2);
        else
            log_cut(&span->cache->settings, logs_of(span, layer) + i % 2, span->start);
    }
    return result;
}
