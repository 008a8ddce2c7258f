/* Gives a function a gradient rule of its own, and checks a model that uses it. With the argument
 * "wrong", the rule has a slip in it. */
#include <equigrad/equigrad.h>

#include <stdio.h>
#include <string.h>

struct model {
    eg_parameter *weights;
    float slip;
};

/* The slope of x tanh(x) is tanh(x) + x / cosh(x)^2. */
static eg_expr soft_abs_gradient(const eg_rule_step *step, void *context)
{
    const struct model *model = context;
    eg_expr x = step->inputs[0], cosh = eg_cosh(x);
    eg_expr tail = eg_mul_const(eg_div(eg_div(x, cosh), cosh), model->slip);
    return eg_mul(step->upstream, eg_add(eg_tanh(x), tail));
}

static eg_expr soft_abs(eg_expr x, struct model *model)
{
    static const eg_rule rule = {sizeof rule, .name = "soft_abs", .gradient = soft_abs_gradient};
    return eg_with_gradient(eg_mul(x, eg_tanh(x)), &x, 1, &rule, model);
}

static eg_expr loss(eg_graph *graph, void *context)
{
    struct model *model = context;
    eg_expr x = eg_input(graph, eg_batched(EG_SHAPE(3), 2), (float[]){1, 2, 3, -1, 0.5F, 2});
    eg_expr errors = eg_sum(eg_mul(eg_use(graph, model->weights), x), EG_ITEM_AXES);
    return eg_sum(soft_abs(errors, model), EG_ALL_AXES);
}

int main(int argc, char **argv)
{
    struct model model = {.slip = argc > 1 && strcmp(argv[1], "wrong") == 0 ? 1.01F : 1};
    eg_device *device;
    eg_status status = eg_device_open(NULL, &device);
    if (status == EG_OK)
        status = eg_parameter_new(device, "weights", EG_SHAPE(3), (float[]){0.5F, -0.25F, 0.125F},
                                  &model.weights);
    if (status == EG_OK)
        status = eg_check_model(device, loss, &model, NULL);

    const eg_report *report = eg_last_report();
    if (status == EG_OK)
        printf("%zu gradients agree with finite differences, and %zu other devices with the CPU\n",
               report->elements_checked, report->devices_compared);
    else
        (void)fprintf(stderr, "%s\n", eg_last_error());
    eg_parameter_free(model.weights);
    eg_device_close(device);
    return status != EG_OK;
}
