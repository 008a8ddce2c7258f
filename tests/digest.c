/* Prints a hash of each op's values and gradients on the harness's samples, so that a build for
 * another processor, run under an emulator, can be compared with this one. */
#include "harness/samples.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct digest {
    eg_graph *graph;
    struct outcome outcome;
    uint64_t hash;
    bool failed;
};

static void add_trial(const struct trial *trial, void *context)
{
    struct digest *digest = context;
    digest->failed |= trial_run(trial, digest->graph, &digest->outcome) != EG_OK;
    for (int result = 0; !digest->failed && result < digest->outcome.count; result++) {
        const struct tensor *tensor = &digest->outcome.results[result];
        for (size_t i = 0; i < tensor->count; i++) {
            uint32_t bits = UINT32_MAX;
            if (!isnan(tensor->data[i]))
                memcpy(&bits, &(float){(float)tensor->data[i]}, sizeof bits);
            digest->hash = (digest->hash ^ bits) * UINT64_C(0x9e3779b97f4a7c15);
            digest->hash ^= digest->hash >> 29;
        }
    }
}

int main(void)
{
    eg_device *device;
    struct digest digest = {0};
    digest.failed =
        eg_device_open(NULL, &device) != EG_OK || eg_graph_new(device, &digest.graph) != EG_OK;
    (void)fprintf(stderr, "%s\n", eg_device_name(device));
    for (int i = 0; i < OP_COUNT && !digest.failed; i++) {
        struct sampler sampler = {.graph = digest.graph, .visit = add_trial, .context = &digest};
        digest.hash = 0;
        sample_op(&sampler, &op_records[i]);
        sweep_op(&sampler, &op_records[i], 65521);
        printf("%s %016" PRIx64 "\n", op_records[i].name, digest.hash);
    }
    if (digest.failed)
        (void)fprintf(stderr, "%s\n", eg_last_error());
    outcome_free(&digest.outcome);
    eg_graph_free(digest.graph);
    eg_device_close(device);
    return digest.failed;
}
