/* ONNX models, in libequigrad-onnx. A model loads as parameters, and a function from named inputs
 * to named outputs. docs/onnx.md has the rules.
 *
 * Names come from the file unchecked, so escape them to print. Structs that the library hands out
 * may gain fields at the end, and last as long as their model. */
#ifndef EQUIGRAD_ONNX_H
#define EQUIGRAD_ONNX_H

#include <equigrad/files.h>

/* Threads may share a model, each with its own graph or session. */
typedef struct eg_onnx eg_onnx;

/* A damaged file is EG_BAD_FILE. A file that needs ops, attributes or types that we lack is
 * EG_UNAVAILABLE, and the message lists them. External data must lie in the model's folder. */
EG_API eg_status eg_onnx_load(eg_device *device, const char *path, eg_onnx **onnx);

/* The same from a file's contents, which are not needed afterwards, and have no external data. */
EG_API eg_status eg_onnx_load_bytes(eg_device *device, const void *bytes, size_t size,
                                    eg_onnx **onnx);

/* Loads a model only to describe it, so it may need what we lack. It cannot be applied or saved. */
EG_API eg_status eg_onnx_inspect(const char *path, eg_onnx **onnx);

/* Gives up the caller's handle. Sessions keep their model alive. NULL is ignored. */
EG_API void eg_onnx_free(eg_onnx *onnx);

/* Writes the file that was loaded, with the parameters' current values in their original types and
 * layouts. A model of 2 GB or more gets external data beside it. The file is replaced at once or
 * not at all. */
EG_API eg_status eg_onnx_save(eg_onnx *onnx, const char *path);

/* The parameters, to train, freeze or add to. The handle is the ONNX model's, so do not free it. */
EG_API eg_model *eg_onnx_model(const eg_onnx *onnx);

/* The parameter of the main graph's initializer of this name, or NULL if it is none. */
EG_API eg_parameter *eg_onnx_parameter(const eg_onnx *onnx, const char *name);

/* Calls `visit` for each parameter and constant that the model holds, whose memory an output may
 * share. `weight` lasts for that call. */
EG_API eg_status eg_onnx_list_weights(const eg_onnx *onnx,
                                      void (*visit)(eg_tensor *weight, void *context),
                                      void *context);

/* An input or an output, as the file declares it. */
typedef struct eg_onnx_port {
    const char *name;
    eg_type type;                  /* EG_NO_TYPE if we lack it, or if the file leaves it open */
    const char *type_name;         /* "float32", "int64", "string", "sequence" and so on */
    int rank;                      /* -1 if it is open */
    const int64_t *sizes;          /* -1 for a dynamic axis */
    const char *const *size_names; /* "" for an axis without a name */
} eg_onnx_port;

typedef struct eg_onnx_summary {
    const char *name, *producer, *producer_version;
    int64_t ir_version, opset;
    size_t inputs, outputs;
    size_t nodes; /* with functions expanded, and those of subgraphs */
    uint64_t initializer_elements, initializer_bytes;
    const char *domain, *description, *graph_description;
    int64_t version;        /* of the model, or -1 if the file has none */
    size_t optional_inputs; /* which have an initializer, and are not among `inputs` */
} eg_onnx_summary;

typedef struct eg_onnx_op_count {
    const char *op; /* with its domain before it, unless that is ONNX's own */
    size_t nodes;
} eg_onnx_op_count;

/* The calls that take a number give NULL after the last. An optional input has an initializer,
 * which it replaces if it is given. Ops are sorted by name. What we lack is one phrase for each op,
 * attribute or type, safe to print. */
EG_API const eg_onnx_summary *eg_onnx_summarize(const eg_onnx *onnx);
EG_API const eg_onnx_port *eg_onnx_input_at(const eg_onnx *onnx, size_t number);
EG_API const eg_onnx_port *eg_onnx_optional_input_at(const eg_onnx *onnx, size_t number);
EG_API const eg_onnx_port *eg_onnx_output_at(const eg_onnx *onnx, size_t number);
EG_API const eg_file_note *eg_onnx_note_at(const eg_onnx *onnx, size_t number);
EG_API const eg_onnx_op_count *eg_onnx_op_count_at(const eg_onnx *onnx, size_t number);
EG_API const char *eg_onnx_missing_at(const eg_onnx *onnx, size_t number);

typedef struct eg_onnx_expr {
    const char *name;
    eg_expr expr;
} eg_onnx_expr;

/* One output of a node, as it is applied. The struct lasts for the call that gets it. */
typedef struct eg_onnx_step {
    size_t node;                    /* its place in the order of execution, from 0 */
    const char *op, *name, *output; /* the node's op and name, and the output's name */
    eg_expr expr;
} eg_onnx_step;

typedef struct eg_onnx_options {
    size_t size;       /* of this struct */
    eg_random *random; /* for the model's draws; without it, each call draws from seed 0 */

    /* If not NULL, is called for each output of each node, unless that is folded to a constant. */
    void (*visit)(const eg_onnx_step *step, void *context);
    void *context;
} eg_onnx_options;

/* Builds the model in `graph`, and sets the `expr` of each output from its `name`, which may be
 * that of any value in the main graph. An input of any floating type is numbers, and one of int64
 * may have a smaller integer type. Nothing is computed, unless a shape or a branch depends on the
 * data. `options` may be NULL. */
EG_API eg_status eg_onnx_apply(const eg_onnx *onnx, eg_graph *graph, const eg_onnx_expr *inputs,
                               size_t input_count, eg_onnx_expr *outputs, size_t output_count,
                               const eg_onnx_options *options);

/* Runs a model on tensors, and replays a plan for shapes that it has met before. A session belongs
 * to one thread at a time. */
typedef struct eg_onnx_session eg_onnx_session;

typedef struct eg_onnx_session_options {
    size_t size;   /* of this struct */
    size_t plans;  /* the most to keep; 8 by default */
    uint64_t seed; /* of the model's draws, which go on from run to run */

    /* Unless NULL, may stop a plain pass, as in binding.h. A replay runs to its end. */
    bool (*is_interrupted)(void *context);
    void *context;
} eg_onnx_session_options;

/* `options` may be NULL. */
EG_API eg_status eg_onnx_session_new(eg_onnx *onnx, const eg_onnx_session_options *options,
                                     eg_onnx_session **session);
EG_API void eg_onnx_session_free(eg_onnx_session *session); /* NULL is ignored */

/* The number of plans that the session now holds. */
EG_API size_t eg_onnx_session_plans(const eg_onnx_session *session);

typedef struct eg_onnx_tensor {
    const char *name;
    eg_tensor *tensor;
} eg_onnx_tensor;

/* As eg_onnx_apply, and then computes the outputs, which the caller frees. After a failure they
 * are all NULL. */
EG_API eg_status eg_onnx_run(eg_onnx_session *session, const eg_onnx_tensor *inputs,
                             size_t input_count, eg_onnx_tensor *outputs, size_t output_count);

/* Reads a TensorProto, such as input_0.pb of ONNX's test layout. Unless `name` is NULL, `*name`
 * gets the tensor's name, for the caller to `free`. */
EG_API eg_status eg_onnx_read_tensor(eg_device *device, const char *path, eg_tensor **tensor,
                                     char **name);

/* An op that can be imported. */
typedef struct eg_onnx_op {
    const char *name;
    int first_opset, last_opset;
    const char *attributes; /* with spaces between; "mode=a|b" is one that must have such a value */
} eg_onnx_op;

/* Calls `visit` for each op, in no special order. `op` lasts for that call. */
EG_API void eg_onnx_list_ops(void (*visit)(const eg_onnx_op *op, void *context), void *context);

#endif
