/* A parameter. A buffer that anything else holds is never written again: a new version is a new
 * buffer, so a pass that holds the old one is safe from other threads. */
#ifndef EG_STORE_PARAMETER_H
#define EG_STORE_PARAMETER_H

#include "base/shape.h"
#include "device/device.h"
#include "device/stream.h"

struct eg_parameter {
    eg_device *device;
    atomic_size_t users;
    eg_shape shape;
    bool is_table;
    bool has_owner; /* a model, so the user holds no handle */
    atomic_bool is_frozen;
    char *layer_options; /* see record_option; or NULL */

    /* If not NULL, version 0 can be computed again from this. */
    struct initialiser *initialiser;

    /* Under the shared lock. */
    struct buffer *value;
    _Atomic eg_type type; /* of `value`, or EG_NO_TYPE; set before the version moves on */
    _Atomic uint64_t version;
    _Atomic uint64_t
        void_versions; /* those of replayed steps that failed, which users do not count */
    unsigned
        awaited_in; /* the process's generation while a thread waits for a claim to end, or 0 */
    unsigned claimed_in; /* the process's generation while `value` is being rewritten, or 0 */
    struct gradient *gradients;
    eg_parameter *next, **link; /* in the device's list */

    char name[];
};

eg_parameter *parameter_retain(eg_parameter *parameter);
void parameter_release(eg_parameter *parameter);

/* A new parameter, which takes `value` over even if this fails. */
eg_status parameter_adopt(eg_device *device, const char *name, const eg_shape *shape,
                          struct buffer *value, eg_parameter **created);

/* A new parameter of a valid shape, whose values the caller must set before anything reads them. */
eg_status parameter_new_unset(eg_device *device, const char *name, const eg_shape *shape,
                              eg_parameter **created);

/* A buffer from `values` of this type; NULL is zeros. Release it with pool_release. */
eg_status upload_values(eg_device *device, const eg_shape *shape, const void *values, eg_type type,
                        struct buffer **value);

/* Copies `count` elements into `whole`, from its element `first` on, in the default float mode. */
eg_status copy_into_range(eg_device *device, const struct buffer *part, int64_t count,
                          struct buffer *whole, int64_t first, int64_t whole_count);

static inline bool parameter_is_large(const eg_parameter *parameter)
{
    return shape_count(&parameter->shape) > MOST_SMALL_WEIGHTS;
}

/* Makes the buffer the parameter's next version, and takes it over. It cannot fail. */
void parameter_replace(eg_parameter *parameter, struct buffer *value);

/* For a caller who holds the shared lock, so that readers see several changes as one. */
void parameter_replace_locked(eg_parameter *parameter, struct buffer *value);

/* A hold on the current value. */
struct buffer *parameter_hold(eg_parameter *parameter);

/* A buffer with the current value, to be changed in part and then handed to parameter_replace, or
 * untouched to parameter_abandon_locked. If nothing else holds the parameter's own, it is that one,
 * and the version counts as overwritten meanwhile. */
eg_status parameter_claim(eg_parameter *parameter, struct stream *stream, struct buffer **next);
void parameter_abandon_locked(eg_parameter *parameter, struct buffer *next);

/* Drops the packed forms of the parameter's buffer, so that it can be changed in place. Returns
 * false instead if anything else holds it, or if it is narrow or not the library's. The caller
 * holds the shared lock. */
bool parameter_ready_to_overwrite(eg_parameter *parameter);

/* Claims the parameter's own buffer if it is so ready, or else returns NULL. */
struct buffer *parameter_claim_own(eg_parameter *parameter);

/* Claims the parameter's own buffer, to be overwritten whole. Returns NULL unless it has version 0,
 * and nothing else holds it. */
struct buffer *parameter_claim_initial(eg_parameter *parameter);

/* The caller holds the shared lock. */
bool parameter_is_claimed(const eg_parameter *parameter);

/* Takes the shared lock, at a moment when none of the parameters is claimed. */
void parameters_lock_unclaimed(eg_parameter *const *parameters, size_t count);

/* The same, but first lets any thread that waits for them have its turn. Otherwise a loop of claims
 * would starve it. */
void parameters_lock_to_claim(eg_parameter *const *parameters, size_t count);

/* Checks that there is a parameter, and that it lives on `device`. `owner` names what has that. */
eg_status parameter_check(const eg_parameter *parameter, const eg_device *device, const char *call,
                          const char *owner);

/* Puts the call and the parameter's name before the message of a failure. */
eg_status parameter_outcome(eg_status status, const char *call, const eg_parameter *parameter);

/* Checks that numbers can be stored in this type. */
eg_status check_stored_type(eg_type type);

#endif
