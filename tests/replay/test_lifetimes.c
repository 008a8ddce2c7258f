/* The arena's layout: arrays that are in use together never overlap, and others share. */
#include "support.h"

#include "replay/lifetimes.h"

enum { ARRAYS = 300, COMMANDS = 200, MIB = 1 << 20 };

static bool collide(const struct lifetime *a, const struct lifetime *b)
{
    return a->first <= b->last && b->first <= a->last && a->place < b->place + b->bytes &&
           b->place < a->place + a->bytes;
}

static uint64_t next_number(uint64_t *state, uint64_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (*state >> 33) % bound;
}

static uint64_t most_in_use(const struct lifetime *arrays)
{
    uint64_t most = 0;
    for (uint32_t command = 0; command < 2 * COMMANDS; command++) {
        uint64_t bytes = 0;
        for (int i = 0; i < ARRAYS; i++)
            bytes += arrays[i].first <= command && command <= arrays[i].last ? arrays[i].bytes : 0;
        most = bytes > most ? bytes : most;
    }
    return most;
}

static void random_lifetimes_get_places_of_their_own(void)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct lifetime arrays[ARRAYS];
        uint64_t state = seed;
        for (int i = 0; i < ARRAYS; i++) {
            const uint32_t first = (uint32_t)next_number(&state, COMMANDS);
            const uint64_t longest = next_number(&state, 4) ? 4 : COMMANDS;
            const uint64_t largest = UINT64_C(64) << next_number(&state, 15);
            arrays[i] = (struct lifetime){1 + next_number(&state, largest), first,
                                          .last = first + (uint32_t)next_number(&state, longest)};
        }
        struct arena_shape arena = {seed % 2 ? 64 : 512,
                                    .chunk_bytes = seed % 3 ? 1 << 30 : 2 * MIB};
        CHECK_OK(lay_out(arrays, ARRAYS, &arena));
        bool is_sound = true;
        for (const struct lifetime *a = arrays; a < arrays + ARRAYS; a++) {
            is_sound &= a->place % arena.alignment == 0 && a->place + a->bytes <= arena.end &&
                        a->place % arena.chunk_bytes + a->bytes <= arena.chunk_bytes;
            for (const struct lifetime *b = arrays; b < a; b++)
                is_sound &= !collide(a, b);
        }
        CHECK(is_sound);
        CHECK(arena.end <= 2 * most_in_use(arrays));
    }
}

static void a_chain_takes_two_places(void)
{
    struct lifetime arrays[ARRAYS];
    for (uint32_t i = 0; i < ARRAYS; i++)
        arrays[i] = (struct lifetime){MIB, i == 7 ? NEVER_USED : i, .last = i + 1};
    struct arena_shape arena = {64, .chunk_bytes = 1 << 30};
    CHECK_OK(lay_out(arrays, ARRAYS, &arena));
    CHECK(arena.end == UINT64_C(2) * MIB);
}

const struct test tests[] = {
    TEST(random_lifetimes_get_places_of_their_own), TEST(a_chain_takes_two_places), {0}};
