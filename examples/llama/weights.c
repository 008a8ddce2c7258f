/* Opening a model: each weight that config.json calls for is found in the folder, and checked. */
#include "model.h"

#include "folder.h"
#include "progress.h"
#include "support/program.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define EMBEDDING "model.embed_tokens.weight"
#define OUTPUT "lm_head.weight"

static const char *const projection_names[PROJECTIONS] = {
    "self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.o_proj",
    "mlp.gate_proj",    "mlp.up_proj",      "mlp.down_proj"};

static eg_short_text name_in_layer(int64_t layer, const char *part, const char *kind)
{
    eg_short_text name;
    (void)snprintf(name.chars, sizeof name.chars, "model.layers.%" PRId64 ".%s.%s", layer, part,
                   kind);
    return name;
}

/* Norms and biases are small, and are used as float32. With q4, the embedding and the output stay
 * at q8, since their errors cost the most. */
static eg_type type_of(const struct llama *llama, const char *name, int rank, eg_type stored)
{
    const bool is_outer = strcmp(name, EMBEDDING) == 0 || strcmp(name, OUTPUT) == 0;
    const eg_type types[] = {stored, EG_FLOAT32, EG_Q8, is_outer ? EG_Q8 : EG_Q4};
    return rank < 2 ? EG_FLOAT32 : types[llama->options.weights];
}

/* The parameters of one file, and those of them that the architecture has taken. */
struct source {
    struct llama *llama;
    const char *path;
    eg_model *model;
    eg_parameter **taken;
    size_t taken_count;
    bool leaves_out_output;
};

/* An embedding that is also the output has a dense gradient. */
static bool is_table(const struct llama *llama, const char *name, int rank)
{
    return strcmp(name, EMBEDDING) == 0 && rank == 2 && !llama->config.is_tied;
}

static void choose(const eg_file_tensor *tensor, eg_weight_choice *choice, void *context)
{
    const struct source *source = context;
    choice->type = type_of(source->llama, tensor->name, tensor->shape.rank, tensor->loads_as);
    choice->is_table = is_table(source->llama, tensor->name, tensor->shape.rank);
    choice->is_left_out = strstr(tensor->name, ".rotary_emb.inv_freq") || /* in old checkpoints */
                          (source->leaves_out_output && strcmp(tensor->name, OUTPUT) == 0);
}

static void choose_outer(const eg_file_tensor *tensor, eg_weight_choice *choice, void *context)
{
    (void)context;
    choice->is_left_out = strcmp(tensor->name, EMBEDDING) != 0 && strcmp(tensor->name, OUTPUT) != 0;
}

/* Reads a few rows at a time, so as not to hold a widened copy. */
static uint64_t hash_of(const struct llama *llama, eg_parameter *parameter, uint64_t hash)
{
    if (!parameter)
        return hash + 1;
    const eg_shape shape = eg_parameter_shape(parameter);
    const int64_t rows = shape.sizes[0],
                  step = shape.rank == 2 ? (1 << 18) / (shape.sizes[1] + 1) + 1 : rows;
    float *values = NULL;
    for (int64_t row = 0; row < rows; row += step) {
        eg_graph_clear(llama->graph);
        eg_expr part = eg_use(llama->graph, parameter);
        if (step < rows)
            part = eg_take(part, 0,
                           eg_arange_indices(llama->graph, (int32_t)row,
                                             (int32_t)smaller(row + step, rows), 1));
        values = resize(values, eg_count_of(part), sizeof *values);
        must(eg_read(part, values, eg_count_of(part)));
        hash = XXH3_64bits_withSeed(values, eg_count_of(part) * sizeof *values, hash);
    }
    eg_graph_clear(llama->graph);
    free(values);
    return hash;
}

/* Some files hold a tied weight twice. Versions of transformers disagree if the copies differ. */
static bool has_second_copy(const struct source *source, const eg_file *file)
{
    const size_t first = eg_file_find(file, EMBEDDING), second = eg_file_find(file, OUTPUT);
    if (!source->llama->config.is_tied || first == SIZE_MAX || second == SIZE_MAX ||
        first == second)
        return false;
    const eg_model_file_options options = {sizeof options, .maps = true, .choose = choose_outer};
    eg_model *pair;
    must(eg_model_of_file(source->llama->device, file, &options, &pair));
    if (hash_of(source->llama, eg_model_find(pair, EMBEDDING), 0) !=
        hash_of(source->llama, eg_model_find(pair, OUTPUT), 0))
        fail("%s: tie_word_embeddings is true, but " OUTPUT " differs from " EMBEDDING,
             source->path);
    eg_model_free(pair);
    eg_device_trim(source->llama->device);
    return true;
}

static void load_weights(struct source *source)
{
    eg_file *file;
    must(eg_file_open(source->path, &file));
    source->leaves_out_output = has_second_copy(source, file);
    const eg_model_file_options options = {sizeof options, .maps = true, .choose = choose,
                                           .context = source};
    must(eg_model_of_file(source->llama->device, file, &options, &source->model));
    eg_file_close(file);
}

static eg_parameter *take(struct source *source, const char *name, eg_shape shape)
{
    eg_parameter *parameter = eg_model_find(source->model, name);
    if (!parameter)
        fail("%s: the weight %s is missing, or is not of real numbers", source->path, name);
    if (!eg_shape_equal(eg_parameter_shape(parameter), shape))
        fail("%s: %s has the shape %s, but config.json calls for %s", source->path, name,
             eg_shape_text(eg_parameter_shape(parameter)).chars, eg_shape_text(shape).chars);
    source->taken = grow(source->taken, source->taken_count, sizeof(eg_parameter *));
    return source->taken[source->taken_count++] = parameter;
}

static void refuse_unused(struct source *source)
{
    for (size_t i = 0; i < eg_model_parameter_count(source->model); i++) {
        const eg_parameter *parameter = eg_model_parameter(source->model, i);
        size_t found = 0;
        while (found < source->taken_count && source->taken[found] != parameter)
            found++;
        if (found == source->taken_count)
            fail("%s: config.json has no use for the weight %s", source->path,
                 eg_parameter_name(parameter));
    }
    free(source->taken);
}

static void add_random_weight(struct source *source, const char *name, eg_shape shape)
{
    const struct config *config = &source->llama->config;
    const eg_init init = eg_init_normal(strstr(name, "norm.") ? 1 : 0, config->deviation);
    eg_parameter *parameter = is_table(source->llama, name, shape.rank)
                                  ? eg_model_add_table(source->model, name, shape.sizes[0],
                                                       EG_SHAPE(shape.sizes[1]), init)
                                  : eg_model_add(source->model, name, shape, init);
    must(eg_model_status(source->model));
    if (shape.rank == 2)
        must(eg_parameter_convert(parameter, config->type));
    must(eg_parameter_convert(parameter, type_of(source->llama, name, shape.rank, config->type)));
}

static eg_parameter *take_weight(struct source *source, const char *name, eg_shape shape)
{
    if (source->llama->options.is_random)
        add_random_weight(source, name, shape);
    eg_parameter *parameter = take(source, name, shape);
    const eg_type type = eg_parameter_type(parameter);
    if (source->llama->options.activations == INT8_ACTIVATIONS && shape.rank == 2 &&
        type != EG_Q8 && type != EG_Q4)
        fail("--activations int8 needs q8 or q4 weights, but %s is %s; add --weights q8", name,
             eg_type_name(type));
    return parameter;
}

static void take_layer(struct source *source, int64_t number)
{
    const struct config *c = &source->llama->config;
    const int64_t queries = c->heads * c->head_size, keys = c->kv_heads * c->head_size;
    const int64_t outs[] = {queries,        keys,           keys,    c->width,
                            c->inner_width, c->inner_width, c->width};
    struct layer *layer = &source->llama->layers[number];
    *layer = (struct layer){0};
    layer->attention_norm = take_weight(
        source, name_in_layer(number, "input_layernorm", "weight").chars, EG_SHAPE(c->width));
    layer->mlp_norm =
        take_weight(source, name_in_layer(number, "post_attention_layernorm", "weight").chars,
                    EG_SHAPE(c->width));
    for (int i = 0; i < PROJECTIONS; i++) {
        const int64_t in = i == MIX ? queries : i == DOWN ? c->inner_width : c->width;
        const char *part = projection_names[i];
        layer->linears[i].weight =
            take_weight(source, name_in_layer(number, part, "weight").chars, EG_SHAPE(outs[i], in));
        if (i <= MIX ? c->has_attention_bias : c->has_mlp_bias)
            layer->linears[i].bias =
                take_weight(source, name_in_layer(number, part, "bias").chars, EG_SHAPE(outs[i]));
    }
}

static void take_weights(struct llama *llama, const char *folder)
{
    const struct config *config = &llama->config;
    struct source source = {.llama = llama, .path = folder};
    if (llama->options.is_random)
        must(eg_model_new(llama->device, 1, &source.model));
    else
        load_weights(&source);
    llama->weights = source.model;

    const eg_shape table = EG_SHAPE(config->vocabulary, config->width);
    const bool has_only_output = config->is_tied && !eg_model_find(source.model, EMBEDDING) &&
                                 eg_model_find(source.model, OUTPUT);
    llama->embedding = take_weight(&source, has_only_output ? OUTPUT : EMBEDDING, table);
    llama->layers = resize(NULL, (size_t)config->layers, sizeof *llama->layers);
    for (int64_t i = 0; i < config->layers; i++)
        take_layer(&source, i);
    llama->norm = take_weight(&source, "model.norm.weight", EG_SHAPE(config->width));
    llama->output.weight = config->is_tied ? llama->embedding : take_weight(&source, OUTPUT, table);
    refuse_unused(&source);
}

static void take_adapters(struct llama *llama, const char *path)
{
    struct source source = {.llama = llama, .path = path, .model = llama->adapters};
    for (int64_t i = 0; i < llama->config.layers; i++) {
        for (int j = 0; j < PROJECTIONS; j++) {
            struct linear *linear = &llama->layers[i].linears[j];
            const eg_short_text a = name_in_layer(i, projection_names[j], "lora_A");
            const eg_short_text b = name_in_layer(i, projection_names[j], "lora_B");
            if (!eg_model_find(source.model, a.chars))
                continue;
            const int64_t rank = eg_parameter_shape(eg_model_find(source.model, a.chars)).sizes[0];
            const eg_shape shape = eg_parameter_shape(linear->weight);
            linear->a = take(&source, a.chars, EG_SHAPE(rank, shape.sizes[1]));
            linear->b = take(&source, b.chars, EG_SHAPE(shape.sizes[0], rank));
        }
    }
    refuse_unused(&source);
}

static void load_adapters(struct llama *llama, const char *path)
{
    eg_file *file;
    must(eg_file_open(path, &file));
    must(eg_model_of_file(llama->device, file, NULL, &llama->adapters));
    eg_file_close(file);
    take_adapters(llama, path);
}

void add_adapters(struct llama *llama, int64_t rank, unsigned projections, uint64_t seed)
{
    must(eg_model_new(llama->device, seed, &llama->adapters));
    for (int64_t i = 0; i < llama->config.layers; i++) {
        for (int j = 0; j < PROJECTIONS; j++) {
            if (!(projections >> j & 1))
                continue;
            struct linear *linear = &llama->layers[i].linears[j];
            const eg_shape shape = eg_parameter_shape(linear->weight);
            const float bound = 1 / sqrtf((float)shape.sizes[1]);
            linear->a =
                eg_model_add(llama->adapters, name_in_layer(i, projection_names[j], "lora_A").chars,
                             EG_SHAPE(rank, shape.sizes[1]), eg_init_uniform(-bound, bound));
            linear->b =
                eg_model_add(llama->adapters, name_in_layer(i, projection_names[j], "lora_B").chars,
                             EG_SHAPE(shape.sizes[0], rank), eg_init_constant(0));
        }
    }
    must(eg_model_status(llama->adapters));
}

struct llama open_llama(const char *folder, struct options options)
{
    enum { LOGITS_AT_ONCE = 3 << 20 };
    struct llama llama = {.config = read_config(folder), .options = options};
    llama.logit_rows = LOGITS_AT_ONCE / llama.config.vocabulary / 16 * 16;
    llama.logit_rows = llama.logit_rows < 16 ? 16 : llama.logit_rows;
    if (exists(path_in(folder, "adapter_config.json").chars))
        fail("%s has PEFT's adapter_config.json, which is not implemented; merge it first", folder);

    set_progress("opening the device", 0, 0);
    must(eg_device_open(NULL, &llama.device));
    watch_device(llama.device);
    must(eg_graph_new(llama.device, &llama.graph));
    must(eg_graph_set_autobatch(llama.graph, EG_AUTOBATCH_OFF)); /* a pass is a batch already */
    set_progress("loading the weights", 0, 0);
    take_weights(&llama, folder);
    const struct path adapters = path_in(folder, ADAPTERS_FILE);
    if (exists(adapters.chars))
        load_adapters(&llama, adapters.chars);
    find_frequencies(&llama);
    eg_device_trim(llama.device);
    set_progress(NULL, 0, 0);
    return llama;
}

void close_llama(struct llama *llama)
{
    set_progress(NULL, 0, 0);
    watch_device(NULL);
    eg_graph_free(llama->graph);
    eg_model_free(llama->weights);
    eg_model_free(llama->adapters);
    eg_device_close(llama->device);
    free(llama->layers);
    free(llama->frequencies);
}

uint64_t identity_of(const struct llama *llama)
{
    const struct config *c = &llama->config;
    const double settings[] = {(double)c->heads, (double)c->kv_heads, c->activation,
                               c->epsilon,       c->start_token,      llama->rotary_scale};
    set_progress("identifying the model", 0, 0);
    uint64_t hash =
        XXH3_64bits_withSeed(llama->frequencies, (size_t)c->head_size / 2 * sizeof(float),
                             XXH3_64bits(settings, sizeof settings));
    hash = hash_of(llama, llama->norm, hash_of(llama, llama->embedding, hash));
    hash = hash_of(llama, c->is_tied ? NULL : llama->output.weight, hash);
    for (const struct layer *layer = llama->layers; layer < llama->layers + c->layers; layer++) {
        hash = hash_of(llama, layer->mlp_norm, hash_of(llama, layer->attention_norm, hash));
        for (const struct linear *l = layer->linears; l < layer->linears + PROJECTIONS; l++) {
            hash = hash_of(llama, l->bias, hash_of(llama, l->weight, hash));
            hash = hash_of(llama, l->b, hash_of(llama, l->a, hash));
        }
    }
    set_progress(NULL, 0, 0);
    return hash;
}
