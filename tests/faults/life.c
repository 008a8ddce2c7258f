/* The stages of that life. Each can be tried again. */
#include "life.h"

#include "scratch.h"

enum { WORDS = 6, WIDTH = 4, EXAMPLES = 8, LARGE = 1025 };

struct life {
    const struct outage *outage;
    eg_device *device;
    eg_graph *graph;
    eg_model *model, *large;
    eg_layer *words, *output;
    eg_rnn *lstm;
    eg_attention *attention;
    eg_trainer *trainer;
    eg_gradients *set;
    eg_kv_cache *cache;
    eg_plan *plan;
    eg_expr input, loss; /* of the plan */
    eg_random random;
};

static char checkpoint[4096], large_weights[4096];

static eg_status open_device(struct life *life)
{
    return (life->device = life->outage->device) ? EG_OK : eg_device_open(NULL, &life->device);
}

static eg_status make_graph(struct life *life)
{
    return eg_graph_new(life->device, &life->graph);
}

/* A model remembers a failure, so it is made anew. */
static eg_status make_model(struct life *life)
{
    eg_model *model;
    eg_status status = eg_model_new(life->device, 1, &model);
    if (status != EG_OK)
        return status;
    life->words = eg_model_add_embedding(model, "words", WORDS, WIDTH, NULL);
    life->output = eg_model_add_linear(eg_model_nest(model, "top"), NULL, WIDTH, WORDS, NULL);
    if (life->outage->is_thorough) {
        life->lstm = eg_model_add_lstm(model, NULL, WIDTH, WIDTH, NULL);
        life->attention = eg_model_add_attention(model, NULL, WIDTH, 2, NULL);
        eg_model_share(
            model, "top.tied",
            eg_model_add(model, "square", EG_SHAPE(WIDTH, WIDTH), eg_init_orthogonal(1)));
    }
    if ((status = eg_model_status(model)) == EG_OK)
        life->model = model;
    else
        eg_model_free(model);
    return status;
}

static eg_status make_trainer(struct life *life)
{
    return eg_trainer_new(life->model, EG_MOMENTUM, &life->trainer);
}

static eg_status make_set(struct life *life)
{
    return eg_gradients_new(life->device, &life->set);
}

static eg_expr ornate(const struct life *life, eg_expr x, eg_random *random)
{
    eg_rnn_state state = {0};
    const eg_expr first = eg_rnn_step(life->lstm, &state, x, NULL);
    x = eg_stack((eg_expr[]){first, eg_rnn_step(life->lstm, &state, first, NULL)}, 2, 0);
    x = eg_attention_apply(life->attention, x, x, NULL, NULL);
    x = eg_matmul(x, eg_inverse(eg_use(life->graph, eg_model_find(life->model, "square"))));
    return eg_sparsemax(eg_dropout(eg_max(x, EG_AXES(0)), 0.2F, EG_NO_AXES, random));
}

static eg_status add_gradients(struct life *life)
{
    eg_random random = {.seed = eg_trainer_steps(life->trainer)};
    eg_expr losses[EXAMPLES];
    eg_graph_clear(life->graph);
    for (int i = 0; i < EXAMPLES; i++) {
        eg_expr x = eg_layer_apply(life->words, eg_index(life->graph, i % 3));
        x = life->outage->is_thorough ? ornate(life, x, &random) : x;
        losses[i] = eg_sum(eg_square(eg_layer_apply(life->output, x)), EG_ALL_AXES);
    }
    return eg_backward(eg_add_n(losses, EXAMPLES));
}

static eg_status set_aside(struct life *life)
{
    return eg_gradients_merge(life->set, eg_default_gradients(life->device));
}

static eg_status take_back(struct life *life)
{
    return eg_gradients_merge(eg_default_gradients(life->device), life->set);
}

static eg_status update(struct life *life)
{
    return eg_trainer_update(life->trainer);
}

static eg_status write_entry(struct life *life)
{
    return eg_parameter_write_entry(eg_model_parameter(life->model, 0), 1, FLOATS(1, 2, 3, 4),
                                    WIDTH);
}

static eg_status examine(struct life *life)
{
    eg_graph_clear(life->graph);
    const eg_mark mark = eg_graph_checkpoint(life->graph);
    const eg_expr x = eg_input_view(life->graph, EG_SHAPE(2), FLOATS(0.5F, 2));
    const eg_expr y = eg_sum(eg_square(x), EG_ALL_AXES);
    float slopes[2];
    eg_status status = eg_read(eg_grad(y, x), slopes, 2);
    if (status == EG_OK && life->outage->is_thorough)
        status = !eg_graph_text(life->graph) || !eg_graph_dot(life->graph)
                     ? EG_OUT_OF_MEMORY
                     : eg_check_gradients(y, NULL);
    if (status == EG_OK)
        status = slopes[1] == 4 ? eg_graph_revert(life->graph, mark) : EG_CHECK_FAILED;
    eg_graph_clear(life->graph);
    return status;
}

/* A generator's step, with a gradient through a block that is computed again. */
static eg_status generate(struct life *life)
{
    eg_graph *own = life->graph;
    eg_graph_clear(own);
    if (!life->outage->is_thorough)
        return EG_OK;
    const eg_expr x = eg_reshape(eg_arange(own, 0, 4, 1), EG_SHAPE(2, 1, -1));
    const eg_expr places = eg_arange_indices(own, 0, 2, 1);
    const eg_mark start = eg_graph_checkpoint(own);
    const eg_expr table = eg_rotary_table(places, eg_rotary_frequencies(own, 2, 10));
    eg_expr y =
        eg_rotary(eg_rms_norm(x, eg_constant(own, EG_SHAPE(2), 1), 1), table, EG_ROTARY_HALVES);
    y = eg_recompute(start, eg_cross_entropy_ignoring(y, eg_reshape(places, EG_SHAPE(2, 1)), 0));
    eg_random randoms[2] = {{0}};
    int32_t words[2];
    const eg_expr slopes = eg_grad(eg_sum(y, EG_ALL_AXES), x);
    const eg_status status = eg_read_indices(eg_sample(slopes, 1, 1, 1, randoms, 2), words, 2);
    eg_graph_clear(own);
    return status;
}

/* A graph that is never cleared, as a binding's. */
static eg_status collect(struct life *life)
{
    eg_expr xs[2] = {eg_constant(life->graph, EG_SHAPE(2), 3), eg_arange(life->graph, 0, 2, 1)};
    for (int i = 0; i < 8; i++)
        xs[1] = eg_add_const(xs[1], 1);
    xs[0] = eg_mul(xs[0], eg_detach(xs[1]));
    float out[2];
    eg_status status = eg_keep(xs, 2);
    if (status == EG_OK)
        status = eg_graph_collect(life->graph, xs, 2, 1);
    if (status == EG_OK)
        status = eg_graph_materialize(life->graph, xs, 2);
    if (status == EG_OK)
        status = eg_read(xs[0], out, 2);
    eg_graph_clear(life->graph);
    return status == EG_OK && out[1] != 27 ? EG_CHECK_FAILED : status;
}

static void count_release(void *releases)
{
    ++*(int *)releases;
}

/* From the caller's array to a tensor, a graph, a tensor, a parameter, a tensor and an array. */
static eg_status share(struct life *life)
{
    static const float data[] = {1, 2, 3};
    const eg_memory memory = {sizeof memory, EG_HOST_MEMORY, EG_FLOAT32,          (void *)data,
                              sizeof data,   .offset = 2,    .has_strides = true, .strides = {-2}};
    eg_tensor *wrapped, *taken = NULL, *weights = NULL;
    eg_parameter *parameter = NULL;
    int releases = 0;
    float out[2];
    eg_status status =
        eg_tensor_wrap(life->device, EG_SHAPE(2), &memory, count_release, &releases, &wrapped);
    if (status == EG_OK)
        status = eg_tensor_of(eg_square(eg_use_tensor(life->graph, wrapped)), &taken);
    if (status == EG_OK)
        status = eg_parameter_of_tensor(taken, "shared", &parameter);
    if (status == EG_OK)
        status = eg_tensor_of_parameter(parameter, &weights);
    if (status == EG_OK)
        status = eg_tensor_read(weights, out, 2);
    const bool was_wrapped = wrapped != NULL;
    eg_tensor_free(wrapped);
    eg_tensor_free(taken);
    eg_tensor_free(weights);
    eg_parameter_free(parameter);
    eg_graph_clear(life->graph);
    return releases != was_wrapped || (status == EG_OK && out[0] != 9) ? EG_CHECK_FAILED : status;
}

/* With keys of zero, each output is the mean of the values so far. */
static eg_status attend_from(struct life *life, eg_kv_cache *cache, int64_t start, float value,
                             float mean)
{
    const eg_expr k = eg_constant(life->graph, EG_SHAPE(1, 1, 1), 0);
    const eg_expr v = eg_constant(life->graph, EG_SHAPE(1, 1, 1), value);
    float out;
    const eg_status status =
        eg_read(eg_attend_cached(k, k, v, &(eg_kv_span){cache, start, 1}, 1, 0, NULL), &out, 1);
    eg_graph_clear(life->graph);
    return status == EG_OK && out != mean ? EG_CHECK_FAILED : status;
}

static eg_status start_cache(struct life *life)
{
    eg_status status = EG_OK;
    if (life->outage->is_thorough && !life->cache)
        status = eg_kv_cache_new(life->device, 1, EG_BFLOAT16, 1, &life->cache);
    return life->cache ? attend_from(life, life->cache, 0, 2, 2) : status;
}

/* The cache grows, and then its branch copies the first token. */
static eg_status branch_cache(struct life *life)
{
    if (!life->cache)
        return EG_OK;
    eg_kv_cache *branch = NULL;
    eg_status status = attend_from(life, life->cache, 1, 4, 3);
    if (status == EG_OK)
        status = eg_kv_cache_branch(life->cache, &branch);
    if (status == EG_OK)
        status = attend_from(life, branch, 1, 8, 5);
    eg_kv_cache_free(branch);
    return status;
}

static eg_status record_step(struct life *life)
{
    eg_plan_free(life->plan);
    const eg_status status = eg_plan_new(life->device, &life->plan);
    eg_random *random = status == EG_OK ? eg_plan_random(life->plan, &life->random, 1) : NULL;
    if (!random)
        return EG_OUT_OF_MEMORY;
    life->input = eg_plan_input_indices(life->plan, eg_batched(EG_SCALAR, 2));
    eg_expr x = eg_layer_apply(life->words, life->input);
    x = life->outage->is_thorough ? eg_dropout(x, 0.2F, EG_NO_AXES, random) : x;
    life->loss = eg_sum(eg_square(eg_layer_apply(life->output, x)), EG_ALL_AXES);
    return eg_plan_record_training(life->plan, life->trainer, life->loss, NULL, 0);
}

static eg_status replay_step(struct life *life)
{
    const eg_status status = eg_plan_set_indices(life->plan, life->input, INTS(4, 1), 2);
    return status == EG_OK ? eg_plan_run(life->plan) : status;
}

static eg_status read_replayed(struct life *life)
{
    float value;
    return eg_plan_read(life->plan, life->loss, &value, 1);
}

/* The cache moves, since it is full. */
static eg_status replay_token(struct life *life)
{
    eg_plan *plan = NULL;
    if (!life->cache)
        return EG_OK;
    eg_status status = eg_kv_cache_cut(life->cache, 2);
    if (status == EG_OK)
        status = eg_plan_new(life->device, &plan);
    const eg_kv_span span = {plan ? eg_plan_cache(plan, life->cache) : NULL, 0, 40};
    if (!span.cache) {
        eg_plan_free(plan);
        return status == EG_OK ? EG_OUT_OF_MEMORY : status;
    }
    const eg_expr k = eg_constant(eg_plan_graph(plan), EG_SHAPE(span.count, 1, 1), 0);
    const eg_expr y = eg_attend_cached(k, k, k, &span, 1, 0, NULL);
    float out[40];
    status = eg_plan_record(plan, &y, 1);
    if (status == EG_OK)
        status = eg_plan_run(plan);
    if (status == EG_OK)
        status = eg_plan_read(plan, y, out, COUNT(out));
    eg_plan_free(plan);
    return status == EG_OK && out[0] != 2 ? EG_CHECK_FAILED : status;
}

/* The load overwrites the initial values of large parameters, and restores them if it fails. */
static eg_status load_in_place(struct life *life)
{
    return eg_model_load(life->large, large_weights, NULL, EG_BY_NAME);
}

static eg_status make_large_model(struct life *life)
{
    eg_model *model;
    eg_status status = eg_model_new(life->device, 1, &model);
    if (status != EG_OK)
        return status;
    for (int i = 0; i < 2; i++)
        eg_model_add(model, NULL, EG_SHAPE(LARGE), eg_init_constant(1));
    if ((status = eg_model_status(model)) == EG_OK)
        life->large = model;
    else
        eg_model_free(model);
    return status;
}

static eg_status save(struct life *life)
{
    const eg_status status = eg_trainer_set_note(life->trainer, "data", "none");
    return status == EG_OK ? eg_trainer_save(life->trainer, NULL, checkpoint) : status;
}

static eg_status load(struct life *life)
{
    return eg_trainer_load(life->trainer, NULL, checkpoint);
}

static eg_status (*const stages[])(struct life *life) = {
    open_device,   make_graph,    make_model,   make_trainer, make_set,    add_gradients,
    update,        add_gradients, set_aside,    take_back,    save,        write_entry,
    examine,       generate,      load,         update,       share,       make_large_model,
    load_in_place, start_cache,   branch_cache, record_step,  replay_step, replay_step,
    read_replayed, replay_token,  collect};

static eg_status attempt(struct life *life, size_t stage)
{
    life->outage->pause(false);
    const eg_status status = stages[stage](life);
    life->outage->pause(true);
    return status;
}

static uint64_t weights_of(const struct life *life)
{
    return (life->model ? hash_of(life->model) : 0) + (life->large ? hash_of(life->large) : 0);
}

static void prepare_files(void)
{
    (void)snprintf(checkpoint, sizeof checkpoint, "%s", scratch("checkpoint"));
    (void)snprintf(large_weights, sizeof large_weights, "%s", scratch("large"));
    const char *path =
        safetensors_file("{'_0':{'dtype':'F32','shape':[1025],'data_offsets':[0,4100]},"
                         "'_1':{'dtype':'F32','shape':[1025],'data_offsets':[4100,8200]}}",
                         sizeof(float) * 2 * LARGE);
    CHECK(rename(path, large_weights) == 0);
}

int live_through(const struct outage *outage)
{
    static uint64_t hashes[COUNT(stages) + 1];
    const bool is_first = hashes[COUNT(stages)] == 0;
    struct life life = {.outage = outage};
    int failures = 0;
    if (is_first)
        prepare_files();
    for (size_t i = 0; i < COUNT(stages); i++) {
        for (eg_status status; (status = attempt(&life, i)) != EG_OK;) {
            CHECK(status == outage->status || is_ok(status));
            CHECK(weights_of(&life) == hashes[i]);
            if (++failures > 100)
                abort();
            outage->end();
        }
        hashes[i + 1] = is_first ? weights_of(&life) : hashes[i + 1];
    }
    CHECK(weights_of(&life) == hashes[COUNT(stages)]);
    eg_plan_free(life.plan);
    eg_kv_cache_free(life.cache);
    eg_gradients_free(life.set);
    eg_trainer_free(life.trainer);
    eg_model_free(life.model);
    eg_model_free(life.large);
    eg_graph_free(life.graph);
    if (!outage->device)
        eg_device_close(life.device);
    return failures;
}
