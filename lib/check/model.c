/* eg_check_model: chooses the devices, and runs both checks. */
#include "check/devices.h"
#include "check/gradcheck.h"
#include "check/open.h"
#include "check/options.h"
#include "run/blame.h"

#include <math.h>

struct model_check {
    eg_device *cpu;
    ARRAY(eg_device *) others;
    eg_status listing;
    eg_graph *graph;
    node_list results;
};

/* Takes over the handle, and keeps each distinct float32 device other than the CPU. The float64
 * reference is used only by the gradient check. */
static eg_status add_device(struct model_check *check, eg_device *device)
{
    bool is_new =
        eg_device_type(device) == EG_FLOAT32 && strcmp(device->name, check->cpu->name) != 0;
    for (size_t i = 0; i < check->others.count; i++)
        is_new &= strcmp(device->name, check->others.items[i]->name) != 0;
    eg_status status = is_new ? ARRAY_APPEND(&check->others, device) : EG_OK;
    if (!is_new || status != EG_OK)
        eg_device_close(device);
    return status;
}

static eg_status add_spec(struct model_check *check, const char *spec)
{
    eg_device *device;
    TRY(eg_device_open_inexact(spec, &device));
    return add_device(check, device);
}

static void add_if_present(const eg_device_info *info, void *context)
{
    struct model_check *check = context;
    if (info->name && check->listing == EG_OK)
        check->listing = add_spec(check, info->spec);
}

static eg_status add_listed(struct model_check *check, const char *backends)
{
    char *list = strdup(backends), *rest = list;
    eg_status status = list ? EG_OK : FAIL(EG_OUT_OF_MEMORY, "out of host memory");
    for (const char *spec; status == EG_OK && (spec = strsep(&rest, ","));)
        status = add_spec(check, spec);
    free(list);
    return status;
}

static eg_status open_devices(struct model_check *check, eg_device *home, const char *backends)
{
    TRY(eg_device_open("cpu", &check->cpu));
    TRY(add_device(check, device_retain(home)));
    if (backends && *backends)
        return add_listed(check, backends);
    TRY(eg_device_list(add_if_present, check));
    return check->listing;
}

/* Fails on a device that is not bit-exact, even if this model's values miss its flaw, since the
 * next training step's values may not. */
static eg_status demand_exact(eg_device *device)
{
    const char *flaw;
    TRY(eg_device_probe(device, &flaw));
    if (!flaw)
        return EG_OK;
    report_finding(EG_DEVICE_INEXACT, device, 0, NAN, NAN);
    return refuse_inexact(EG_CHECK_FAILED, device, flaw);
}

/* Compares with fusion forced on. A GPU compiles a small chain only after many runs, so a single
 * pass would otherwise miss the kernels that training will use. */
static eg_status compare_as_trained(struct model_check *check, eg_device *device, bool demands_bits)
{
    const int fuses = demands_bits && !device->traits.never_fuses;
    device->fusing_checks += fuses;
    device->traits.wants_own_kernels++;
    const eg_status status =
        compare_devices(check->graph, &check->results, check->cpu, device, demands_bits);
    device->traits.wants_own_kernels--;
    device->fusing_checks -= fuses;
    return status;
}

static eg_status check_model(struct model_check *check, eg_device *device, eg_loss_builder *build,
                             void *context, const eg_check_options *given)
{
    eg_check_options options;
    TRY(check_begin(given, &options));
    if (!device || !build)
        return FAIL(EG_INVALID_ARGUMENT, "%s is NULL", device ? "build" : "device");
    bool allows_inexact;
    TRY(read_allows_inexact(&allows_inexact));
    TRY(open_devices(check, device, options.backends));
    for (size_t i = 0; i < check->others.count && !allows_inexact; i++)
        TRY(demand_exact(check->others.items[i]));
    TRY(eg_graph_new(device, &check->graph));

    eg_expr y = build(check->graph, context);
    TRY(expr_check(y, "the model", "its result"));
    if (y.graph_ != check->graph)
        return FAIL(EG_INVALID_ARGUMENT, "the model was not built in the graph that it was given");
    TRY(ARRAY_APPEND(&check->results, y.node_));
    TRY(check_gradients(y, &options, &check->results));
    for (size_t i = 0; i < check->others.count; i++)
        TRY(compare_as_trained(check, check->others.items[i], options.exact || !allows_inexact));
    return EG_OK;
}

eg_status eg_check_model(eg_device *device, eg_loss_builder *build, void *context,
                         const eg_check_options *options)
{
    struct model_check check = {0};
    eg_status status = check_model(&check, device, build, context, options);
    eg_graph_free(check.graph);
    eg_device_close(check.cpu);
    for (size_t i = 0; i < check.others.count; i++)
        eg_device_close(check.others.items[i]);
    free(check.others.items);
    free(check.results.items);
    return check_end(status, "check_model");
}
