/* Recording and replaying a token's step. */
#include "decoder.h"

#include "support/program.h"

static void record(struct decoder *decoder)
{
    must(eg_plan_new(decoder->llama->device, &decoder->plan));
    eg_plan *plan = decoder->plan;
    struct llama planned = *decoder->llama;
    planned.graph = eg_plan_graph(plan);
    decoder->token = eg_plan_input_indices(plan, EG_SHAPE(1));
    decoder->position = eg_plan_input_indices(plan, EG_SHAPE(1));
    const eg_kv_span span = {eg_plan_cache(plan, decoder->cache), 0, 1};
    eg_random *random = eg_plan_random(plan, &decoder->random, 1);
    must(span.cache && random ? EG_OK : EG_OUT_OF_MEMORY);

    eg_expr state = build_states(&planned, decoder->token, decoder->position, &span, 1, 0);
    const size_t count = decoder->read_logits(logits_of(&planned, state), random, decoder->context,
                                              decoder->replayed);
    decoder->has_recorded = is_recorded(eg_plan_record(plan, decoder->replayed, count));
}

void decode(struct decoder *decoder, const int32_t *tokens, int64_t count)
{
    if (count == 1 && !decoder->plan)
        record(decoder);
    decoder->has_replayed = count == 1 && decoder->has_recorded;
    if (decoder->has_replayed) {
        /* A graph that still held the cache's rows would make a run copy them after a cut. */
        eg_graph_clear(decoder->llama->graph);
        const int32_t position = (int32_t)eg_kv_cache_length(decoder->cache);
        must(eg_plan_set_indices(decoder->plan, decoder->token, tokens, 1));
        must(eg_plan_set_indices(decoder->plan, decoder->position, &position, 1));
        must(eg_plan_run(decoder->plan));
        return;
    }
    eg_expr logits = logits_of(decoder->llama, feed(decoder->llama, decoder->cache, tokens, count));
    must(eg_eval(decoder->plain,
                 decoder->read_logits(logits, &decoder->random, decoder->context, decoder->plain)));
}

void read_result(const struct decoder *decoder, size_t which, float *out, size_t count)
{
    must(decoder->has_replayed ? eg_plan_read(decoder->plan, decoder->replayed[which], out, count)
                               : eg_read(decoder->plain[which], out, count));
}

int32_t read_index_result(const struct decoder *decoder, size_t which)
{
    int32_t index;
    must(decoder->has_replayed
             ? eg_plan_read_indices(decoder->plan, decoder->replayed[which], &index, 1)
             : eg_read_indices(decoder->plain[which], &index, 1));
    return index;
}

void close_decoder(const struct decoder *decoder)
{
    eg_plan_free(decoder->plan);
}
