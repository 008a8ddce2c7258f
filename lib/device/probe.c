/* Finding out whether a device keeps the same-bits contract, by comparing it with the CPU. */
#include "device/device.h"

#include <equigrad/ops.h>

#include <string.h>

enum { SAMPLES = 1024 };

static eg_expr tangent_of_product(eg_expr a, eg_expr b)
{
    return eg_tan(eg_mul(a, b));
}

static eg_expr arcsine_of_product(eg_expr a, eg_expr b)
{
    return eg_asin(eg_mul(a, b));
}

/* The operands have random significands and these biased exponents. */
static const struct trial {
    const char *flaw;
    eg_expr (*build)(eg_expr a, eg_expr b);
    uint32_t exponents[2];
} trials[] = {
    {"does not round to nearest", eg_mul, {127, 127}},
    {"flushes subnormals", eg_mul, {0, 140}},
    {"flushes subnormals", eg_mul, {60, 60}},
    {"does not keep infinities", eg_mul, {200, 200}},
    {"does not round division correctly", eg_div, {127, 127}},
    {"does not round division correctly", eg_div, {10, 140}},
    {"does not round fused multiply-add correctly", tangent_of_product, {129, 129}},
    {"does not round square roots correctly", arcsine_of_product, {126, 125}},
    {"flushes subnormals in fused multiply-add", arcsine_of_product, {60, 60}},
};

static eg_status run_trial(eg_device *device, const struct trial *trial, float *results)
{
    float operands[2][SAMPLES];
    uint32_t random = 1;
    for (int i = 0; i < 2 * SAMPLES; i++) {
        random = random * 747796405U + 2891336453U;
        uint32_t bits = trial->exponents[i % 2] << 23 | random >> 9;
        memcpy(&operands[i % 2][i / 2], &bits, sizeof bits);
    }
    eg_graph *graph;
    TRY(eg_graph_new(device, &graph));
    eg_expr a = eg_input(graph, EG_SHAPE(SAMPLES), operands[0]);
    eg_expr b = eg_input(graph, EG_SHAPE(SAMPLES), operands[1]);
    eg_status status = eg_read(trial->build(a, b), results, SAMPLES);
    eg_graph_free(graph);
    return status;
}

static eg_status find_flaw(eg_device *device, eg_device *cpu, const char **flaw)
{
    for (size_t i = 0; i < sizeof trials / sizeof *trials && !*flaw; i++) {
        union {
            float values[SAMPLES];
            uint32_t bits[SAMPLES];
        } got, wanted;
        TRY(run_trial(device, &trials[i], got.values));
        TRY(run_trial(cpu, &trials[i], wanted.values));
        if (memcmp(got.bits, wanted.bits, sizeof got.bits) != 0)
            *flaw = trials[i].flaw;
    }
    return EG_OK;
}

eg_status eg_device_probe(eg_device *device, const char **flaw)
{
    if (!device || !flaw)
        return FAIL(EG_INVALID_ARGUMENT, "device_probe: %s is NULL", device ? "flaw" : "device");
    *flaw = device->traits.type == EG_FLOAT64 ? "computes in float64" : NULL;
    eg_device *cpu;
    eg_status status = eg_device_open("cpu", &cpu);
    if (status == EG_OK)
        status = find_flaw(device, cpu, flaw);
    eg_device_close(cpu);
    return status == EG_OK ? EG_OK : FAIL_IN(status, "device_probe");
}
