/* Running a data set on one device, and comparing its outputs with those that are expected. */
#include "check.h"

#include "base/hash.h"

#include <math.h>
#include <stdlib.h>

/* A session has recorded a plan by its second run, unless the model allows none. */
enum { MOST_RUNS = 3 };

static eg_short_text coordinates_of(eg_shape shape, size_t element)
{
    size_t indices[EG_MAX_RANK];
    for (int axis = shape.rank; axis-- > 0; element /= (size_t)shape.sizes[axis])
        indices[axis] = element % (size_t)shape.sizes[axis];
    eg_short_text text = {""};
    for (int axis = 0, length = 0; axis < shape.rank; axis++)
        length += snprintf(text.chars + length, sizeof text.chars - (size_t)length, "%s%zu",
                           axis ? "," : "", indices[axis]);
    return text;
}

bool find_difference(struct fault *fault, enum fault_kind kind, const struct array *got,
                     const struct array *want, const struct tolerance *tolerance,
                     const char *source)
{
    const eg_short_text name = printable(got->name);
    if (!have_same_form(got, want)) {
        fault_set(fault, kind, "\"%s\" is %s, but %s%s", name.chars, array_form_text(got).chars,
                  array_form_text(want).chars, source);
        return true;
    }
    const struct difference difference = array_compare(got, want, tolerance);
    const size_t at = difference.first;
    if (difference.count == 0)
        return false;
    fault_set(fault, kind,
              "\"%s\", %s, element %zu [%s]: %s, but %s%s; %zu of %zu differ, by up to %.3g",
              name.chars, array_form_text(got).chars, at, coordinates_of(got->shape, at).chars,
              array_element_text(got, at).chars, array_element_text(want, at).chars, source,
              difference.count, got->count, difference.largest);
    fault->has_element = true;
    fault->element = at;
    fault->got = array_number(got, at);
    fault->want = array_number(want, at);
    return true;
}

static void compare_expected(struct tolerance tolerance, const struct arrays *outputs,
                             const struct arrays *expected, struct observation *observation)
{
    for (size_t i = 0; i < expected->count; i++) {
        const struct array *want = &expected->items[i];
        struct tolerance own = tolerance;
        /* Two steps of bfloat16, as ONNX's own runner allows. */
        if (want->type == EG_BFLOAT16 && own.relative > 0)
            own.relative = fmax(own.relative, 0x1p-6);
        if (find_difference(&observation->unexpected, UNEXPECTED, arrays_find(outputs, want->name),
                            want, &own, " is expected"))
            return;
    }
    observation->met_expectations = expected->count > 0;
}

struct repetition {
    eg_onnx *onnx;
    eg_device *device;
    const struct arrays *inputs;
    struct arrays first; /* the outputs of the first run */
    bool is_random;
};

/* Draws go on from run to run, so a random model's second run is held to the other devices' second
 * runs, through the hash. */
static eg_status run_again(struct repetition *repetition, eg_onnx_session *session,
                           const char *source, struct observation *observation)
{
    struct arrays outputs;
    const eg_status status =
        run_to_arrays(repetition->onnx, session, repetition->device, repetition->inputs, &outputs);
    struct fault fault = {.kind = NO_FAULT};
    for (size_t i = 0; i < outputs.count && status == EG_OK && !fault.kind; i++)
        (void)find_difference(&fault, NOT_REPEATABLE, &outputs.items[i],
                              &repetition->first.items[i], NULL, source);
    if (fault.kind &&
        draws_random_numbers(repetition->onnx, repetition->device, repetition->inputs)) {
        repetition->is_random = true;
        observation->hash = splitmix64_mix(observation->hash) ^ arrays_hash(&outputs);
    } else if (fault.kind && !observation->unsteady.kind) {
        observation->unsteady = fault;
    }
    arrays_free(&outputs);
    return status;
}

eg_status observe(const struct check_options *options, eg_onnx *onnx, eg_device *device,
                  const struct model_trial *trial, eg_onnx_session **shared,
                  struct observation *observation)
{
    struct repetition repetition = {onnx, device, .inputs = &trial->set.inputs};
    eg_onnx_session *session = NULL;
    eg_status status = eg_onnx_session_new(onnx, NULL, &session);
    if (status == EG_OK)
        status = run_to_arrays(onnx, session, device, repetition.inputs, &repetition.first);
    if (status == EG_OK) {
        observation->hash = arrays_hash(&repetition.first);
        compare_expected(options->tolerance, &repetition.first, &trial->set.expected, observation);
    }
    bool has_replayed = false;
    for (int run = 1; run < MOST_RUNS && status == EG_OK && !has_replayed && !repetition.is_random;
         run++) {
        has_replayed = eg_onnx_session_plans(session) > 0;
        status = run_again(&repetition, session, " in the session's first run", observation);
    }
    if (status == EG_OK && *shared && !repetition.is_random)
        status = run_again(&repetition, *shared, " in a session that ran no other data set",
                           observation);
    observation->has_run = status == EG_OK;
    if (status != EG_OK)
        fault_set(&observation->failed, DEVICE_ERROR, "%s", last_cause());
    arrays_free(&repetition.first);
    if (*shared)
        eg_onnx_session_free(session);
    else
        *shared = session;
    return status;
}
