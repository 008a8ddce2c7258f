/* A tape: the steps of consecutive maps over a few elements, as one list that runs a vector at a
 * time. Such maps spend their time between steps and not in them, so a replay prepares a tape. */
#ifndef EG_CPU_TAPE_H
#define EG_CPU_TAPE_H

#include "device/backend.h"

/* Each value has a cell of `count` floats, padded to whole vectors. The result of the last step
 * that leads is also in a register, which spares the longest chain of steps its trips through
 * memory. */
enum { A_IN_REGISTER = 1 << 0, B_IN_REGISTER = 1 << 1, LEADS = 1 << 2 };

struct tape_step {
    uint32_t a, b, out; /* where the cells start */
    uint8_t op, flags;
};

/* A copy between a cell and an array. The command's own field is read, since the array may move. */
struct tape_move {
    void *const *memory;
    int64_t offset;
    uint32_t cell;
    bool is_one_number; /* the array has one number for all elements */
};

/* A run makes all the loads, then the steps, then the stores. */
struct tape {
    int64_t count; /* of elements */
    float *cells;
    struct tape_step *steps;
    struct tape_move *loads, *stores;
    size_t step_count, load_count, store_count;
};

/* Makes a tape of the commands from `first` on, and sets `*end` to the first that it leaves out,
 * which is at most what `*end` was. If that is `first`, the tape is empty. `lanes` is the length of
 * a vector. The caller frees the tape, even on failure. */
eg_status tape_make(const struct replay *replay, size_t first, size_t *end, int lanes,
                    struct tape *tape);
void tape_free(struct tape *tape);

#endif
