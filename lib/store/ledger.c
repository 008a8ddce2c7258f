/* Settling replayed steps. */
#include "store/ledger.h"

#include "device/transfer.h"

#include <stdlib.h>

eg_status ledger_new(eg_device *device, struct ledger **made)
{
    struct ledger *ledger = allocate_zeroed(1, sizeof *ledger);
    const eg_status status =
        ledger ? pool_take_weights(device, FAULT_WORDS, false, &ledger->fault) : EG_OUT_OF_MEMORY;
    if (status != EG_OK) {
        free(ledger);
        return status;
    }
    ledger->device = device_retain(device);
    *made = ledger_retain(ledger);
    return EG_OK;
}

struct ledger *ledger_retain(struct ledger *ledger)
{
    ledger->users++;
    return ledger;
}

void ledger_release(struct ledger *ledger)
{
    if (!ledger || --ledger->users > 0)
        return;
    pool_release(ledger->device, ledger->fault);
    eg_device_close(ledger->device);
    free(ledger->entries.items);
    free(ledger);
}

eg_status ledger_reserve(struct ledger *ledger, size_t entries)
{
    return ARRAY_RESERVE(&ledger->entries, entries * MOST_UNSETTLED_STEPS);
}

eg_status ledger_begin_step(struct ledger *ledger)
{
    static const int32_t no_fault[FAULT_WORDS] = {NO_FAULT};
    if (ledger->status != EG_OK || ledger->steps == MOST_UNSETTLED_STEPS)
        TRY(ledger_report(ledger));
    if (!ledger->is_clear)
        TRY(transfer_to(ledger->device, operand_at(ledger->fault->memory), no_fault, EG_INT32,
                        FAULT_WORDS));
    ledger->is_clear = true;
    return EG_OK;
}

void ledger_add(struct ledger *ledger, struct ledger_entry entry)
{
    entry.step = ledger->steps;
    ledger->entries.items[ledger->entries.count++] = entry;
}

static void undo_failed_steps(struct ledger *ledger, const int32_t *fault)
{
    const struct message callers = *last_error();
    for (size_t i = ledger->entries.count; i-- > 0;) {
        const struct ledger_entry *entry = &ledger->entries.items[i];
        if (entry->step < fault[FAULT_STEP])
            break;
        entry->undo(entry);
        if (entry->explain && entry->step == fault[FAULT_STEP])
            ledger->status = entry->explain(entry, fault);
    }
    const int undone = ledger->steps - fault[FAULT_STEP];
    error_add_context("the last %d run%s changed nothing", undone, undone == 1 ? "" : "s");
    ledger->error = *last_error();
    *last_error() = callers;
    ledger->is_clear = false;
}

eg_status ledger_settle(struct ledger *ledger)
{
    if (!ledger || ledger->steps == 0)
        return EG_OK;
    int32_t fault[FAULT_WORDS];
    TRY(transfer_out(ledger->device, ledger->fault, fault, EG_INT32, FAULT_WORDS));
    if (fault[FAULT_KIND] != NO_FAULT)
        undo_failed_steps(ledger, fault);
    ledger->entries.count = 0;
    ledger->steps = 0;
    return EG_OK;
}

eg_status ledger_report(struct ledger *ledger)
{
    TRY(ledger_settle(ledger));
    const eg_status status = ledger ? ledger->status : EG_OK;
    if (status != EG_OK) {
        *last_error() = ledger->error;
        ledger->status = EG_OK;
    }
    return status;
}

void ledger_close_steps(struct ledger *ledger)
{
    const eg_status status = ledger_settle(ledger);
    if (status == EG_OK)
        return;
    ledger->status = status;
    ledger->error = *last_error();
    ledger->entries.count = 0;
    ledger->steps = 0;
    ledger->is_clear = false;
}
