/* The peers: glibc's vector math at the machine's widest, found at run time, and plain loops. */
#include "peers.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#define VECTOR_LOOP(name, lanes, attribute)                                                    \
    __attribute__(attribute) static void name(const struct peer *peer, const float *in,        \
                                              float *out, size_t count)                        \
    {                                                                                          \
        typedef float vector __attribute__((vector_size(4 * (lanes)), aligned(4), may_alias)); \
        vector (*function)(vector) = (vector(*)(vector))peer->function;                        \
        for (size_t i = 0; i < count; i += (lanes))                                            \
            *(vector *)(out + i) = function(*(const vector *)(in + i));                        \
    }

VECTOR_LOOP(four_at_a_time, 4, ())
#ifdef __x86_64__
VECTOR_LOOP(eight_at_a_time, 8, (target("avx2")))
VECTOR_LOOP(sixteen_at_a_time, 16, (target("avx512f")))
#endif

static struct peer libmvec_function(const char *op)
{
    struct peer peer = {.run = four_at_a_time};
    const char *variant = "nN4";
#ifdef __x86_64__
    variant = "bN4";
    if (__builtin_cpu_supports("avx512f")) {
        variant = "eN16";
        peer.run = sixteen_at_a_time;
    } else if (__builtin_cpu_supports("avx2")) {
        variant = "dN8";
        peer.run = eight_at_a_time;
    }
#endif
    char symbol[64];
    (void)snprintf(symbol, sizeof symbol, "_ZGV%sv_%sf", variant, op);
    void *library = dlopen("libmvec.so.1", RTLD_NOW);
    void *function = library ? dlsym(library, symbol) : NULL;
    memcpy(&peer.function, &function, sizeof function);
    peer.name = function ? "libmvec" : NULL;
    return peer;
}

static void plain_cumsum(const struct peer *peer, const float *in, float *out, size_t count)
{
    (void)peer;
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        out[i] = sum += in[i];
}

static void plain_sum(const struct peer *peer, const float *in, float *out, size_t count)
{
    (void)peer;
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += in[i];
    *out = sum;
}

static void plain_argmax(const struct peer *peer, const float *in, float *out, size_t count)
{
    (void)peer;
    size_t best_at = 0;
    float best = in[0];
    for (size_t i = 1; i < count; i++) {
        if (in[i] > best) {
            best = in[i];
            best_at = i;
        }
    }
    memset(out, 0, count * sizeof *out);
    out[best_at] = 1;
}

struct peer peer_for(const char *op)
{
    if (strcmp(op, "cumsum") == 0)
        return (struct peer){"plain loop", plain_cumsum, NULL};
    if (strcmp(op, "sum") == 0)
        return (struct peer){"plain loop", plain_sum, NULL};
    if (strcmp(op, "argmax") == 0)
        return (struct peer){"plain loop", plain_argmax, NULL};
    return libmvec_function(op);
}
