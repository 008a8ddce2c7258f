/* Plans: a step that is recorded once, and then runs many times with the bits of the plain step.
 *
 *     eg_expr x = eg_plan_input(plan, shape), y = model(x);
 *     eg_plan_record(plan, &y, 1);
 *     for (...) {
 *         eg_plan_set(plan, x, data, count);
 *         eg_plan_run(plan);
 *         eg_plan_read(plan, y, results, result_count);
 *     }
 *
 * A plan belongs to one thread at a time, along with its trainer, generators and caches.
 * docs/plans.md has the rules. */
#ifndef EQUIGRAD_PLAN_H
#define EQUIGRAD_PLAN_H

#include <equigrad/kv_cache.h>
#include <equigrad/ops/random.h>
#include <equigrad/tensor.h>
#include <equigrad/trainer.h>

typedef struct eg_plan eg_plan;

EG_API eg_status eg_plan_new(eg_device *device, eg_plan **plan);

/* Waits for any runs that may have failed. Their error stays with the trainer. NULL is ignored. */
EG_API void eg_plan_free(eg_plan *plan);

/* The graph in which to build the step; NULL for NULL. It is the plan's: it cannot be read,
 * cleared, reverted or freed. Its ordinary inputs are constants, and its parameters take their
 * current values in every run. */
EG_API eg_graph *eg_plan_graph(eg_plan *plan);

/* An input whose values may change from run to run. */
EG_API eg_expr eg_plan_input(eg_plan *plan, eg_shape shape);
EG_API eg_expr eg_plan_input_indices(eg_plan *plan, eg_shape shape);

/* Of a type that eg_input_typed takes. Integers other than EG_INT32 are set and read as tensors. */
EG_API eg_expr eg_plan_input_typed(eg_plan *plan, eg_shape shape, eg_type type);

/* Returns `count` stand-ins to build the step's draws with, or NULL on failure. Each run draws from
 * `randoms` as they are then, and advances them. They must outlive the plan. */
EG_API eg_random *eg_plan_random(eg_plan *plan, eg_random *randoms, size_t count);

/* Returns an empty stand-in to give to eg_attend_cached, or NULL on failure. Each run adds the
 * tokens to `cache` instead, after those that it then holds. The plan owns the stand-in. */
EG_API eg_kv_cache *eg_plan_cache(eg_plan *plan, eg_kv_cache *cache);

/* Records the commands that compute `n` outputs, and runs none. What cannot be replayed is an
 * EG_UNAVAILABLE error that names it. A plan is recorded once. */
EG_API eg_status eg_plan_record(eg_plan *plan, const eg_expr *outputs, size_t n);

/* The same, for eg_backward of `loss` and then eg_trainer_update. The gradients are the plan's own,
 * so no set is read or changed. The loss is an output too, and `n` may be 0. All outputs are of the
 * weights before the update. The first run makes the trainer's state, and so allocates. */
EG_API eg_status eg_plan_record_training(eg_plan *plan, eg_trainer *trainer, eg_expr loss,
                                         const eg_expr *outputs, size_t n);

/* Copies an input's values now. They serve all runs until they are set again. */
EG_API eg_status eg_plan_set(eg_plan *plan, eg_expr input, const float *data, size_t count);
EG_API eg_status eg_plan_set_indices(eg_plan *plan, eg_expr input, const int32_t *data,
                                     size_t count);

/* The same, from a tensor of the plan's device, without a trip through the host. The tensor has the
 * input's shape, and its integer type or else any type of numbers. */
EG_API eg_status eg_plan_set_tensor(eg_plan *plan, eg_expr input, eg_tensor *tensor);

/* Runs the step, and does not wait for it. A step with an index that is out of range, or a gradient
 * that is not finite, changes nothing, and nor do later ones until the error has been reported. On
 * every backend, eg_plan_wait and the reads find that error. */
EG_API eg_status eg_plan_run(eg_plan *plan);

/* Waits for the runs so far, and reports the first that failed. */
EG_API eg_status eg_plan_wait(eg_plan *plan);

/* Waits likewise, and then reads an output of the latest run. */
EG_API eg_status eg_plan_read(eg_plan *plan, eg_expr output, float *out, size_t count);
EG_API eg_status eg_plan_read_indices(eg_plan *plan, eg_expr output, int32_t *out, size_t count);

/* The same, as a tensor that stays on the device, and that later runs leave as it is. */
EG_API eg_status eg_plan_read_tensor(eg_plan *plan, eg_expr output, eg_tensor **tensor);

#endif
