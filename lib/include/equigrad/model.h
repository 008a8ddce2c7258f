/* Models: named, nested collections of parameters, and their initialisers.
 *
 * A call that makes a part of a model returns NULL if it fails, and calls that are given NULL pass
 * it on. The model remembers the first failure, so one eg_model_status at the end is enough. One
 * thread builds a model; any number may then use it, each with its own graph. */
#ifndef EQUIGRAD_MODEL_H
#define EQUIGRAD_MODEL_H

#include <equigrad/tensor.h>

typedef struct eg_model eg_model;

/* The seed decides every initial value, and those are the same on every backend. */
EG_API eg_status eg_model_new(eg_device *device, uint64_t seed, eg_model **model);

/* Gives up the caller's handle on the model and all of its parts. Its trainers keep it alive. NULL
 * and nested models are ignored. */
EG_API void eg_model_free(eg_model *model);

/* EG_OK, or the status of the first part that could not be made, with its cause in eg_last_error.
 */
EG_API eg_status eg_model_status(const eg_model *model);

/* The device of the model's parameters. The handle is the model's, so do not close it. */
EG_API eg_device *eg_model_device(const eg_model *model);

/* A part's full name joins the names from the top down with dots: "encoder.lstm.bias". A name is
 * UTF-8 without slashes or control characters. A name with dots puts the part in those nested
 * models, which are made if they are new. As in DyNet, a repeated name gets "_1", "_2" and so on,
 * and NULL or "" stands for "_0", "_1" and so on. */
EG_API eg_model *eg_model_nest(eg_model *model, const char *name);

/* An initialiser. Its fields are private. */
typedef struct eg_init {
    int kind_;
    float first_, second_;
    const void *source_;
} eg_init;

/* Uniform within gain * sqrt(3 k / the sum of the k sizes). For a filter {h, w, in, out} it is
 * gain * sqrt(6 / (h w (in + out))), and for a table the sizes are those of an entry. */
EG_API eg_init eg_init_glorot(float gain);
EG_API eg_init eg_init_normal(float mean, float deviation);
EG_API eg_init eg_init_uniform(float low, float high);
EG_API eg_init eg_init_constant(float value);
EG_API eg_init eg_init_identity(void);         /* for a matrix */
EG_API eg_init eg_init_orthogonal(float gain); /* its rows or columns, whichever are fewer */

/* All the values, row-major: from an array, or from a text file with white space between them.
 * Either is read when the parameter is added. */
EG_API eg_init eg_init_values(const float *values);
EG_API eg_init eg_init_file(const char *path);

/* The model owns what these return. A table has the shape {entries, entry...}; where it is read
 * through eg_lookup alone, only the entries that were read have a gradient and are updated. */
EG_API eg_parameter *eg_model_add(eg_model *model, const char *name, eg_shape shape, eg_init init);
EG_API eg_parameter *eg_model_add_table(eg_model *model, const char *name, int64_t entries,
                                        eg_shape entry, eg_init init);
EG_API bool eg_parameter_is_table(const eg_parameter *parameter);

/* A parameter of the model that starts as a tensor of its device, as eg_parameter_of_tensor's. */
EG_API eg_parameter *eg_model_add_tensor(eg_model *model, const char *name, eg_tensor *tensor);

/* Lists a parameter of the model's device under a name that no parameter of the model has yet, and
 * returns it. The model trains, saves and loads it as its own, and keeps it alive. If the top model
 * lists it already, the name is only a further one, as of a tied weight. eg_parameter_name stays.
 */
EG_API eg_parameter *eg_model_share(eg_model *model, const char *name, eg_parameter *parameter);

/* Initial values depend on the seed and on the parameter's position in the top model. This gives
 * the next parameter `position`, and the rest those that follow. So models that are built apart can
 * start as the parts of one would. NULL is ignored. */
EG_API void eg_model_set_position(eg_model *model, uint64_t position);

/* Replaces one entry, in time that does not depend on the table's size. That makes a new version.
 * Only one thread at a time may write a table's entries or train it. */
EG_API eg_status eg_parameter_write_entry(eg_parameter *table, int64_t entry, const float *values,
                                          size_t count);

/* The table's entries at `indices`: eg_take along the first axis. */
EG_API eg_expr eg_lookup(eg_parameter *table, eg_expr indices);

/* The parameters, nested ones included, in the order in which they were added. */
EG_API size_t eg_model_parameter_count(const eg_model *model);
EG_API eg_parameter *eg_model_parameter(const eg_model *model, size_t number);

/* These find a parameter, or a nested model, by its name from `model` down. NULL if there is none.
 */
EG_API eg_parameter *eg_model_find(const eg_model *model, const char *name);
EG_API eg_model *eg_model_find_nested(const eg_model *model, const char *name);

/* The number of elements in all the parameters. */
EG_API size_t eg_model_element_count(const eg_model *model);

/* eg_backward computes no gradient for a frozen parameter, and trainers leave it alone. */
EG_API void eg_parameter_freeze(eg_parameter *parameter, bool frozen);
EG_API bool eg_parameter_is_frozen(const eg_parameter *parameter);
EG_API void eg_model_freeze(eg_model *model, bool frozen);

/* Sets one gradient to zero, where eg_gradients_clear would also drop those of other models. */
EG_API eg_status eg_parameter_clear_gradient(eg_parameter *parameter, eg_gradients *set);

/* A hash of every weight's bits at one moment, in order: 64-bit FNV-1a over their little-endian
 * bytes, with any NaN as 0x7fc00000. A narrow weight counts as its widened copy. */
EG_API eg_status eg_model_hash(const eg_model *model, uint64_t *hash);

#endif
