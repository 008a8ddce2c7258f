/* Bringing an update's gradients into its graph, and measuring them. */
#include "device/transfer.h"
#include "nn/update.h"
#include "ops/gather.h"

#include <math.h>

static eg_status fetch_entries(struct update *update, const struct gradient *gradient)
{
    update->read.count = 0;
    for (size_t i = 0; i < gradient->lookups.count; i++) {
        const struct lookups *lookups = &gradient->lookups.items[i];
        TRY(ARRAY_RESERVE(&update->read, update->read.count + (size_t)lookups->count));
        TRY(transfer_out(gradient->set->device, lookups->entries,
                         update->read.items + update->read.count, EG_INT32, lookups->count));
        update->read.count += (size_t)lookups->count;
    }
    return EG_OK;
}

/* Lists the distinct entries as they first come, and turns each that was read into its place there.
 */
static eg_status number_entries(struct update *update, int64_t table_size)
{
    TRY(ARRAY_RESERVE(&update->places, (size_t)table_size));
    TRY(ARRAY_RESERVE(&update->distinct, update->read.count));
    int32_t *places = update->places.items, *read = update->read.items;
    update->distinct.count = 0;
    for (size_t i = 0; i < update->read.count; i++) {
        if (places[read[i]] == 0) {
            update->distinct.items[update->distinct.count++] = read[i];
            places[read[i]] = (int32_t)update->distinct.count;
        }
        read[i] = places[read[i]] - 1;
    }
    for (size_t i = 0; i < update->distinct.count; i++)
        places[update->distinct.items[i]] = 0;
    return EG_OK;
}

static eg_status take_sparse(struct update *update, const struct gradient *gradient,
                             struct trainee *trainee)
{
    eg_graph *graph = update->graph;
    eg_shape shape = trainee->parameter->shape;
    TRY(fetch_entries(update, gradient));
    TRY(number_entries(update, shape.sizes[0]));
    update->exprs.count = 0;
    for (size_t i = 0; i < gradient->lookups.count; i++) {
        shape.sizes[0] = gradient->lookups.items[i].count;
        TRY(ARRAY_APPEND(
            &update->exprs,
            gradient_input(graph, &shape, buffer_share(gradient->lookups.items[i].rows))));
    }
    shape.sizes[0] = (int64_t)update->distinct.count;
    trainee->entries = eg_input_indices(graph, EG_SHAPE(shape.sizes[0]), update->distinct.items);
    eg_expr places = eg_input_indices(graph, EG_SHAPE(update->read.count), update->read.items);
    eg_expr rows = update->exprs.count > 0 ? eg_concat(update->exprs.items, update->exprs.count, 0)
                                           : eg_constant(graph, shape, 0);
    trainee->gradient = scatter_rows(rows, places, &shape);
    return eg_expr_status(trainee->entries);
}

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
        const struct gradient *gradient = gradients_entry(set, trainee.parameter);
        if (!gradient)
            return EG_OUT_OF_MEMORY;
        trainee.is_sparse = trainee.parameter->is_table && !gradient->value &&
                            trainer->progress.settings[EG_SPARSE] != 0;
        if (trainee.is_sparse)
            TRY(take_sparse(update, gradient, &trainee));
        else
            trainee.gradient = dense_gradient(update->graph, gradient, trainee.parameter);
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
    for (size_t i = 0; i < count; i++) {
        if (update->trainees.items[i].is_sparse)
            TRY(eg_eval(&update->trainees.items[i].gradient, 1));
        exprs[i] = sum_of_squares(update->trainees.items[i].gradient);
    }
    TRY(eg_read_double(eg_stack(exprs, count, 0), update->squares.items, count));
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(update->squares.items[i]))
            TRY(measure_huge(&update->trainees.items[i], &update->squares.items[i]));
        *norm += update->squares.items[i];
    }
    *norm = sqrt(*norm);
    return EG_OK;
}
