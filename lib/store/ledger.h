/* A ledger of replayed steps whose outcome the host has not seen.
 *
 * The host counts such a step as done at once, and notes here how to undo that. The device keeps a
 * fault record, which stops a failed step and all later ones from changing anything. Settling reads
 * the record, and undoes the counts of those steps. Only the program's calls decide when that
 * happens, so every backend finds an error at the same point. */
#ifndef EG_STORE_LEDGER_H
#define EG_STORE_LEDGER_H

#include "base/array.h"
#include "device/device.h"

/* After this many steps a run settles first, so that a ledger never grows. */
enum { MOST_UNSETTLED_STEPS = 1024 };

struct ledger_entry {
    void (*undo)(const struct ledger_entry *entry);

    /* One entry of each step has this, which makes the error for the step's fault. */
    eg_status (*explain)(const struct ledger_entry *entry, const int32_t *fault);
    void *object;
    uint64_t counts[3];
    double number;
    int32_t step; /* set by ledger_add */
};

struct ledger {
    eg_device *device;
    atomic_size_t users;
    struct buffer *fault;
    bool is_clear; /* the record held no fault when it was last read or written */
    int32_t steps; /* since it was last settled */
    ARRAY(struct ledger_entry) entries;

    /* An error that has been found, and has yet to be reported. */
    eg_status status;
    struct message error;
};

eg_status ledger_new(eg_device *device, struct ledger **made);
struct ledger *ledger_retain(struct ledger *ledger);
void ledger_release(struct ledger *ledger); /* NULL is ignored */

/* Makes room for steps of so many entries. */
eg_status ledger_reserve(struct ledger *ledger, size_t entries);

/* Reports an error that has been found, or else gets ready for step number `steps`. */
eg_status ledger_begin_step(struct ledger *ledger);
void ledger_add(struct ledger *ledger, struct ledger_entry entry);

static inline void ledger_end_step(struct ledger *ledger)
{
    ledger->steps++;
}

/* Waits for the steps, if there are any, and undoes those that failed. Their error is kept. If the
 * device itself fails, the steps stay unsettled. NULL is ignored, here and below. */
eg_status ledger_settle(struct ledger *ledger);

/* Settles, and returns and forgets the error. */
eg_status ledger_report(struct ledger *ledger);

/* Settles if it can, and in any case forgets the steps, since an object of theirs is going. */
void ledger_close_steps(struct ledger *ledger);

#endif
