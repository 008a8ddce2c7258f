/* The methods, and the constants that backends/loops/update_rules.h applies. */
#include "nn/methods.h"

#include <float.h>
#include <math.h>

const struct method methods[METHOD_COUNT] = {
    [EG_SGD] = {"sgd", 0, 0, SGD_RULE, 0.1, NAN, NAN, NAN},
    [EG_CYCLICAL_SGD] = {"cyclical_sgd", 0, 0, SGD_RULE, 0.01, NAN, NAN, NAN},
    [EG_MOMENTUM] = {"momentum", 1, 1, MOMENTUM_RULE, 0.01, 0.9, NAN, NAN},
    [EG_ADAGRAD] = {"adagrad", 1, 0, ADAGRAD_RULE, 0.1, NAN, NAN, 1e-20},
    [EG_ADADELTA] = {"adadelta", 2, 0, ADADELTA_RULE, NAN, NAN, 0.95, 1e-6},
    [EG_RMSPROP] = {"rmsprop", 1, 0, RMSPROP_RULE, 0.1, NAN, 0.95, 1e-20},
    [EG_ADAM] = {"adam", 2, 1, ADAM_RULE, 0.001, 0.9, 0.999, 1e-8},
    [EG_AMSGRAD] = {"amsgrad", 3, 1, AMSGRAD_RULE, 0.001, 0.9, 0.999, 1e-8},
    [EG_EXPONENTIATED_GRADIENT] = {"exponentiated_gradient", 1, 1, PROPOSED_RULE, 0.1, 0.9, NAN,
                                   NAN},
    [EG_ADAMW] = {"adamw", 2, 1, ADAM_RULE, 0.001, 0.9, 0.999, 1e-8},
};

/* For a decay of at least this, rounding 1 - decay to a float changes the decay by under 4e-6 of
 * itself. */
static const double LARGE_DECAY = 0x1p-7;

/* A smaller weight decay is under 128 ULP, so its rounding error shows unless gradient noise
 * averages it out. */
static const double FINE_DECAY = 0x1p-17;

/* An integer power by squaring, since pow differs between C libraries. */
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

struct tiny_factor tiny_factor_of(double factor)
{
    return fabs(factor) < FLT_MIN ? (struct tiny_factor){(float)(factor / FLT_MIN), FLT_MIN}
                                  : (struct tiny_factor){(float)factor, 1};
}

static struct decay decay_of(double lost)
{
    return lost < LARGE_DECAY ? (struct decay){1, (float)lost}
                              : (struct decay){(float)(1 - lost), 0};
}

static void describe_mean(struct update_rule *rule, double beta, double weight)
{
    rule->mean_loss = (float)(1 - beta);
    rule->mean_decay = decay_of(1 - beta);
    rule->mean_weight = tiny_factor_of(weight);
}

static void describe_squares(struct update_rule *rule, double beta, double weight, double epsilon)
{
    rule->squares_kept = (float)beta;
    rule->squares_loss = (float)(1 - beta);
    rule->squares_weight = (float)weight;
    rule->root_weight = (float)sqrt(weight);
    rule->root_decay = decay_of(1 - sqrt(beta));
    rule->epsilon = (float)epsilon;
}

/* Fills in the constants of the moments, and returns what the rule's direction is multiplied by.
 * The methods without a first moment have their epsilon under the root, and AdamW follows PyTorch,
 * which adds it to the bias-corrected root. */
static double describe_moments(const eg_trainer *trainer, double rate, struct update_rule *rule)
{
    const double *settings = trainer->progress.settings;
    const double beta1 = settings[EG_BETA1], beta2 = settings[EG_BETA2];
    const double epsilon = settings[EG_EPSILON];
    switch (rule->kind) {
    case SGD_RULE:
        return -rate;
    case MOMENTUM_RULE:
    case PROPOSED_RULE:
        describe_mean(rule, beta1, -rate);
        return 1;
    case ADAGRAD_RULE:
        describe_squares(rule, 1, 1, sqrt(epsilon));
        return -rate;
    case RMSPROP_RULE:
    case ADADELTA_RULE:
        describe_squares(rule, beta2, 1 - beta2, sqrt(epsilon));
        return rule->kind == RMSPROP_RULE ? -rate : -1;
    default: {
        const uint64_t step = trainer->progress.steps + 1;
        const double correction = sqrt(1 - power(beta2, step));
        describe_mean(rule, beta1, 1 - beta1);
        describe_squares(rule, beta2, 1 - beta2,
                         trainer->method == EG_ADAMW ? epsilon * correction : epsilon);
        return -rate * correction / (1 - power(beta1, step));
    }
    }
}

/* With a beta near 1, or Adagrad's endless sum, increments come near a moment's ULP. A tiny epsilon
 * exposes 0 / 0 and subnormal roots. Settings that a method lacks are NaN, and compare false. */
static bool needs_remainders(const double *settings, const struct update_rule *rule)
{
    return rule->kind == ADAGRAD_RULE || settings[EG_BETA1] > 1 - 0x1p-12 ||
           settings[EG_BETA2] > 1 - 0x1p-12 ||
           (!isnan(settings[EG_EPSILON]) && rule->epsilon < 0x1p-110);
}

double next_average_weight(const struct progress *progress)
{
    const uint64_t period = (uint64_t)progress->settings[EG_AVERAGE_PERIOD];
    const bool averages = period > 0 && progress->steps % period == 0;
    return averages ? progress->settings[EG_AVERAGE_DECAY] * progress->average_weight + 1 : 0;
}

struct schedule next_schedule(const eg_trainer *trainer)
{
    const struct progress *progress = &trainer->progress;
    struct schedule schedule = {{.kind = methods[trainer->method].rule},
                                current_rate(progress),
                                .average_weight = next_average_weight(progress)};
    struct update_rule *rule = &schedule.rule;
    double factor = describe_moments(trainer, schedule.rate, rule);
    double decay = progress->settings[EG_WEIGHT_DECAY];
    /* AdamW's decay comes before the step. Any other method's comes after it. */
    if (trainer->method == EG_ADAMW)
        decay *= schedule.rate;
    else
        factor *= 1 - decay;

    schedule.needs_remainders = needs_remainders(progress->settings, rule);
    schedule.has_fine_decay = decay > 0 && decay < FINE_DECAY;
    rule->rate = tiny_factor_of(factor);
    rule->rate_if_owed = tiny_factor_of(schedule.has_fine_decay ? factor / (1 - decay) : 0);
    rule->weight_decay = decay_of(decay);
    rule->average_weight = (float)schedule.average_weight;
    rule->covers_tables = decay > 0 || schedule.average_weight > 0;
    return schedule;
}
