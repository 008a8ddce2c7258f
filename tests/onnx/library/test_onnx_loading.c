/* Loading ONNX files: what is refused and why, external data, and what a model says of itself. */
#include "models.h"

static void damaged_files_are_refused(void)
{
    static const struct {
        const char *name;
        eg_status status;
        const char *cause;
    } files[] = {
        {"cycle", EG_BAD_FILE, "it has a cycle"},
        {"captured_cycle", EG_BAD_FILE, "it has a cycle: \"y\" depends on itself"},
        {"undefined", EG_BAD_FILE, "\"z\" is not defined"},
        {"twice", EG_BAD_FILE, "\"y\" is defined twice"},
        {"recursive", EG_BAD_FILE, "a function calls itself"},
        {"doubling", EG_BAD_FILE, "with its functions expanded"},
        {"huge", EG_BAD_FILE, "tensor \"w\": it has an axis of size 1099511627776"},
        {"negative", EG_BAD_FILE, "an axis of size -1"},
        {"short", EG_BAD_FILE, "it has 4 bytes, but shape {1073741824} of float32 needs"},
        {"empty", EG_BAD_FILE, "it is empty"},
        {"pointer", EG_BAD_FILE, "Git LFS"},
        {"no_graph", EG_BAD_FILE, "it has no graph"},
        {"nested", EG_BAD_FILE, "nested too deeply"},
        {"not_there", EG_FILE_FAILED, "not_there.onnx\": cannot open it"},
        {"future", EG_UNAVAILABLE, "opset 1000"},
        {"ancient", EG_UNAVAILABLE, "Add in opset 1 (the oldest is 7)"},
        {"lacks_much", EG_UNAVAILABLE, "more that `equigrad inspect` lists"},
        {"lacking", EG_UNAVAILABLE,
         "lacks: Gelu with approximate=\"guess\", Relu with attribute \"leak\", op \"own.Novel\", "
         "type float64, type string"},
        {"external/climbs", EG_BAD_FILE, "within the model's folder"},
        {"external/absolute", EG_BAD_FILE, "within the model's folder"},
        {"external/link", EG_BAD_FILE, "leads out of the model's folder"},
        {"external/sibling", EG_BAD_FILE, "leads out of the model's folder"},
        {"external/pipe", EG_BAD_FILE, "not a regular file"},
        {"external/absent", EG_FILE_FAILED, "external data \"absent\": cannot open it"},
        {"external/past_end", EG_BAD_FILE, "it has 16 bytes, but the tensor ends at 20"},
        {"external/overlaps", EG_BAD_FILE, "overlap"},
    };
    for (size_t i = 0; i < COUNT(files); i++) {
        eg_onnx *onnx;
        CHECK_FAILS(eg_onnx_load(device, model_path(files[i].name), &onnx), files[i].status,
                    files[i].cause);
        CHECK(!onnx);
    }
}

/* A cut between two of the last fields leaves a sound model, short of its notes. */
static void a_file_may_be_cut_anywhere(void)
{
    const struct bytes file = read_bytes(model_path("network"));
    size_t refused = 0;
    for (size_t length = 0; length < file.length; length++) {
        eg_onnx *onnx;
        const eg_status status = eg_onnx_load_bytes(device, file.start, length, &onnx);
        CHECK(status == EG_OK || status == EG_BAD_FILE);
        refused += status != EG_OK;
        eg_onnx_free(onnx);
    }
    CHECK(refused >= file.length - 2);
}

static void external_data_is_read_from_the_folder(void)
{
    const char *const names[] = {"external/inside", "snapshot/model"};
    eg_onnx *onnx;
    for (size_t i = 0; i < COUNT(names); i++) {
        onnx = loaded(names[i]);
        CHECK_VALUE(applied(onnx, VECTOR(10, 20)), 11, 22);
        CHECK_OK(eg_onnx_save(onnx, scratch("moved.onnx")));
        eg_onnx_free(onnx);
        CHECK_OK(eg_onnx_load(device, scratch("moved.onnx"), &onnx));
        CHECK_VALUE(applied(onnx, VECTOR(10, 20)), 11, 22);
        eg_onnx_free(onnx);
    }
    const struct bytes file = read_bytes(model_path("external/inside"));
    CHECK_FAILS(eg_onnx_load_bytes(device, file.start, file.length, &onnx), EG_BAD_FILE,
                "has no folder");
}

static void nodes_may_come_in_any_order(void)
{
    eg_onnx *onnx = loaded("unsorted");
    eg_onnx_expr outputs[] = {{.name = "v20000"}, {.name = "v7"}};
    CHECK_OK(eg_onnx_apply(onnx, graph, &(eg_onnx_expr){"v0", VECTOR(3)}, 1, outputs, 2, NULL));
    CHECK_VALUE(outputs[0].expr, 3);
    CHECK_VALUE(outputs[1].expr, -3);
    eg_onnx_free(onnx);
}

static void add_elements(eg_tensor *weight, void *total)
{
    *(size_t *)total += eg_shape_count(eg_tensor_shape(weight));
}

static void a_model_describes_itself(void)
{
    eg_onnx *onnx = loaded("network");
    const eg_onnx_summary *summary = eg_onnx_summarize(onnx);
    CHECK(summary->opset == 18 && summary->ir_version == 10 && summary->nodes == 10);
    CHECK(summary->initializer_elements == 27 && summary->initializer_bytes == 108);
    const eg_onnx_port *x = eg_onnx_input_at(onnx, 0);
    CHECK(x->type == EG_FLOAT32 && x->rank == 2 && x->sizes[0] == -1 && x->sizes[1] == 4);
    CHECK_TEXT(x->size_names[0], "n");
    size_t elements = 0;
    CHECK_OK(eg_onnx_list_weights(onnx, add_elements, &elements));
    CHECK(elements >= summary->initializer_elements);
    CHECK_TEXT(eg_onnx_output_at(onnx, 0)->name, "y");
    CHECK_TEXT(eg_onnx_note_at(onnx, 0)->key, "licence");
    CHECK_TEXT(eg_onnx_op_count_at(onnx, 0)->op, "Add");
    CHECK(eg_onnx_op_count_at(onnx, 0)->nodes == 2);
    CHECK(!eg_onnx_input_at(onnx, 1) && !eg_onnx_note_at(onnx, 1) && !eg_onnx_missing_at(onnx, 0));
    eg_onnx_free(onnx);
}

static void what_we_lack_can_be_inspected(void)
{
    eg_onnx *onnx;
    CHECK_OK(eg_onnx_inspect(model_path("lacks_much"), &onnx));
    CHECK(eg_onnx_missing_at(onnx, 99) && !eg_onnx_missing_at(onnx, 100));
    eg_onnx_session *session;
    CHECK_FAILS(eg_onnx_session_new(onnx, NULL, &session), EG_INVALID_ARGUMENT, "only inspected");
    CHECK_FAILS(eg_onnx_save(onnx, scratch("a.onnx")), EG_INVALID_ARGUMENT, "only inspected");
    eg_onnx_free(onnx);
}

static void only_weights_become_parameters(void)
{
    eg_onnx *onnx = loaded("network");
    const eg_model *model = eg_onnx_model(onnx);
    CHECK(eg_model_parameter_count(model) == 4);
    CHECK(eg_onnx_parameter(onnx, "b") && eg_onnx_parameter(onnx, "v") &&
          eg_onnx_parameter(onnx, "c"));
    CHECK(!eg_onnx_parameter(onnx, "mask") && !eg_onnx_parameter(onnx, "x"));
    CHECK_TEXT(eg_parameter_name(eg_onnx_parameter(onnx, "/layer//0\n/w.")), "layer.0_.w");
    eg_onnx_free(onnx);
}

static void frequencies_and_shallow_masks_are_not_trained(void)
{
    eg_onnx *onnx = loaded("rotary");
    CHECK(eg_parameter_is_frozen(eg_onnx_parameter(onnx, "frequencies")));
    CHECK(!eg_onnx_parameter(onnx, "window"));
    const char *const weights[] = {"table", "alpha", "gain"};
    for (size_t i = 0; i < COUNT(weights); i++) {
        const eg_parameter *weight = eg_onnx_parameter(onnx, weights[i]);
        CHECK(weight && !eg_parameter_is_frozen(weight));
    }
    eg_onnx_free(onnx);
}

static eg_status try_inputs(const char *name, eg_onnx_expr input, const char *output)
{
    eg_onnx *onnx = loaded(name);
    eg_onnx_expr y = {.name = output};
    const eg_status status = eg_onnx_apply(onnx, graph, &input, input.name ? 1 : 0, &y, 1, NULL);
    CHECK((status == EG_OK) == (y.expr.graph_ != NULL));
    eg_onnx_free(onnx);
    return status;
}

static void inputs_are_checked(void)
{
    const eg_expr x = random_input(EG_SHAPE(2, 4));
    const eg_status invalid = EG_INVALID_ARGUMENT;
    CHECK_FAILS(try_inputs("network", (eg_onnx_expr){0}, "y"), invalid, "input \"x\" is missing");
    CHECK_FAILS(try_inputs("network", (eg_onnx_expr){"hidden", x}, "y"), invalid, "has none");
    CHECK_FAILS(try_inputs("network", (eg_onnx_expr){"x", x}, "z"), invalid, "no output \"z\"");
    CHECK_FAILS(try_inputs("network", (eg_onnx_expr){"x", VECTOR(1)}, "y"), invalid,
                "it has shape {1}, but the model takes {?,4}");
    CHECK_FAILS(try_inputs("table", (eg_onnx_expr){"x", VECTOR(1)}, "y"), invalid, "takes int64");
    CHECK_OK(try_inputs("table", (eg_onnx_expr){"x", INDEX_LIST(1)}, "y"));
    CHECK_FAILS(try_inputs("endless", (eg_onnx_expr){"x", VECTOR(1)}, "y"), invalid,
                "(Loop): the model would apply more than");
}

static void count_step(const eg_onnx_step *step, void *count)
{
    (void)step;
    ++*(int *)count;
}

static void a_loop_that_cannot_end_is_refused_early(void)
{
    eg_onnx *onnx = loaded("steady");
    int steps = 0;
    const eg_onnx_options options = {sizeof options, .visit = count_step, .context = &steps};
    CHECK_FAILS(eg_onnx_apply(onnx, graph, &(eg_onnx_expr){"x", VECTOR(1)}, 1,
                              &(eg_onnx_expr){.name = "y"}, 1, &options),
                EG_INVALID_ARGUMENT, "(Loop): the model would apply more than");
    CHECK(steps == 1);
    eg_onnx_free(onnx);
}

static void an_input_may_have_a_default(void)
{
    eg_onnx *onnx = loaded("default");
    CHECK(eg_onnx_summarize(onnx)->inputs == 1 && eg_onnx_summarize(onnx)->optional_inputs == 1);
    CHECK_TEXT(eg_onnx_optional_input_at(onnx, 0)->name, "w");
    CHECK(!eg_onnx_optional_input_at(onnx, 1));
    CHECK_VALUE(applied(onnx, VECTOR(10, 20)), 11, 22);
    const eg_onnx_expr inputs[] = {{"w", VECTOR(5, 6)}, {"x", VECTOR(10, 20)}};
    eg_onnx_expr y = {.name = "y"};
    CHECK_OK(eg_onnx_apply(onnx, graph, inputs, 2, &y, 1, NULL));
    CHECK_VALUE(y.expr, 15, 26);
    eg_onnx_free(onnx);
}

const struct test tests[] = {TEST(damaged_files_are_refused),
                             TEST(a_file_may_be_cut_anywhere),
                             TEST(external_data_is_read_from_the_folder),
                             TEST(nodes_may_come_in_any_order),
                             TEST(a_model_describes_itself),
                             TEST(what_we_lack_can_be_inspected),
                             TEST(only_weights_become_parameters),
                             TEST(frequencies_and_shallow_masks_are_not_trained),
                             TEST(inputs_are_checked),
                             TEST(a_loop_that_cannot_end_is_refused_early),
                             TEST(an_input_may_have_a_default),
                             {0}};
