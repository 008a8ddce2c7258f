/* Finding the first node of a model whose bits differ from another device's, or from a digest's. */
#include "check.h"

#include <inttypes.h>
#include <stdlib.h>

typedef eg_status value_reader(struct tracer *tracer, size_t index, struct array *array);

struct search {
    struct tracer own, peer;
    struct failure *failure;
    char source[64];
    eg_status status;
};

static void blame(struct failure *failure, const struct traced *value)
{
    fault_set_culprit(&failure->fault, printable(value->op).chars);
    failure->node = (struct blamed_node){value->node, must_format("%s", value->name),
                                         must_format("%s", value->output)};
}

/* Sets the failure's fault only if the values differ. */
static bool differs(struct search *search, value_reader *read, size_t index)
{
    struct array got, want = {0};
    search->status = read(&search->own, index, &got);
    if (search->status == EG_OK)
        search->status = read(&search->peer, index, &want);
    const bool answer =
        search->status == EG_OK &&
        find_difference(&search->failure->fault, BITS_DIFFER, &got, &want, NULL, search->source);
    array_free(&got);
    array_free(&want);
    return answer;
}

/* Keeping every value changes which nodes fuse, and may hide a fault. This search computes values
 * alone: it takes the last that differs, then bisects for an earlier one that follows one that
 * agrees. Returns `count` if all agree. */
static size_t search_fused(struct search *search, size_t count, size_t outputs)
{
    size_t wrong = count;
    for (size_t i = count, tried = 0; i-- > 0 && tried < 4 * outputs + 16; tried++) {
        if (search->status == EG_OK && differs(search, tracer_read_alone, i)) {
            wrong = i;
            break;
        }
    }
    for (size_t low = 0; wrong < count && low < wrong && search->status == EG_OK;) {
        const size_t middle = low + (wrong - low) / 2;
        if (differs(search, tracer_read_alone, middle))
            wrong = middle;
        else
            low = middle + 1;
    }
    return wrong;
}

void blame_by_peer(const struct model_trial *trial, struct runner *peer, struct failure *failure)
{
    struct search search = {.failure = failure};
    (void)snprintf(search.source, sizeof search.source, " on %s", peer->spec);
    search.status =
        tracer_open(&search.own, failure->runner->device, trial->model, &trial->set.inputs);
    if (search.status == EG_OK)
        search.status = tracer_open(&search.peer, peer->device, trial->model, &trial->set.inputs);

    /* The counts are equal unless a branch went another way, after its condition differed. */
    const size_t count =
        search.own.count < search.peer.count ? search.own.count : search.peer.count;
    size_t index = 0;
    while (index < count && search.status == EG_OK && !differs(&search, tracer_read, index))
        index++;
    if (index == count && search.status == EG_OK)
        index = search_fused(&search, count, eg_onnx_summarize(search.own.onnx)->outputs);

    if (search.status != EG_OK)
        fault_set(&failure->fault, BITS_DIFFER,
                  "the outputs differ from those%s, and the search for the node failed: %s",
                  search.source, last_cause());
    else if (index == count)
        fault_set(&failure->fault, BITS_DIFFER,
                  "a session's outputs differ from those%s, but no node does outside a session",
                  search.source);
    else
        blame(failure, &search.own.values[index]);
    failure->fault.peer = peer;
    tracer_close(&search.own);
    tracer_close(&search.peer);
}

static size_t node_of(const struct digest_entry *entry)
{
    return strtoull(entry->op.chars, NULL, 10);
}

/* A node that only one side lists, as after a change in what is folded, is passed over. */
void blame_by_digest(const struct model_trial *trial, struct saved_set saved,
                     struct failure *failure)
{
    struct tracer tracer;
    eg_status status =
        tracer_open(&tracer, failure->runner->device, trial->model, &trial->set.inputs);
    const struct digest_entry *entry = saved.nodes, *end = entry + saved.node_count;
    for (size_t i = 0; i < tracer.count && status == EG_OK && !failure->node.output; i++) {
        const struct traced *value = &tracer.values[i];
        while (entry < end && node_of(entry) < value->node)
            entry++;
        if (entry == end || node_of(entry) != value->node)
            continue;
        struct array array;
        status = tracer_read(&tracer, i, &array);
        const uint64_t hash = status == EG_OK ? array_hash(&array) : entry->hash;
        if (hash != entry->hash) {
            fault_set(&failure->fault, DIGEST_DIFFERS,
                      "\"%s\", %s: the hash is %016" PRIx64 ", but %016" PRIx64 " in the digest",
                      printable(array.name).chars, array_form_text(&array).chars, hash,
                      entry->hash);
            blame(failure, value);
        }
        array_free(&array);
        entry++;
    }
    if (status != EG_OK)
        fault_set(&failure->fault, DIGEST_DIFFERS,
                  "the outputs differ from the digest's, and the search for the node failed: %s",
                  last_cause());
    else if (!failure->node.output)
        fault_set(&failure->fault, DIGEST_DIFFERS,
                  "the outputs differ from the digest's, but no node does when each is kept");
    tracer_close(&tracer);
}
