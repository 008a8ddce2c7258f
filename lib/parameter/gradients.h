/* A gradient set. Its gradients hang on the parameters, so that they go when those do. */
#ifndef EG_GRADIENTS_H
#define EG_GRADIENTS_H

#include <equigrad/parameter.h>

#include <pthread.h>

struct eg_gradients {
    eg_device *device;
    pthread_mutex_t changing; /* taken before the shared lock */
    unsigned generation;      /* of the process that `changing` belongs to */
};

/* One parameter's gradient in one set. */
struct gradient {
    const eg_gradients *set;
    struct buffer *value;   /* NULL is zero; under the shared lock */
    struct buffer *pending; /* the next value, while the set is changing */
    struct gradient *next;
};

void gradients_init(eg_gradients *set, eg_device *device);
void gradients_destroy(eg_gradients *set);

void gradients_lock(eg_gradients *set);
void gradients_unlock(eg_gradients *set);

/* The parameter's entry in the set, made if it has none; NULL if memory ran out. */
struct gradient *gradients_entry(const eg_gradients *set, eg_parameter *parameter);

/* Frees the entries of a parameter that nothing else can reach. */
void gradients_forget(eg_parameter *parameter);

#endif
