/* Fits a staircase, round(8 * a * tanh(b * x + c)) / 8, to data by gradient descent. The rounding
 * passes its gradient straight through. Runs on each device, and compares the weights bit by bit.
 */
#include <equigrad/equigrad.h>

#include <stdio.h>
#include <string.h>

enum { POINTS = 256, WEIGHTS = 3, STEPS = 300 };

struct fit {
    union {
        float weights[WEIGHTS];
        uint32_t bits[WEIGHTS];
    };
    float first_loss, last_loss;
};

static eg_expr staircase(eg_expr x, eg_expr a, eg_expr b, eg_expr c)
{
    eg_expr smooth = eg_mul(a, eg_tanh(eg_add(eg_mul(b, x), c)));
    return eg_mul_const(eg_round(eg_mul_const(smooth, 8), EG_STRAIGHT_THROUGH), 0.125F);
}

static eg_expr mean_squared_error(eg_graph *graph, eg_parameter **weights)
{
    static const float truth[WEIGHTS] = {1.5F, 2, -0.5F};
    float points[POINTS];
    for (int i = 0; i < POINTS; i++)
        points[i] = (float)(2 * i - POINTS) * 2 / POINTS;
    eg_expr x = eg_input(graph, eg_batched(EG_SCALAR, POINTS), points);

    eg_expr known[WEIGHTS], learnt[WEIGHTS];
    for (int i = 0; i < WEIGHTS; i++) {
        known[i] = eg_input(graph, EG_SCALAR, &truth[i]);
        learnt[i] = eg_use(graph, weights[i]);
    }
    eg_expr data = staircase(x, known[0], known[1], known[2]);
    eg_expr error = eg_sub(staircase(x, learnt[0], learnt[1], learnt[2]), data);
    return eg_mul_const(eg_sum(eg_mul(error, error), EG_ALL_AXES), 1.0F / POINTS);
}

static eg_status descend(eg_graph *graph, eg_gradients *gradients, eg_parameter **weights,
                         float *loss_before)
{
    eg_graph_clear(graph);
    eg_gradients_clear(gradients);
    eg_expr loss = mean_squared_error(graph, weights);
    eg_status status = eg_backward(loss);
    for (int i = 0; i < WEIGHTS && status == EG_OK; i++) {
        eg_expr change = eg_mul_const(eg_use_gradient(graph, gradients, weights[i]), 0.7F);
        status = eg_parameter_assign(weights[i], eg_sub(eg_use(graph, weights[i]), change));
    }
    return status == EG_OK ? eg_read(loss, loss_before, 1) : status;
}

static eg_status train(const char *spec, struct fit *fit)
{
    eg_device *device;
    eg_graph *graph = NULL;
    eg_parameter *weights[WEIGHTS] = {NULL};
    eg_status status = eg_device_open(spec, &device);
    if (status == EG_OK)
        status = eg_graph_new(device, &graph);
    for (int i = 0; i < WEIGHTS && status == EG_OK; i++)
        status = eg_parameter_new(device, "weight", EG_SCALAR, &(float){0.5F}, &weights[i]);

    for (int step = 0; step < STEPS && status == EG_OK; step++)
        status = descend(graph, eg_default_gradients(device), weights,
                         step ? &fit->last_loss : &fit->first_loss);

    for (int i = 0; i < WEIGHTS; i++) {
        if (status == EG_OK)
            status = eg_parameter_read(weights[i], &fit->weights[i], 1);
        eg_parameter_free(weights[i]);
    }
    eg_graph_free(graph);
    eg_device_close(device);
    return status;
}

struct tally {
    struct fit first;
    int fits, differing, failures;
};

static void fit_on(const eg_device_info *info, void *context)
{
    struct tally *tally = context;
    struct fit fit;
    if (strncmp(info->spec, "reference", strlen("reference")) == 0)
        return;
    if (!info->name) {
        printf("%-9s not found: %s\n", info->spec, info->problem);
    } else if (train(info->spec, &fit) != EG_OK) {
        printf("%-9s failed: %s\n", info->spec, eg_last_error());
        tally->failures++;
    } else {
        printf("%-9s loss %.4f -> %.6f   a=%.9g b=%.9g c=%.9g   %s\n", info->spec, fit.first_loss,
               fit.last_loss, fit.weights[0], fit.weights[1], fit.weights[2], info->name);
        if (tally->fits++ == 0)
            tally->first = fit;
        tally->differing += memcmp(fit.bits, tally->first.bits, sizeof fit.bits) != 0;
    }
}

int main(void)
{
    struct tally tally = {0};
    printf("Fitting round(8 * a * tanh(b * x + c)) / 8 to data made with a=1.5, b=2, c=-0.5:\n");
    if (eg_device_list(fit_on, &tally) != EG_OK || tally.failures > 0 || tally.fits == 0)
        return 1;
    if (tally.differing > 0)
        printf("The results differ. `equigrad devices` says which devices are bit-exact.\n");
    else if (tally.fits > 1)
        printf("The results are identical, bit for bit, on all %d devices.\n", tally.fits);
    return tally.differing > 0;
}
