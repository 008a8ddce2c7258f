/* Bringing an update's gradients into its graph, and measuring them. */
#include "nn/update.h"

#include <equigrad/ops.h>

#include <math.h>

eg_status take_gradients(eg_trainer *trainer, eg_gradients *set)
{
    struct update *update = trainer->update;
    TRY(trainer_cover_model(trainer));
    update->trainees.count = 0;
    for (size_t i = 0; i < trainer->states.count; i++) {
        struct trainee trainee = {trainer->model->parameters.items[i],
                                  .state = &trainer->states.items[i]};
        if (trainee.parameter->is_frozen)
            continue;
        struct gradient *gradient = gradients_entry(set, trainee.parameter);
        if (!gradient)
            return EG_OUT_OF_MEMORY;
        trainee.is_sparse = trainee.parameter->is_table && !gradient->value &&
                            trainer->progress.settings[EG_SPARSE_UPDATES] != 0;
        trainee.gradient =
            trainee.is_sparse
                ? sparse_gradient(update->graph, gradient, trainee.parameter, &trainee.entries)
                : dense_gradient(update->graph, gradient, trainee.parameter);
        TRY(eg_expr_status(trainee.gradient));
        TRY(ARRAY_APPEND(&update->trainees, trainee));
    }
    return EG_OK;
}

static eg_expr sum_of_squares(eg_expr x)
{
    return eg_sum(eg_square(x), EG_ALL_AXES);
}

/* Squares overflow long before a gradient does. */
static eg_status measure_huge(const struct trainee *trainee, double *squares)
{
    double largest;
    TRY(eg_read_double(eg_max(eg_abs(trainee->gradient), EG_ALL_AXES), &largest, 1));
    if (!isfinite(largest))
        return FAIL(EG_NOT_FINITE, "the gradient of \"%.200s\" holds %s", trainee->parameter->name,
                    isnan(largest) ? "a NaN" : "an infinity");
    TRY(eg_read_double(sum_of_squares(eg_div_const(trainee->gradient, (float)largest)), squares,
                       1));
    *squares *= largest * largest;
    return EG_OK;
}

eg_status measure_gradients(struct update *update, double *norm)
{
    const size_t count = update->trainees.count;
    *norm = 0;
    if (count == 0)
        return EG_OK;
    TRY(ARRAY_RESERVE(&update->exprs, count));
    TRY(ARRAY_RESERVE(&update->squares, count));
    eg_expr *exprs = update->exprs.items;
    for (size_t i = 0; i < count; i++)
        exprs[i] = sum_of_squares(update->trainees.items[i].gradient);
    TRY(eg_read_double(eg_stack(exprs, count, 0), update->squares.items, count));
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(update->squares.items[i]))
            TRY(measure_huge(&update->trainees.items[i], &update->squares.items[i]));
        *norm += update->squares.items[i];
    }
    *norm = sqrt(*norm);
    return EG_OK;
}
