/* Digests of models. A data set has four entries, "model", "weights", "inputs" and "outputs", and
 * then one for each output of each node, named by the node's number. A set is found by its
 * contents, since its path may differ between machines. */
#include "check.h"

#include "base/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum part { MODEL, WEIGHTS, INPUTS, OUTPUTS, PART_COUNT };
static const char *const part_names[PART_COUNT] = {"model", "weights", "inputs", "outputs"};

/* The weights have a hash of their own, because they may lie in other files. */
char *identify_model(const eg_onnx *onnx, const char *path, struct identity *identity)
{
    if (eg_model_hash(eg_onnx_model(onnx), &identity->weights) != EG_OK)
        return must_format("%s", last_cause());
    FILE *file = fopen(path, "rbe");
    char chunk[1 << 16];
    identity->model = 0;
    for (size_t length; file && (length = fread(chunk, 1, sizeof chunk, file)) > 0;)
        identity->model = XXH3_64bits_withSeed(chunk, length, identity->model);
    char *error = !file || ferror(file)
                      ? must_format("%s: %s", printable(path).chars, strerror(errno))
                      : NULL;
    if (file)
        (void)fclose(file);
    return error;
}

/* A sum, so that the order in which the inputs were given does not count. */
uint64_t identify_inputs(const struct arrays *inputs)
{
    uint64_t sum = 0;
    for (const struct array *input = inputs->items; input < inputs->items + inputs->count; input++)
        sum += splitmix64_mix(fnv1a(array_hash(input), input->name, strlen(input->name)));
    return sum;
}

static bool starts_a_set(const struct digest *digest, size_t index)
{
    for (size_t part = 0; part < PART_COUNT; part++)
        if (index + part >= digest->count ||
            strcmp(digest->entries[index + part].op.chars, part_names[part]) != 0)
            return false;
    return true;
}

char *find_saved_set(const struct digest *digest, struct identity identity, struct saved_set *saved)
{
    static const char *const causes[] = {
        [MODEL] = "the digest is of another model: none in it has this file's contents",
        [WEIGHTS] = "the digest is of other weights: the model's external data differs",
        [INPUTS] = "the digest has this model, but with other inputs"};
    const uint64_t wanted[] = {identity.model, identity.weights, identity.inputs};
    size_t most_equal = 0;
    for (size_t i = 0; i < digest->count; i++) {
        if (!starts_a_set(digest, i))
            continue;
        const struct digest_entry *set = &digest->entries[i];
        size_t equal = 0;
        while (equal < OUTPUTS && set[equal].hash == wanted[equal])
            equal++;
        if (equal == OUTPUTS) {
            size_t end = i + PART_COUNT;
            while (end < digest->count && !starts_a_set(digest, end))
                end++;
            *saved = (struct saved_set){set[OUTPUTS].hash, set + PART_COUNT, end - i - PART_COUNT};
            return NULL;
        }
        most_equal = equal > most_equal ? equal : most_equal;
    }
    return must_format("%s", causes[most_equal]);
}

char *save_set(struct digest *digest, const struct model_trial *trial, eg_device *device,
               uint64_t outputs)
{
    const uint64_t parts[PART_COUNT] = {trial->identity.model, trial->identity.weights,
                                        trial->identity.inputs, outputs};
    for (size_t part = 0; part < PART_COUNT; part++)
        digest_add(digest, part_names[part], parts[part]);
    struct tracer tracer;
    eg_status status = tracer_open(&tracer, device, trial->model, &trial->set.inputs);
    for (size_t i = 0; i < tracer.count && status == EG_OK; i++) {
        struct array array;
        char number[24];
        (void)snprintf(number, sizeof number, "%zu", tracer.values[i].node);
        status = tracer_read(&tracer, i, &array);
        if (status == EG_OK)
            digest_add(digest, number, array_hash(&array));
        array_free(&array);
    }
    char *error = status == EG_OK ? NULL : must_format("%s", last_cause());
    tracer_close(&tracer);
    return error;
}
