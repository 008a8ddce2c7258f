/* Comparing the ranks' models, and giving them one set of weights. */
#include "base/hash.h"
#include "base/types.h"
#include "mpi/job.h"

#include <equigrad/stored.h>
#include <equigrad/tensor.h>

#include <stdlib.h>

uint64_t model_fingerprint(const eg_model *model)
{
    uint64_t hash = FNV1A_START;
    for (size_t i = 0; i < eg_model_parameter_count(model); i++) {
        const eg_parameter *parameter = eg_model_parameter(model, i);
        const eg_shape shape = eg_parameter_shape(parameter);
        const char *name = eg_parameter_name(parameter);
        const int64_t traits[] = {shape.rank, shape.batch, eg_parameter_is_table(parameter),
                                  eg_parameter_is_frozen(parameter)};
        hash = fnv1a(hash, name, strlen(name) + 1);
        hash = fnv1a(hash, traits, sizeof traits);
        hash = fnv1a(hash, shape.sizes, (size_t)shape.rank * sizeof *shape.sizes);
    }
    return hash;
}

/* The trainer may be for a nested model, which has some of the job's parameters in the same order.
 */
eg_status check_trainer(const eg_mpi_job *job, const eg_trainer *trainer)
{
    if (!job || !trainer)
        return FAIL(EG_INVALID_ARGUMENT, "%s is NULL", job ? "trainer" : "job");
    const eg_model *part = eg_trainer_model(trainer);
    size_t found = 0;
    for (size_t i = 0;
         i < eg_model_parameter_count(job->model) && found < eg_model_parameter_count(part); i++)
        found += eg_model_parameter(job->model, i) == eg_model_parameter(part, found);
    if (found < eg_model_parameter_count(part))
        return FAIL(EG_INVALID_ARGUMENT, "the trainer is for another model than the job's");
    return eg_trainer_uses_average(trainer)
               ? FAIL(EG_INVALID_ARGUMENT, "the moving average is in use; put the weights back")
               : EG_OK;
}

static struct message describe(const eg_model *model, size_t number)
{
    struct message text = {"missing"};
    if (number >= eg_model_parameter_count(model))
        return text;
    const eg_parameter *parameter = eg_model_parameter(model, number);
    message_set(&text, "the %s%s \"%.200s\" of shape %s",
                eg_parameter_is_frozen(parameter) ? "frozen " : "",
                eg_parameter_is_table(parameter) ? "table" : "tensor", eg_parameter_name(parameter),
                eg_shape_text(eg_parameter_shape(parameter)).chars);
    return text;
}

/* Names the first parameter that differs from rank 0's. The loop goes one past rank 0's last
 * parameter, to catch a longer model. */
static eg_status find_difference(eg_mpi_job *job)
{
    eg_status status = EG_OK;
    uint64_t count = eg_model_parameter_count(job->model);
    TRY(broadcast_bytes(job, &count, sizeof count));
    for (size_t i = 0; i <= count; i++) {
        const struct message own = describe(job->model, i);
        struct message first = own;
        TRY(broadcast_bytes(job, &first, sizeof first));
        if (status == EG_OK && strcmp(own.text, first.text) != 0)
            status = FAIL(EG_INVALID_ARGUMENT,
                          "the models differ: parameter %zu is %s here, but %s on rank 0", i,
                          own.text, first.text);
    }
    return agree(job, status);
}

eg_status require_same_models(eg_mpi_job *job)
{
    const eg_status status =
        require_same(job, model_fingerprint(job->model), EG_INVALID_ARGUMENT, "their models");
    if (status == EG_INVALID_ARGUMENT)
        TRY(find_difference(job));
    return status;
}

static eg_status broadcast_floats(eg_mpi_job *job, const struct summand *summand)
{
    eg_status own = ARRAY_RESERVE(&job->dense, summand->count);
    if (own == EG_OK && job->rank == 0)
        own = eg_parameter_read(summand->parameter, job->dense.items, summand->count);
    TRY(agree(job, own));
    TRY(broadcast_bytes(job, job->dense.items, summand->count * sizeof(float)));
    return agree(job, job->rank > 0
                          ? eg_parameter_write(summand->parameter, job->dense.items, summand->count)
                          : EG_OK);
}

/* Only a host's tensor shows its bytes. `*host` is opened when it is first needed. */
static eg_status read_stored(eg_parameter *parameter, eg_device **host, const eg_memory *to)
{
    if (!*host)
        TRY(eg_device_open("cpu", host));
    eg_parameter *copy;
    eg_tensor *tensor;
    TRY(eg_parameter_clone(parameter, *host, &copy));
    const eg_status status = eg_tensor_of_parameter(copy, &tensor);
    if (status == EG_OK && to->bytes > 0)
        memcpy(to->handle, eg_tensor_memory(tensor)->handle, to->bytes);
    eg_tensor_free(tensor);
    eg_parameter_free(copy);
    return status;
}

/* Takes over the memory, and clears its handle, unless it cannot be wrapped. */
static eg_status write_stored(eg_mpi_job *job, eg_parameter *parameter, eg_memory *from)
{
    eg_tensor *tensor;
    TRY(eg_tensor_wrap(eg_model_device(job->model), eg_parameter_shape(parameter), from, free,
                       from->handle, &tensor));
    from->handle = NULL;
    const eg_status status = eg_parameter_assign(parameter, eg_use_tensor(job->graph, tensor));
    eg_graph_clear(job->graph);
    eg_tensor_free(tensor);
    return status;
}

/* A narrow parameter goes as its bytes, since rounding its values again may give other blocks. */
static eg_status broadcast_stored(eg_mpi_job *job, eg_parameter *parameter, eg_type type,
                                  eg_device **host)
{
    const size_t bytes = eg_type_bytes(type, eg_parameter_shape(parameter));
    eg_memory memory = {sizeof memory, EG_HOST_MEMORY, type, allocate_zeroed(bytes, 1),
                        .bytes = bytes};
    eg_status status = agree(job, !memory.handle   ? EG_OUT_OF_MEMORY
                                  : job->rank == 0 ? read_stored(parameter, host, &memory)
                                                   : EG_OK);
    if (status == EG_OK)
        status = broadcast_bytes(job, memory.handle, bytes);
    if (status == EG_OK)
        status = agree(job, job->rank > 0 ? write_stored(job, parameter, &memory) : EG_OK);
    free(memory.handle);
    return status;
}

eg_status broadcast_weights(eg_mpi_job *job)
{
    eg_device *host = NULL;
    eg_status status = EG_OK;
    for (size_t i = FIRST_PARAMETER; status == EG_OK && job->ranks > 1 && i < job->summands.count;
         i++) {
        const struct summand *summand = &job->summands.items[i];
        eg_type type = eg_parameter_type(summand->parameter);
        status = broadcast_bytes(job, &type, sizeof type);
        if (status == EG_OK)
            status = is_narrow(type) ? broadcast_stored(job, summand->parameter, type, &host)
                                     : broadcast_floats(job, summand);
    }
    eg_device_close(host);
    return status;
}

eg_status eg_mpi_broadcast(eg_mpi_job *job)
{
    TRY(begin_call(job, BROADCAST, job ? update_summands(job) : EG_OK));
    TRY(require_same_models(job));
    reset_total(job);
    return broadcast_weights(job);
}
