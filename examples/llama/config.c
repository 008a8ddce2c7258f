/* Reads config.json, and the end tokens of generation_config.json. */
#include "config.h"

#include "json.h"

enum { MAX_WIDTH = 1 << 20, MAX_LAYERS = 1 << 12 };

/* These belong to relatives of the Llama architecture. Other unknown keys are passed over, since
 * tools leave notes of all kinds in the file. */
static void refuse_other_architectures(struct json root)
{
    const struct json type = member(root, "model_type"), classes = member(root, "architectures");
    if (type.value && !is_text(type, "llama"))
        refuse(type);
    for (size_t i = 0; i < item_count(classes); i++)
        if (!is_text(item(classes, i), "LlamaForCausalLM") &&
            !is_text(item(classes, i), "LLaMAForCausalLM"))
            refuse(classes);

    refuse_if_set(root, (const char *[]){"quantization_config", "rope_interleaved", "alibi",
                                         "attn_logit_softcapping", "final_logit_softcapping",
                                         "clip_qkv", "use_qk_norm", "qk_layernorm",
                                         "num_local_experts", "num_experts", "no_rope_layers",
                                         "attention_chunk_size", "is_encoder_decoder", NULL});
    if (as_flag(member(root, "use_sliding_window"), true))
        refuse_if_set(root, (const char *[]){"sliding_window", NULL});
    if (!as_flag(member(root, "is_causal"), true))
        refuse(member(root, "is_causal"));
    const struct json layers = member(root, "layer_types");
    for (size_t i = 0; i < item_count(layers); i++)
        if (!is_text(item(layers, i), "full_attention"))
            refuse(item(layers, i));
}

static enum activation read_activation(struct json name)
{
    if (!name.value || is_text(name, "silu") || is_text(name, "swish"))
        return SILU;
    if (is_text(name, "gelu"))
        return GELU;
    if (is_text(name, "gelu_pytorch_tanh") || is_text(name, "gelu_new"))
        return GELU_TANH;
    if (is_text(name, "relu"))
        return RELU;
    refuse(name);
}

static struct json either(struct json first, struct json second)
{
    return first.value ? first : second;
}

static struct rope read_rope(struct json root, int64_t context)
{
    const struct json scaling = member(root, "rope_scaling");
    const struct json group =
        scaling.value && !(json_is_object(scaling.value) && json_object_size(scaling.value) == 0)
            ? scaling
            : member(root, "rope_parameters");
    refuse_if_set(group, (const char *[]){"full_attention", "mrope_section", NULL});
    const char *part = "partial_rotary_factor", *first = "original_max_position_embeddings";
    if (as_number(either(member(group, part), member(root, part)), 1, 0) != 1)
        refuse(either(member(group, part), member(root, part)));

    struct rope rope = {
        .base = as_number(either(member(group, "rope_theta"), member(root, "rope_theta")), 1e4, 1),
        .first_context =
            as_number(either(member(root, first), member(group, first)), (double)context, 1)};
    const struct json kind = either(member(group, "rope_type"), member(group, "type"));
    const struct json factor = member(group, "factor");
    const double least = 1e-6;
    if (is_text(kind, "linear")) {
        rope.kind = ROPE_LINEAR;
        rope.factor = as_number(factor, -1, least);
    } else if (is_text(kind, "llama3")) {
        rope.kind = ROPE_LLAMA3;
        rope.factor = as_number(factor, -1, least);
        rope.low = as_number(member(group, "low_freq_factor"), -1, least);
        rope.high = as_number(member(group, "high_freq_factor"), -1, rope.low);
    } else if (is_text(kind, "yarn")) {
        rope.kind = ROPE_YARN;
        rope.factor = as_number(factor, (double)context / rope.first_context, least);
        rope.low = as_number(member(group, "beta_slow"), 1, least);
        rope.high = as_number(member(group, "beta_fast"), 32, least);
        rope.attention_factor = as_number(member(group, "attention_factor"), 0, 0);
        rope.mscale = as_number(member(group, "mscale"), 0, 0);
        rope.mscale_all = as_number(member(group, "mscale_all_dim"), 0, 0);
        rope.truncates = as_flag(member(group, "truncate"), true);
    } else if (kind.value ? !is_text(kind, "default") : factor.value != NULL) {
        refuse((struct json){kind.value, kind.file,
                             group.value == scaling.value ? "rope_scaling's rope_type"
                                                          : "rope_parameters' rope_type"});
    }
    return rope;
}

static void add_end_tokens(struct config *config, struct json ids)
{
    const bool is_list = json_is_array(ids.value);
    const size_t count = is_list ? item_count(ids) : ids.value != NULL;
    if (count > MAX_END_TOKENS)
        reject(ids, "a list of at most 64 ids");
    for (size_t i = 0; i < count; i++)
        config->end_tokens[config->end_token_count++] =
            (int32_t)as_integer(is_list ? item(ids, i) : ids, 0, -1, INT32_MAX);
}

static void read_special_tokens(struct config *config, struct json root, const char *folder)
{
    const int64_t start = as_integer(member(root, "bos_token_id"), 1, -1, INT32_MAX);
    config->start_token = start >= 0 && start < config->vocabulary ? (int32_t)start : 0;
    add_end_tokens(config, member(root, "eos_token_id"));

    const struct path path = path_in(folder, "generation_config.json");
    if (exists(path.chars)) {
        const struct json generation = read_json(path.chars);
        add_end_tokens(config, member(generation, "eos_token_id"));
        json_decref(generation.value);
    }
    if (config->end_token_count == 0 && !json_object_get(root.value, "eos_token_id"))
        config->end_tokens[config->end_token_count++] = 2;
}

struct config read_config(const char *folder)
{
    const struct path path = path_in(folder, "config.json");
    const struct json root = read_json(path.chars);
    refuse_other_architectures(root);

    struct config c = {0};
    c.vocabulary = as_integer(member(root, "vocab_size"), 32000, 1, MAX_VOCABULARY);
    c.width = as_integer(member(root, "hidden_size"), 4096, 1, MAX_WIDTH);
    c.inner_width = as_integer(member(root, "intermediate_size"), 11008, 1, MAX_WIDTH);
    c.layers = as_integer(member(root, "num_hidden_layers"), 32, 1, MAX_LAYERS);
    c.context = as_integer(member(root, "max_position_embeddings"), 2048, 2, INT32_MAX);
    c.heads = as_integer(member(root, "num_attention_heads"), 32, 1, MAX_WIDTH);
    c.kv_heads = as_integer(member(root, "num_key_value_heads"), c.heads, 1, MAX_WIDTH);
    if (c.heads % c.kv_heads != 0)
        reject(member(root, "num_key_value_heads"), "a divisor of num_attention_heads");
    c.head_size = as_integer(member(root, "head_dim"), c.width / c.heads, 2, MAX_WIDTH);
    if (c.head_size % 2 != 0)
        reject(member(root, "head_dim"),
               "even; by default it is hidden_size / num_attention_heads");

    c.activation = read_activation(member(root, "hidden_act"));
    c.epsilon = (float)as_number(member(root, "rms_norm_eps"), 1e-6, 0);
    c.is_tied = as_flag(member(root, "tie_word_embeddings"), false);
    c.has_attention_bias = as_flag(member(root, "attention_bias"), false);
    c.has_mlp_bias = as_flag(member(root, "mlp_bias"), false);
    c.has_dropout = as_number(member(root, "attention_dropout"), 0, 0) > 0;
    c.rope = read_rope(root, c.context);

    const struct json type = either(member(root, "dtype"), member(root, "torch_dtype"));
    c.type = is_text(type, "bfloat16")  ? EG_BFLOAT16
             : is_text(type, "float16") ? EG_FLOAT16
                                        : EG_FLOAT32;
    c.deviation = (float)as_number(member(root, "initializer_range"), 0.02, 0);
    read_special_tokens(&c, root, folder);
    json_decref(root.value);
    return c;
}
