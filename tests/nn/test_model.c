/* Models: names, initialisers, freezing and tables. */
#include "scratch.h"

static eg_model *new_model(eg_device *on, uint64_t seed)
{
    eg_model *model;
    CHECK_OK(eg_model_new(on, seed, &model));
    return model;
}

static const char *add_named(eg_model *model, const char *name)
{
    return eg_parameter_name(eg_model_add(model, name, EG_SHAPE(2), eg_init_constant(1)));
}

static void names_nest_and_never_repeat(void)
{
    eg_model *model = new_model(device, 0), *inner = eg_model_nest(model, "layer");
    CHECK_TEXT(add_named(inner, "w"), "layer.w");
    CHECK_TEXT(add_named(inner, "w_1"), "layer.w_1");
    CHECK_TEXT(add_named(inner, "w"), "layer.w_2");
    CHECK_TEXT(add_named(model, NULL), "_0");
    CHECK_TEXT(add_named(eg_model_nest(eg_model_nest(model, "layer"), ""), "größe"),
               "layer_1._0.größe");
    CHECK(eg_model_parameter_count(model) == 5 && eg_model_parameter_count(inner) == 3 &&
          eg_model_element_count(model) == 10);
    CHECK(eg_model_find(model, "layer.w_2") == eg_model_parameter(inner, 2));
    CHECK(eg_model_find(inner, "w") == eg_model_parameter(model, 0));
    CHECK(!eg_model_find(model, "layer") && !eg_model_find(model, "_0.w") &&
          !eg_model_parameter(model, 5));
    CHECK_OK(eg_model_status(model));
    eg_model_free(inner);
    eg_model_free(model);
}

static void dotted_names_make_and_share_nested_models(void)
{
    eg_model *model = new_model(device, 0), *layers = eg_model_nest(model, "layers");
    CHECK_TEXT(add_named(model, "layers.0.up.weight"), "layers.0.up.weight");
    CHECK_TEXT(add_named(layers, "0.down"), "layers.0.down");
    CHECK_TEXT(add_named(model, "layers.0.down"), "layers.0.down_1");
    CHECK_TEXT(add_named(model, "layers.0.down.scale"), "layers.0.down.scale");
    CHECK(eg_model_add_linear(model, "layers.1.out", 2, 2, NULL) != NULL);
    CHECK(eg_model_find_nested(model, "layers") == layers && eg_model_parameter_count(layers) == 6);
    CHECK(eg_model_parameter_count(eg_model_find_nested(model, "layers.0")) == 4);
    CHECK(eg_model_find(model, "layers.0.down") == eg_model_parameter(model, 1));
    CHECK(eg_model_find(layers, "1.out.bias") == eg_model_parameter(model, 5));
    CHECK(!eg_model_find_nested(model, "layers.0.up.weight") && !eg_model_find_nested(NULL, "a"));
    CHECK_OK(eg_model_status(model));

    static const char *const broken[] = {".a", "a.", "a..b", "."};
    for (size_t i = 0; i < COUNT(broken); i++)
        CHECK(!eg_model_nest(model, broken[i]) && strstr(eg_last_error(), "between two names"));
    char deep[66] = "a";
    for (size_t i = 1; i < sizeof deep - 1; i++)
        deep[i] = i % 2 ? '.' : 'a';
    CHECK(!eg_model_nest(model, deep) && strstr(eg_last_error(), "at most 31 dots"));
    CHECK(eg_model_nest(model, deep + 2) != NULL);
    eg_model_free(model);
}

static void the_first_failure_is_remembered(void)
{
    eg_model *model = new_model(device, 0);
    CHECK(!eg_model_add(eg_model_nest(model, "a/b"), "w", EG_SHAPE(2), eg_init_constant(0)));
    CHECK(!eg_model_add(model, "bad\n", EG_SHAPE(2), eg_init_constant(0)));
    CHECK(!eg_model_add(model, "\xff", EG_SHAPE(2), eg_init_constant(0)));
    CHECK(!eg_model_add(model, "w", EG_SHAPE(2), eg_init_identity()));
    CHECK(strstr(eg_last_error(), "model_add: \"w\": this initialiser needs a matrix") != NULL);
    CHECK(!eg_model_add(model, "w", EG_SHAPE(2), (eg_init){0}));
    CHECK(!eg_model_add(model, "w", EG_SHAPE(2), eg_init_normal(0, -1)));
    CHECK(!eg_model_add(model, "w", EG_SHAPE(2), eg_init_values(NULL)));
    CHECK(!eg_model_add(model, "w", EG_SHAPE(2), eg_init_file("no such file")));
    CHECK(!eg_model_add(model, "w", eg_batched(EG_SHAPE(2), 2), eg_init_constant(0)));
    CHECK(!eg_model_add_table(model, "w", -1, EG_SHAPE(2), eg_init_constant(0)));
    CHECK_TEXT(add_named(model, "w"), "w");
    CHECK_FAILS(eg_model_status(model), EG_INVALID_ARGUMENT,
                "model_nest: \"a/b\": a name may hold no slash");
    CHECK(eg_model_parameter_count(model) == 1);
    eg_model_free(model);
}

static bool spans(eg_parameter *parameter, float limit)
{
    float largest = *value_of(eg_max(eg_abs(eg_use(graph, parameter)), EG_ALL_AXES));
    return largest <= limit && largest > 0.99F * limit;
}

static void initialisers_give_what_they_say(void)
{
    eg_model *model = new_model(device, 1);
    CHECK(spans(eg_model_add(model, "", EG_SHAPE(100, 50), eg_init_glorot(1)), 0.2F));
    CHECK(spans(eg_model_add(model, "", EG_SHAPE(1200), eg_init_glorot(2)), 0.1F));
    CHECK(spans(eg_model_add(model, "", EG_SHAPE(2, 3, 40, 60), eg_init_glorot(1)), 0.1F));
    CHECK(spans(eg_model_add_table(model, "", 1000, EG_SHAPE(12), eg_init_glorot(1)), 0.5F));
    CHECK(spans(eg_model_add(model, "", EG_SHAPE(2000), eg_init_uniform(-3, 1)), 3));
    eg_expr normal = eg_use(graph, eg_model_add(model, "", EG_SHAPE(9000), eg_init_normal(1, 4)));
    CHECK(fabsf(*value_of(eg_std(normal, EG_ALL_AXES)) - 4) < 0.2F);
    CHECK_VALUE(eg_use(graph, eg_model_add(model, "", EG_SHAPE(2, 3), eg_init_identity())), 1, 0, 0,
                0, 1, 0);
    CHECK_VALUE(eg_use(graph, eg_model_add(model, "", EG_SHAPE(2), eg_init_values(FLOATS(4, 5)))),
                4, 5);

    eg_expr tall = eg_use(graph, eg_model_add(model, "", EG_SHAPE(30, 7), eg_init_orthogonal(2)));
    const float *products = value_of(eg_matmul(eg_transpose(tall, EG_AXES(1, 0)), tall));
    for (int i = 0; i < 49; i++)
        CHECK(fabsf(products[i] - (i % 8 ? 0.0F : 4.0F)) < 1e-5F);
    CHECK(eg_parameter_version(eg_model_parameter(model, 0)) == 0);
    eg_model_free(model);
}

static uint64_t hash_of_fresh(eg_device *on, uint64_t seed)
{
    eg_model *model = new_model(on, seed);
    eg_model_add(model, "", EG_SHAPE(9, 9), eg_init_glorot(1));
    eg_model_add(model, "", EG_SHAPE(9, 9), eg_init_orthogonal(1));
    uint64_t hash = 0;
    CHECK_OK(eg_model_hash(model, &hash));
    eg_model_free(model);
    return hash;
}

static void the_seed_decides_the_weights_on_every_backend(void)
{
    eg_device *cpu;
    CHECK_OK(eg_device_open("cpu", &cpu));
    CHECK(hash_of_fresh(device, 5) == hash_of_fresh(cpu, 5));
    CHECK(hash_of_fresh(device, 5) != hash_of_fresh(device, 6));
    eg_device_close(cpu);
}

static void a_frozen_parameter_gets_no_gradient(void)
{
    eg_model *model = new_model(device, 0), *inner = eg_model_nest(model, "fixed");
    eg_parameter *a = eg_model_add(inner, "a", EG_SCALAR, eg_init_constant(2));
    eg_parameter *b = eg_model_add(model, "b", EG_SCALAR, eg_init_constant(3));
    eg_model_freeze(inner, true);
    CHECK(eg_parameter_is_frozen(a) && !eg_parameter_is_frozen(b));
    eg_expr used = eg_use(graph, a), loss = eg_mul(used, eg_use(graph, b));
    CHECK_OK(eg_backward(loss));
    CHECK_VALUE(eg_use_gradient(graph, eg_default_gradients(device), a), 0);
    CHECK_VALUE(eg_grad(loss, used), 3);
    CHECK_OK(eg_backward(used));
    eg_parameter_freeze(a, false);
    CHECK_OK(eg_backward(loss));
    CHECK_VALUE(eg_use_gradient(graph, eg_default_gradients(device), a), 3);
    CHECK_VALUE(eg_use_gradient(graph, eg_default_gradients(device), b), 4);
    eg_model_free(model);
}

static void lookups_and_dense_uses_add_up(void)
{
    eg_model *model = new_model(device, 0);
    eg_parameter *table = eg_model_add_table(model, "words", 3, EG_SHAPE(2),
                                             eg_init_values(FLOATS(1, 2, 3, 4, 5, 6)));
    eg_expr batch = eg_lookup(table, INDICES(eg_batched(EG_SCALAR, 3), 2, 0, 2));
    eg_expr loss = eg_sum(eg_mul(batch, eg_lookup(table, eg_index(graph, 0))), EG_ALL_AXES);
    float gradient[6];
    CHECK_OK(eg_backward(loss));
    CHECK_OK(eg_backward(loss));
    CHECK_OK(eg_gradients_read(eg_default_gradients(device), table, gradient, 6));
    CHECK(same_floats(gradient, FLOATS(24, 32, 0, 0, 4, 8), 6));
    CHECK_OK(eg_backward(eg_sum(eg_use(graph, table), EG_ALL_AXES)));
    CHECK_VALUE(eg_use_gradient(graph, eg_default_gradients(device), table), 25, 33, 1, 1, 5, 9);
    eg_gradients_clear(eg_default_gradients(device));
    CHECK_VALUE(eg_use_gradient(graph, eg_default_gradients(device), table), 0, 0, 0, 0, 0, 0);
    CHECK_ERROR(eg_lookup(table, eg_index(graph, 3)), EG_INVALID_ARGUMENT,
                "lookup: index 3 is out of range for size 3 (table \"words\")");
    CHECK_ERROR(eg_lookup(NULL, eg_index(graph, 0)), EG_INVALID_ARGUMENT,
                "lookup: parameter is NULL");
    eg_model_free(model);
}

static void lookups_may_differ_in_the_type_of_their_indices(void)
{
    eg_model *model = new_model(device, 0);
    eg_parameter *table = eg_model_add_table(model, "words", 3, EG_SCALAR, eg_init_constant(0));
    eg_expr wide = eg_input_typed(graph, EG_SHAPE(2), EG_INT64, (int64_t[]){2, 0});
    eg_expr narrow = eg_input_typed(graph, EG_SHAPE(2), EG_UINT8, (uint8_t[]){2, 2});
    eg_expr sum = eg_add(eg_lookup(table, wide), eg_lookup(table, narrow));
    CHECK_OK(eg_backward(eg_sum(eg_add(sum, eg_lookup(table, eg_index(graph, 1))), EG_ALL_AXES)));
    CHECK(eg_gradients_form(eg_default_gradients(device), table) == EG_SPARSE_GRADIENT);
    CHECK_VALUE(eg_use_gradient(graph, eg_default_gradients(device), table), 1, 2, 3);
    eg_model_free(model);
}

static void lookups_that_nothing_clears_take_bounded_memory(void)
{
    eg_parameter *table =
        eg_model_add_table(empty_model(), "words", 4, EG_SHAPE(1), eg_init_constant(0));
    uint64_t held = 0;
    for (int step = 0; step < 200; step++) {
        eg_graph_clear(graph);
        CHECK_OK(eg_backward(eg_sum(eg_lookup(table, INDEX_LIST(3, step % 2, 3)), EG_ALL_AXES)));
        held = step == 130 ? eg_device_counter(device, EG_BYTES_HELD) : held;
    }
    CHECK(eg_device_counter(device, EG_BYTES_HELD) == held);
    CHECK_VALUE(eg_use_gradient(graph, eg_default_gradients(device), table), 100, 100, 0, 400);
}

static void a_layer_that_cannot_fit_is_refused_at_once(void)
{
    eg_model *model = empty_model(), *other = empty_model();
    CHECK(!eg_model_add_gru(model, NULL, 1, 1 << 22, NULL) && !eg_model_parameter_count(model));
    CHECK_FAILS(eg_model_status(model), EG_OUT_OF_MEMORY, "a weight of {4194304,4194304}");
    CHECK(!eg_model_add_tree_lstm(other, NULL, 1, 1 << 20, NULL));
    CHECK(eg_model_parameter_count(other) == 0);
}

static void options_of_a_later_version_must_be_unset(void)
{
    struct {
        eg_layer_options known;
        int64_t later;
    } options = {{.size = sizeof options}, 0};
    eg_model *model = empty_model();
    CHECK(eg_model_add_linear(model, NULL, 1, 1, &options.known));
    options.later = 1;
    CHECK(!eg_model_add_linear(model, NULL, 1, 1, &options.known));
    CHECK_FAILS(eg_model_status(model), EG_INVALID_ARGUMENT, "needs a later version");
}

static void freeing_a_models_parameter_does_nothing(void)
{
    eg_parameter *w = eg_model_add(empty_model(), "w", EG_SCALAR, eg_init_constant(3));
    eg_parameter_free(w);
    CHECK_VALUE(eg_use(graph, w), 3);
}

static void an_entry_can_be_written(void)
{
    eg_model *model = empty_model();
    eg_parameter *table = eg_model_add_table(model, "words", 3, EG_SHAPE(2), eg_init_constant(0));
    CHECK_OK(eg_parameter_write_entry(table, 2, FLOATS(1, 2), 2));
    eg_expr held = eg_use(graph, table);
    CHECK_OK(eg_eval(&held, 1));
    CHECK_OK(eg_parameter_write_entry(table, 0, FLOATS(3, 4), 2));
    CHECK_VALUE(held, 0, 0, 0, 0, 1, 2);
    CHECK_VALUE(eg_use(graph, table), 3, 4, 0, 0, 1, 2);
    CHECK_FAILS(eg_parameter_write_entry(table, 3, FLOATS(1, 2), 2), EG_INVALID_ARGUMENT,
                "parameter_write_entry: \"words\": entry 3 is out of range for size 3");
    CHECK_FAILS(eg_parameter_write_entry(table, 0, FLOATS(1), 1), EG_INVALID_ARGUMENT,
                "count is 1");
    eg_parameter *dense = eg_model_add(model, "w", EG_SHAPE(3, 1), eg_init_constant(0));
    CHECK_FAILS(eg_parameter_write_entry(dense, 0, FLOATS(1), 1), EG_INVALID_ARGUMENT,
                "not a table");
}

static void a_shared_parameter_outlives_its_model_under_a_new_name(void)
{
    eg_model *owner = new_model(device, 3), *model = new_model(device, 0);
    eg_model_add_layer_norm(owner, "norm", 2,
                            &(eg_layer_options){sizeof(eg_layer_options), .epsilon = 0.5F});
    eg_parameter *weight = eg_model_parameter(owner, 0), *bias;
    CHECK_OK(eg_parameter_new(device, "alone", EG_SHAPE(2), FLOATS(3, 4), &bias));
    eg_model *inner = eg_model_nest(model, "inner");
    CHECK(eg_model_share(inner, "gain", weight) == weight);
    CHECK(eg_model_share(model, "inner.tied", weight) == weight);
    CHECK(eg_model_share(model, "inner", bias) == bias);
    eg_model_free(owner);
    eg_parameter_free(bias);
    CHECK(eg_model_parameter_count(model) == 2 && eg_model_parameter_count(inner) == 1);
    CHECK(eg_model_find(inner, "tied") == weight && eg_model_find(model, "inner") == bias);
    CHECK_TEXT(eg_parameter_name(weight), "norm.weight");

    const char *path = scratch("shared.safetensors");
    eg_file *file;
    CHECK_OK(eg_model_save(inner, path));
    CHECK_OK(eg_file_open(path, &file));
    CHECK_TEXT(eg_file_tensor_at(file, 0)->name, "gain");
    CHECK(eg_file_find(file, "tied") == 0 && !eg_file_tensor_at(file, 1));
    CHECK_TEXT(eg_file_find_note(file, "equigrad.options.gain"), "epsilon=0.5");
    eg_file_close(file);
    CHECK_OK(eg_model_load(inner, path, NULL, EG_BY_NAME));

    eg_trainer *trainer;
    CHECK_OK(eg_trainer_new(model, EG_SGD, &trainer));
    CHECK_OK(eg_backward(eg_sum(eg_mul_const(eg_use(graph, weight), INFINITY), EG_ALL_AXES)));
    CHECK_OK(eg_backward(eg_sum(eg_use(graph, bias), EG_ALL_AXES)));
    CHECK_FAILS(eg_trainer_update(trainer), EG_NOT_FINITE, "the gradient of \"inner.gain\"");
    CHECK_OK(eg_parameter_clear_gradient(weight, eg_default_gradients(device)));
    CHECK_OK(eg_trainer_set(trainer, EG_RATE, 1));
    CHECK_OK(eg_trainer_update(trainer));
    CHECK_VALUE(eg_use(graph, weight), 1, 1);
    CHECK_VALUE(eg_use(graph, bias), 2, 3);
    CHECK_FAILS(eg_parameter_clear_gradient(weight, NULL), EG_INVALID_ARGUMENT, "set is NULL");
    eg_trainer_free(trainer);
    eg_model_free(model);
}

static void sharing_needs_a_parameter_and_a_free_name(void)
{
    const char *names[] = {"w", "", "v"},
               *causes[] = {"\"w\" names a parameter already", "needs a name", "NULL"};
    for (int i = 0; i < 3; i++) {
        eg_model *model = new_model(device, 0);
        eg_parameter *own = eg_model_add(model, "w", EG_SHAPE(1), eg_init_constant(0));
        CHECK(eg_model_share(model, "again", own) == own && eg_model_parameter_count(model) == 1);
        CHECK(!eg_model_share(model, names[i], i < 2 ? own : NULL));
        CHECK_FAILS(eg_model_status(model), EG_INVALID_ARGUMENT, causes[i]);
        eg_model_free(model);
    }
}

static void models_that_are_built_apart_can_start_as_one(void)
{
    eg_model *whole = new_model(device, 7), *parts[2], *listing = new_model(device, 0);
    for (int i = 0; i < 2; i++) {
        eg_model_add(whole, NULL, EG_SHAPE(5), eg_init_glorot(1));
        parts[i] = new_model(device, 7);
        eg_model_set_position(parts[i], (uint64_t)i);
        eg_model_share(listing, i ? "b" : "a",
                       eg_model_add(parts[i], NULL, EG_SHAPE(5), eg_init_glorot(1)));
        eg_model_free(parts[i]);
    }
    uint64_t hashes[2];
    CHECK_OK(eg_model_hash(whole, &hashes[0]));
    CHECK_OK(eg_model_hash(listing, &hashes[1]));
    CHECK(hashes[0] == hashes[1] && eg_model_parameter_count(listing) == 2);
    eg_model_free(whole);
    eg_model_free(listing);
}

const struct test tests[] = {
    TEST(names_nest_and_never_repeat),
    TEST(dotted_names_make_and_share_nested_models),
    TEST(the_first_failure_is_remembered),
    TEST(initialisers_give_what_they_say),
    TEST(the_seed_decides_the_weights_on_every_backend),
    TEST(a_frozen_parameter_gets_no_gradient),
    TEST(lookups_and_dense_uses_add_up),
    TEST(lookups_may_differ_in_the_type_of_their_indices),
    TEST(lookups_that_nothing_clears_take_bounded_memory),
    TEST(a_layer_that_cannot_fit_is_refused_at_once),
    TEST(options_of_a_later_version_must_be_unset),
    TEST(freeing_a_models_parameter_does_nothing),
    TEST(an_entry_can_be_written),
    TEST(a_shared_parameter_outlives_its_model_under_a_new_name),
    TEST(sharing_needs_a_parameter_and_a_free_name),
    TEST(models_that_are_built_apart_can_start_as_one),
    {0},
};
