/* Each statement names at most one new node in an argument list, so that their order is fixed. */
#include "nn/methods.h"

#include <equigrad/ops.h>

#include <math.h>

static eg_expr scaled(eg_expr x, double factor)
{
    return factor == 1 ? x : eg_mul_const(x, (float)factor);
}

/* a x + b y. */
static eg_expr mix(double a, eg_expr x, double b, eg_expr y)
{
    x = scaled(x, a);
    return eg_add(x, scaled(y, b));
}

static eg_expr running_mean(eg_expr mean, double decay, eg_expr term)
{
    return mix(decay, mean, 1 - decay, term);
}

/* Adds rate * direction to the weights, and then lets them decay. */
static void move(const struct schedule *schedule, struct step *step, double rate, eg_expr direction)
{
    step->weights = scaled(mix(1, step->weights, rate, direction), schedule->kept_share);
}

static eg_expr root_of(const struct schedule *schedule, eg_expr mean_square)
{
    return eg_sqrt(eg_add_const(mean_square, (float)schedule->epsilon));
}

static void sgd(const struct schedule *schedule, struct step *step)
{
    move(schedule, step, -schedule->rate, step->gradient);
}

static eg_expr velocity(const struct schedule *schedule, struct step *step)
{
    return step->moments[0] =
               mix(schedule->beta1, step->moments[0], -schedule->rate, step->gradient);
}

static void momentum(const struct schedule *schedule, struct step *step)
{
    move(schedule, step, 1, velocity(schedule, step));
}

static void adagrad(const struct schedule *schedule, struct step *step)
{
    step->moments[0] = eg_add(step->moments[0], eg_square(step->gradient));
    move(schedule, step, -schedule->rate,
         eg_div(step->gradient, root_of(schedule, step->moments[0])));
}

static eg_expr normalised_gradient(const struct schedule *schedule, struct step *step)
{
    step->moments[0] = running_mean(step->moments[0], schedule->beta2, eg_square(step->gradient));
    return eg_div(step->gradient, root_of(schedule, step->moments[0]));
}

static void rmsprop(const struct schedule *schedule, struct step *step)
{
    move(schedule, step, -schedule->rate, normalised_gradient(schedule, step));
}

static void adadelta(const struct schedule *schedule, struct step *step)
{
    eg_expr change = normalised_gradient(schedule, step);
    change = eg_mul(change, root_of(schedule, step->moments[1]));
    step->moments[1] = running_mean(step->moments[1], schedule->beta2, eg_square(change));
    move(schedule, step, -1, change);
}

static void track_moments(const struct schedule *schedule, struct step *step)
{
    step->moments[0] = running_mean(step->moments[0], schedule->beta1, step->gradient);
    step->moments[1] = running_mean(step->moments[1], schedule->beta2, eg_square(step->gradient));
}

static double corrected_rate(const struct schedule *schedule)
{
    return schedule->rate * sqrt(schedule->second_correction) / schedule->first_correction;
}

static eg_expr adam_direction(eg_expr mean, eg_expr mean_square, double epsilon)
{
    return eg_div(mean, eg_add_const(eg_sqrt(mean_square), (float)epsilon));
}

static void adam(const struct schedule *schedule, struct step *step)
{
    track_moments(schedule, step);
    move(schedule, step, -corrected_rate(schedule),
         adam_direction(step->moments[0], step->moments[1], schedule->epsilon));
}

static void amsgrad(const struct schedule *schedule, struct step *step)
{
    track_moments(schedule, step);
    step->moments[2] = eg_maximum(step->moments[2], step->moments[1]);
    move(schedule, step, -corrected_rate(schedule),
         adam_direction(step->moments[0], step->moments[2], schedule->epsilon));
}

/* As in PyTorch: epsilon meets the corrected root, and the decay comes first. */
static void adamw(const struct schedule *schedule, struct step *step)
{
    track_moments(schedule, step);
    eg_expr direction = adam_direction(step->moments[0], step->moments[1],
                                       schedule->epsilon * sqrt(schedule->second_correction));
    step->weights = mix(schedule->kept_share, step->weights, -corrected_rate(schedule), direction);
}

/* A parameter, or each entry of a table, is one distribution. */
static void exponentiated_gradient(const struct schedule *schedule, struct step *step)
{
    const eg_shape shape = eg_shape_of(step->weights);
    const int64_t count = (int64_t)eg_shape_count(shape);
    const int64_t rows = step->is_table && count > 0 ? shape.sizes[0] : 1;
    eg_expr change = velocity(schedule, step);
    eg_expr scores =
        eg_reshape(eg_add(eg_log(step->weights), change), EG_SHAPE(rows, count / rows));
    step->weights = scaled(eg_reshape(eg_softmax(scores, 1), shape), schedule->kept_share);
}

const struct method methods[METHOD_COUNT] = {
    [EG_SGD] = {"sgd", 0, sgd, 0.1, NAN, NAN, NAN},
    [EG_CYCLICAL_SGD] = {"cyclical_sgd", 0, sgd, 0.01, NAN, NAN, NAN},
    [EG_MOMENTUM] = {"momentum", 1, momentum, 0.01, 0.9, NAN, NAN},
    [EG_ADAGRAD] = {"adagrad", 1, adagrad, 0.1, NAN, NAN, 1e-20},
    [EG_ADADELTA] = {"adadelta", 2, adadelta, NAN, NAN, 0.95, 1e-6},
    [EG_RMSPROP] = {"rmsprop", 1, rmsprop, 0.1, NAN, 0.95, 1e-20},
    [EG_ADAM] = {"adam", 2, adam, 0.001, 0.9, 0.999, 1e-8},
    [EG_AMSGRAD] = {"amsgrad", 3, amsgrad, 0.001, 0.9, 0.999, 1e-8},
    [EG_EXPONENTIATED_GRADIENT] = {"exponentiated_gradient", 1, exponentiated_gradient, 0.1, 0.9,
                                   NAN, NAN},
    [EG_ADAMW] = {"adamw", 2, adamw, 0.001, 0.9, 0.999, 1e-8},
};

/* By squaring, since pow differs between C libraries. */
static double power(double base, uint64_t exponent)
{
    double result = 1;
    for (; exponent > 0; exponent /= 2) {
        result *= exponent % 2 ? base : 1;
        base *= base;
    }
    return result;
}

/* As in DyNet, the cycle lags one update behind. */
static double current_rate(const struct progress *progress)
{
    const double *settings = progress->settings;
    if (!(settings[EG_PEAK_RATE] > 0))
        return settings[EG_RATE];
    const uint64_t position = progress->steps - (progress->steps > 0);
    const uint64_t rise = (uint64_t)settings[EG_CYCLE_RISE], phase = position % (2 * rise);
    const double height = (double)(phase < rise ? phase : 2 * rise - phase) / (double)rise;
    return settings[EG_RATE] + (settings[EG_PEAK_RATE] - settings[EG_RATE]) * height *
                                   power(settings[EG_CYCLE_DECAY], position);
}

struct schedule next_schedule(const eg_trainer *trainer)
{
    const struct progress *progress = &trainer->progress;
    const double *settings = progress->settings, rate = current_rate(progress);
    return (struct schedule){rate,
                             settings[EG_BETA1],
                             settings[EG_BETA2],
                             settings[EG_EPSILON],
                             1 - power(settings[EG_BETA1], progress->steps + 1),
                             1 - power(settings[EG_BETA2], progress->steps + 1),
                             1 - settings[EG_WEIGHT_DECAY] *
                                     (trainer->method == EG_ADAMW ? rate : 1)};
}
