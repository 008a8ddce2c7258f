/* SplitMix64. FROZEN: saved digests depend on every bit that these functions give. */
#ifndef EG_HARNESS_RANDOM_H
#define EG_HARNESS_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

/* One to one, and each bit of the result depends on every bit of the argument. */
static inline uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* A stream of its own for each seed, name and number. */
static inline struct random random_stream(uint64_t seed, const char *name, uint64_t number)
{
    uint64_t state = scramble(seed);
    for (; *name; name++)
        state = scramble(state ^ (unsigned char)*name);
    return (struct random){scramble(state + number)};
}

static inline uint64_t random_bits(struct random *random)
{
    return scramble(random->state += UINT64_C(0x9e3779b97f4a7c15));
}

/* Below `count`, which is not 0. */
static inline size_t random_below(struct random *random, size_t count)
{
    return (size_t)(random_bits(random) % count);
}

static inline bool one_in(struct random *random, size_t count)
{
    return random_below(random, count) == 0;
}

static inline float random_between(struct random *random, double low, double high)
{
    return (float)(low + (double)(random_bits(random) >> 11) * 0x1p-53 * (high - low));
}

#endif
