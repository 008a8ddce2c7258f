/* Digests: a hash of each op's results, by which machines that never meet compare their bits. */
#ifndef EG_HARNESS_DIGEST_H
#define EG_HARNESS_DIGEST_H

#include "runner.h"

/* The version of the inputs and the hash, as well as of the file's layout. */
enum { DIGEST_FORMAT = 1 };

struct digest {
    int numerics_version;
    struct digest_entry {
        struct op_name op; /* which this build may lack */
        uint64_t hash;
    } * entries;
    size_t count;
    bool is_of_models; /* ONNX models' entries, whose names repeat; set it before reading */
};

/* digest_samples.c: the trials that the op's hash covers. `builder` finds their shapes. */
void digest_samples(const struct op_record *op, struct runner *builder, trial_visitor *visit,
                    void *context);

/* Hashes the op's results. If a trial cannot run, sets the runner's fault and returns false. */
bool digest_op(const struct op_record *op, struct runner *runner, uint64_t *hash);

/* digest_file.c */
void digest_add(struct digest *digest, const char *op, uint64_t hash);
const struct digest_entry *digest_find(const struct digest *digest, const char *op);
void digest_write(FILE *out, const struct digest *digest);

/* Returns NULL, or a text for the caller to free, with the file, the line and the cause. */
char *digest_read(struct digest *digest, const char *path);

#endif
