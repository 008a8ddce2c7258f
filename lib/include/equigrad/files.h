/* Saving and loading. Our format is safetensors; DyNet's text models load too. docs/files.md
 * describes both. A path to read from may also be the index of a sharded checkpoint, or a folder
 * with model.safetensors or model.safetensors.index.json.
 *
 * A save replaces the file at once or not at all. A load that fails changes nothing, and its
 * message names the tensor and the cause. Our files have checksums, and damage is EG_BAD_FILE. */
#ifndef EQUIGRAD_FILES_H
#define EQUIGRAD_FILES_H

#include <equigrad/ops/random.h>
#include <equigrad/tensor.h>
#include <equigrad/trainer.h>

/* Saves the weights, each in the type that it has, under their names from `model` down. */
EG_API eg_status eg_model_save(const eg_model *model, const char *path);

/* An entry of a file's metadata. */
typedef struct eg_file_note {
    const char *key, *value;
} eg_file_note;

/* The same, with `count` notes in UTF-8. Keys that start with "equigrad." are the library's, except
 * those that start with "equigrad.note.", which the file's checksum covers. */
EG_API eg_status eg_model_save_with_notes(const eg_model *model, const char *path,
                                          const eg_file_note *notes, size_t count);

/* Integers or booleans to save beside the weights. */
typedef struct eg_file_integers {
    const char *name;
    eg_type type;
    eg_shape shape;
    const void *elements; /* row-major */
} eg_file_integers;

/* The same, with `n` tensors of integers. Their names follow the rules for a new parameter's. */
EG_API eg_status eg_model_save_with_integers(const eg_model *model, const char *path,
                                             const eg_file_note *notes, size_t count,
                                             const eg_file_integers *integers, size_t n);

typedef enum eg_matching {
    EG_BY_NAME = 0,
    EG_BY_POSITION = 1,   /* in the order of creation, with tables counted apart, as in DyNet */
    EG_BY_NAME_SUBSET = 2 /* by name, from a file that may hold other weights too */
} eg_matching;

/* Gives every parameter its value from a file of either kind. Only tensors whose names start with
 * `prefix`, a path of whole names, count; NULL takes all. Weights that are left over are an error,
 * but for EG_BY_NAME_SUBSET. In a prefix or a tensor's name, "/a/b" is the same as "a.b".
 * A tied weight, whose other names are in the metadata, loads under any of them.
 * From our files a parameter takes the type that was saved. From others it becomes float32, unless
 * it has its tensor's type already. */
EG_API eg_status eg_model_load(eg_model *model, const char *path, const char *prefix,
                               eg_matching matching);

/* A checkpoint: the model's weights and frozen flags, its gradients in the default set, the
 * trainer's settings and state, and `random` unless that is NULL. After loading, training goes on
 * with the bits of an unbroken run, on any backend. Saving fails if gradients await an update in
 * another set, or from another thread. A load of either kind drops earlier gradients. */
EG_API eg_status eg_trainer_save(eg_trainer *trainer, const eg_random *random, const char *path);
EG_API eg_status eg_trainer_load(eg_trainer *trainer, eg_random *random, const char *path);

/* As eg_trainer_load, from a file's contents. `name` is for messages, and may be NULL. */
EG_API eg_status eg_trainer_load_bytes(eg_trainer *trainer, eg_random *random, const void *bytes,
                                       size_t size, const char *name);

/* Saves the weights of a DyNet model as safetensors. */
EG_API eg_status eg_file_convert(const char *dynet_path, const char *path);

/* A safetensors or DyNet file, open for inspection. Threads may share it. */
typedef struct eg_file eg_file;

EG_API eg_status eg_file_open(const char *path, eg_file **file);

/* NULL is ignored. */
EG_API void eg_file_close(eg_file *file);

/* "safetensors", "sharded safetensors" or "DyNet text". */
EG_API const char *eg_file_format(const eg_file *file);

/* eg_file_tensor may gain fields at the end. Its strings and a note's come from the file unchecked,
 * so escape them to print. */
typedef struct eg_file_tensor {
    const char *name;
    const char *type; /* in the words of safetensors: "F32", "BF16", "I64"; or "Q8" or "Q4" */
    eg_shape shape;   /* row-major, with a table's entries first; the rank may be over the limit */
    uint64_t count;
    bool is_table;
    bool is_state;    /* a trainer's state, and not a weight */
    eg_type loads_as; /* EG_INT32 for integers and booleans; EG_NO_TYPE if it cannot be read */
} eg_file_tensor;

/* The tensors, in the order of creation if the file records it; and the metadata, sorted by key.
 * NULL after the last. They last until the file is closed. */
EG_API const eg_file_tensor *eg_file_tensor_at(const eg_file *file, size_t number);
EG_API const eg_file_note *eg_file_note_at(const eg_file *file, size_t number);

/* The number of the tensor of this name, which may be any name of a tied weight. If there is none,
 * SIZE_MAX, for which eg_file_tensor_at gives NULL. */
EG_API size_t eg_file_find(const eg_file *file, const char *name);

/* The value of a note, or NULL. */
EG_API const char *eg_file_find_note(const eg_file *file, const char *key);

/* All the values of a tensor of real numbers, row-major. A failure may leave anything in `out`. */
EG_API eg_status eg_file_read(const eg_file *file, size_t number, float *out, size_t count);

/* The same for integers or booleans. A value that int32 cannot hold is an error. */
EG_API eg_status eg_file_read_indices(const eg_file *file, size_t number, int32_t *out,
                                      size_t count);

/* Integers or booleans in the file's own type, which take `size` bytes. */
EG_API eg_status eg_file_read_integers(const eg_file *file, size_t number, void *out, size_t size);

/* A copy of a file's tensor on a device: numbers in the type `loads_as`, or indices. */
EG_API eg_status eg_tensor_of_file(eg_device *device, const eg_file *file, size_t number,
                                   eg_tensor **tensor);

/* What eg_model_of_file makes of one tensor. It may gain fields at the end. */
typedef struct eg_weight_choice {
    eg_type type;
    bool is_table; /* at first, what the file records: only ours and DyNet's have tables */
    bool is_left_out;
} eg_weight_choice;

typedef struct eg_model_file_options {
    size_t size;   /* of this struct */
    uint64_t seed; /* for parameters that are added later */
    eg_type type;  /* of every parameter; by default each tensor's `loads_as` */

    /* On `cpu`, tensors that keep their type are used where they lie in a mapping of the file. No
     * program may then change the file in place; replacing it, as our saves do, is safe. */
    bool maps;
    bool skips_checksums; /* of the tensors' data, so that a mapped file is read only when used */

    /* If not NULL, is called for each tensor of weights, and may change the choice. */
    void (*choose)(const eg_file_tensor *tensor, eg_weight_choice *choice, void *context);
    void *context;
} eg_model_file_options;

/* A new model with a parameter for each tensor of real numbers, under its name; a tied weight is
 * one parameter with several names. Integers and a trainer's state are passed over. Tensors are
 * read and converted in pieces, so the weights are held once. The file may be closed afterwards.
 * `options` may be NULL. */
EG_API eg_status eg_model_of_file(eg_device *device, const eg_file *file,
                                  const eg_model_file_options *options, eg_model **model);

#endif
