/* test_onnx_cases FOLDER: takes each case that make_cases.py wrote through eg_onnx_apply, checks
 * its gradients, and holds a batch of two to two single runs. */
#include "equigrad/onnx/data_set.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PORTS = 64 };

/* The second item holds each input's elements in reverse, so they stay in the op's domain. */
enum items { FIRST, SECOND, BOTH };

struct trial {
    const char *folder;
    eg_onnx *onnx;
    struct data_set set;
    size_t output_count;
    bool batches_integers; /* only where there are no numbers, since integers may be a shape */
};

static eg_device *device;
static eg_graph *graph;
static size_t failures, gradients_checked, batches_checked;

static void report(const struct trial *trial, const char *part, const char *cause)
{
    printf("FAILED %s: %s: %s\n", trial->folder, part, cause);
    failures++;
}

static bool is_marked(const struct trial *trial, const char *mark)
{
    char *path = must_format("%s/%s", trial->folder, mark);
    const bool answer = access(path, F_OK) == 0;
    free(path);
    return answer;
}

static eg_expr input_of(const struct array *array, enum items items)
{
    const size_t size = element_size(array->type), bytes = array->count * size;
    char *pair = must_resize(NULL, 2, bytes ? bytes : 1);
    memcpy(pair, array->data, bytes);
    for (size_t i = 0; i < array->count; i++)
        memcpy(pair + 2 * bytes - (i + 1) * size, pair + i * size, size);
    const eg_expr x = eg_input_typed(graph, eg_batched(array->shape, items == BOTH ? 2 : 1),
                                     array->type, pair + (items == SECOND ? bytes : 0));
    free(pair);
    return x;
}

/* Sets `*draws` if the model drew random numbers. */
static eg_status apply(const struct trial *trial, enum items items, eg_onnx_expr *outputs,
                       bool *draws)
{
    eg_onnx_expr inputs[MOST_PORTS];
    for (size_t i = 0; i < trial->set.inputs.count; i++) {
        const struct array *array = &trial->set.inputs.items[i];
        const bool is_batched = trial->batches_integers || !eg_type_is_integer(array->type);
        inputs[i] = (eg_onnx_expr){array->name, input_of(array, is_batched ? items : FIRST)};
    }
    for (size_t i = 0; i < trial->output_count; i++)
        outputs[i] = (eg_onnx_expr){.name = eg_onnx_output_at(trial->onnx, i)->name};
    eg_random random = {0};
    const eg_onnx_options options = {sizeof options, .random = &random};
    const eg_status status = eg_onnx_apply(trial->onnx, graph, inputs, trial->set.inputs.count,
                                           outputs, trial->output_count, &options);
    *draws |= random.counter != 0;
    return status;
}

/* Finite differences cannot judge a special value, or a result that is rounded to 16 bits. */
static bool suits_finite_differences(const struct trial *trial)
{
    const struct arrays *inputs = &trial->set.inputs;
    for (const struct array *x = inputs->items; x < inputs->items + inputs->count; x++) {
        for (size_t i = 0; i < x->count; i++)
            if (!isfinite(array_number(x, i)) || x->type == EG_FLOAT16 || x->type == EG_BFLOAT16)
                return false;
    }
    return !is_marked(trial, "no_gradient");
}

static void check_gradients(const struct trial *trial, const eg_onnx_expr *outputs)
{
    for (size_t i = 0; i < trial->output_count; i++) {
        if (eg_type_is_integer(eg_type_of(outputs[i].expr)))
            continue;
        const eg_status status = eg_check_gradients(outputs[i].expr, NULL);
        if (status == EG_OK)
            gradients_checked++;
        else if (status != EG_CHECK_FAILED || eg_last_report()->finding != EG_NOTHING_CHECKED)
            report(trial, "gradient", eg_last_error());
    }
}

/* A batch cannot pass where a shape or a branch depends on the data, and nor can a plan. */
static bool has_plan(const struct trial *trial)
{
    eg_onnx_session *session = NULL;
    eg_status status = eg_onnx_session_new(trial->onnx, NULL, &session);
    for (int run = 0; run < 2 && status == EG_OK; run++) {
        struct arrays outputs;
        status = run_to_arrays(trial->onnx, session, device, &trial->set.inputs, &outputs);
        arrays_free(&outputs);
    }
    const bool answer = status == EG_OK && eg_onnx_session_plans(session) > 0;
    eg_onnx_session_free(session);
    return answer;
}

/* An output that depends on no batched input may stay a single item. */
static void compare_item(const struct trial *trial, eg_expr both, eg_expr single, size_t item)
{
    struct array got, want = {0};
    if (array_of_expr(both, "", &got) != EG_OK || array_of_expr(single, "", &want) != EG_OK) {
        report(trial, "batch", eg_last_error());
    } else {
        struct array part = {"", got.type, eg_batched(got.shape, 1), want.count, got.data};
        if (got.shape.batch == 2)
            part.data = (char *)got.data + item * (got.count / 2) * element_size(got.type);
        if (got.shape.batch > 2 || !have_same_form(&part, &want))
            report(trial, "batch", "an item has another shape than a single run's");
        else if (array_compare(&part, &want, NULL).count > 0)
            report(trial, "batch", "an item has other bits than a single run's");
    }
    array_free(&got);
    array_free(&want);
}

static void check_batch(const struct trial *trial, const eg_onnx_expr *first)
{
    eg_onnx_expr second[MOST_PORTS], both[MOST_PORTS];
    bool draws = false;
    if (apply(trial, SECOND, second, &draws) != EG_OK ||
        apply(trial, BOTH, both, &draws) != EG_OK) {
        report(trial, "batch", eg_last_error());
        return;
    }
    for (size_t i = 0; i < trial->output_count; i++) {
        compare_item(trial, both[i].expr, first[i].expr, 0);
        compare_item(trial, both[i].expr, second[i].expr, 1);
    }
    batches_checked++;
}

static void check_loaded(struct trial *trial)
{
    trial->output_count = eg_onnx_summarize(trial->onnx)->outputs;
    trial->batches_integers = true;
    for (size_t i = 0; i < trial->set.inputs.count; i++)
        trial->batches_integers &= eg_type_is_integer(trial->set.inputs.items[i].type);
    eg_onnx_expr outputs[MOST_PORTS];
    bool draws = false;
    if (trial->output_count > MOST_PORTS || trial->set.inputs.count > MOST_PORTS) {
        report(trial, "ports", "there are too many");
    } else if (apply(trial, FIRST, outputs, &draws) != EG_OK) {
        report(trial, "apply", eg_last_error());
    } else {
        if (!draws && !is_marked(trial, "no_batch") && has_plan(trial))
            check_batch(trial, outputs);
        if (suits_finite_differences(trial))
            check_gradients(trial, outputs);
    }
    eg_graph_clear(graph);
}

static void check_case(const char *folder)
{
    struct trial trial = {.folder = folder};
    if (is_marked(&trial, "refused"))
        return;
    char *model = must_format("%s/model.onnx", folder),
         *data = must_format("%s/test_data_set_0", folder);
    char *error = eg_onnx_load(device, model, &trial.onnx) == EG_OK
                      ? read_test_inputs(trial.onnx, data, &trial.set)
                      : must_format("%s", eg_last_error());
    if (error)
        report(&trial, "load", error);
    else
        check_loaded(&trial);
    data_set_free(&trial.set);
    eg_onnx_free(trial.onnx);
    free(error);
    free(model);
    free(data);
}

int main(int argc, char **argv)
{
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc != 2 || eg_device_open(NULL, &device) != EG_OK ||
        eg_graph_new(device, &graph) != EG_OK)
        return 1;
    glob_t folders = {0};
    const bool has_cases = chdir(argv[1]) == 0 && glob("*/*", 0, NULL, &folders) == 0;
    for (size_t i = 0; i < folders.gl_pathc; i++)
        check_case(folders.gl_pathv[i]);
    printf("%zu cases: %zu gradients and %zu batches checked, %zu failures\n", folders.gl_pathc,
           gradients_checked, batches_checked, failures);
    globfree(&folders);
    eg_graph_free(graph);
    eg_device_close(device);
    return !has_cases ? 77 : failures > 0 || gradients_checked == 0 || batches_checked == 0;
}
