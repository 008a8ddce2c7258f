/* Opening a device: reading its settings, and refusing a device whose bits are not the CPU's. */
#include "check/open.h"

#include "base/array.h"
#include "base/float_mode.h"
#include "check/probe.h"
#include "device/profile.h"
#include "device/spec.h"
#include "parameter/gradients.h"
#include <stdlib.h>

static eg_status choose_fusion(enum fusion *fusion)
{
    static const char *const names[] = {"never", "auto", "always"};
    struct setting setting = read_setting("EQUIGRAD_FUSION");
    for (*fusion = FUSE_NEVER; *fusion <= FUSE_ALWAYS; ++*fusion)
        if (strcmp(*setting.text ? setting.text : "auto", names[*fusion]) == 0)
            return EG_OK;
    return FAIL(EG_INVALID_ARGUMENT, "EQUIGRAD_FUSION is \"%s\", but must be auto, always or never",
                setting.text);
}

static eg_status choose_blas(eg_blas *blas)
{
    struct setting setting = read_setting("EQUIGRAD_BLAS");
    *blas = strcmp(setting.text, "vendor") == 0 ? EG_BLAS_VENDOR : EG_BLAS_EXACT;
    if (*blas == EG_BLAS_VENDOR || !*setting.text || strcmp(setting.text, "exact") == 0)
        return EG_OK;
    return FAIL(EG_INVALID_ARGUMENT, "EQUIGRAD_BLAS is \"%s\", but must be exact or vendor",
                setting.text);
}

eg_status read_allows_inexact(bool *is_allowed)
{
    struct setting setting = read_setting("EQUIGRAD_ALLOW_INEXACT");
    *is_allowed = strcmp(setting.text, "1") == 0;
    if (*is_allowed || !*setting.text || strcmp(setting.text, "0") == 0)
        return EG_OK;
    return FAIL(EG_INVALID_ARGUMENT, "EQUIGRAD_ALLOW_INEXACT is \"%s\", but must be 0 or 1",
                setting.text);
}

eg_status refuse_inexact(eg_status status, const eg_device *device, const char *flaw)
{
    return FAIL(status,
                "%s is not bit-exact: it %s. To accept results that differ from the CPU's, set "
                "EQUIGRAD_ALLOW_INEXACT=1",
                device->name, flaw);
}

static eg_status start_device(const struct device_choice *choice, eg_device **started)
{
    enum fusion fusion;
    bool is_profiled;
    TRY(choose_fusion(&fusion));
    TRY(profile_start(&is_profiled));
    eg_device *device = allocate_zeroed(1, sizeof *device);
    if (!device)
        return EG_OUT_OF_MEMORY;
    eg_status status =
        choice->backend->open(choice->index, &device->state, &device->traits, last_error());
    if (status != EG_OK) {
        free(device);
        return FAIL_IN(status, "%s", choice->spec);
    }
    device->backend = choice->backend;
    device->fusion = choice->backend->fuses ? fusion : FUSE_NEVER;
    device->traits.wants_own_kernels = fusion != FUSE_WHERE_IT_PAYS;
    device->is_profiled = is_profiled;
    (void)snprintf(device->name, sizeof device->name, "%s %s", choice->spec, choice->entry.name);
    atomic_init(&device->users, 1);
    *started = device;
    return gradients_new_default(device);
}

/* The CPU defines the bits, and the float64 reference does not promise them. */
static bool needs_probe(const eg_device *device)
{
    return device->backend != &cpu_backend && device->backend != &reference_backend;
}

/* The caller closes `*device`, even on failure. */
static eg_status open_device(const char *spec, bool takes_inexact, eg_device **device)
{
    struct device_choice choice;
    eg_blas blas;
    bool is_allowed;
    TRY(choose_blas(&blas));
    TRY(read_allows_inexact(&is_allowed));
    for (int passed_over = 0; !*device; passed_over++) {
        TRY(spec_resolve(spec, passed_over, &choice));
        TRY(start_device(&choice, device));
        (*device)->may_be_inexact = is_allowed || (takes_inexact && !choice.is_automatic);
        if ((*device)->may_be_inexact || !needs_probe(*device))
            break;
        const char *flaw;
        eg_status status = probe_unless_passed(*device, &flaw);
        if (status != EG_OK)
            return FAIL_IN(status, "%s, while it was probed", choice.spec);
        if (flaw && !choice.is_automatic)
            return refuse_inexact(EG_UNAVAILABLE, *device, flaw);
        if (flaw) {
            eg_device_close(*device);
            *device = NULL;
        }
    }
    /* The counters are of the caller's work. */
    struct device_traits *traits = &(*device)->traits;
    traits->compilations = traits->launches = traits->transfers = traits->waits = 0;
    eg_status status = device_set_blas(*device, blas);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "%s, with EQUIGRAD_BLAS=vendor", choice.spec);
}

static eg_status open_for_caller(const char *spec, bool takes_inexact, eg_device **device)
{
    if (!device)
        return FAIL(EG_INVALID_ARGUMENT, "device_open: device is NULL");
    *device = NULL;
    float_mode callers = float_mode_enter();
    eg_status status = open_device(spec ? spec : getenv("EQUIGRAD_BACKEND"), takes_inexact, device);
    if (status != EG_OK) {
        eg_device_close(*device);
        *device = NULL;
    }
    float_mode_leave(&callers);
    if (status != EG_OK)
        return FAIL_IN(status, spec ? "device_open" : "device_open: EQUIGRAD_BACKEND");
    return EG_OK;
}

eg_status eg_device_open(const char *spec, eg_device **device)
{
    return open_for_caller(spec, false, device);
}

eg_status eg_device_open_inexact(const char *spec, eg_device **device)
{
    return open_for_caller(spec, true, device);
}
