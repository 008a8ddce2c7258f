/* Poisons a command's output and the guard zone after it, and looks at both afterwards. */
#include "device/guard.h"

#include "base/array.h"
#include "device/finding.h"
#include "device/memory.h"

#include <math.h>
#include <stdlib.h>

/* A signalling NaN, which no arithmetic gives. */
static const uint32_t poison = 0x7fa5c3e1;

static size_t words_per_element(const eg_device *device)
{
    return type_size(device->traits.type) / sizeof poison;
}

static eg_status spread_poison(eg_device *device, const struct access *output, uint32_t *words)
{
    size_t count = (size_t)output->count + GUARD_ELEMENTS;
    for (size_t i = 0; i < count * words_per_element(device); i++)
        words[i] = poison;
    if (output->is_updated)
        TRY(memory_read(device, operand_at(output->memory), words, device->traits.type,
                        (size_t)output->count));
    return memory_write(device, operand_at(output->memory), words, device->traits.type, count);
}

static eg_status inspect(eg_device *device, const struct access *output, uint32_t *words)
{
    size_t count = (size_t)output->count + GUARD_ELEMENTS;
    TRY(memory_read(device, operand_at(output->memory), words, device->traits.type, count));
    for (size_t i = output->may_have_gaps ? (size_t)output->count : 0; i < count; i++) {
        bool is_poison = words[(i + 1) * words_per_element(device) - 1] == poison;
        if (is_poison == (i >= (size_t)output->count))
            continue;
        report_reset();
        report_finding(is_poison ? EG_UNWRITTEN_OUTPUT : EG_WRITE_PAST_END, device, i, NAN, NAN);
        return FAIL(EG_CHECK_FAILED, "%s %s element %zu of an output of %zu", device->name,
                    is_poison ? "left unwritten" : "wrote past the end, to", i,
                    (size_t)output->count);
    }
    return EG_OK;
}

static eg_status run_on_poison(eg_device *device, const struct command *command, uint32_t *words)
{
    struct access accesses[MOST_ACCESSES];
    const struct access *end = accesses + command_accesses(command, accesses), *outputs = accesses;
    while (outputs < end && !outputs->is_written)
        outputs++;
    for (const struct access *output = outputs; output < end; output++)
        TRY(spread_poison(device, output, words));
    TRY(device_run(device, command));
    for (const struct access *output = outputs; output < end; output++)
        TRY(inspect(device, output, words));
    return EG_OK;
}

eg_status run_guarded(eg_device *device, const struct command *command)
{
    struct access accesses[MOST_ACCESSES];
    size_t count = 0;
    for (int i = command_accesses(command, accesses); i-- > 0 && accesses[i].is_written;)
        count = (size_t)accesses[i].count > count ? (size_t)accesses[i].count : count;
    uint32_t *words = allocate_zeroed(count + GUARD_ELEMENTS, type_size(device->traits.type));
    eg_status status = words ? run_on_poison(device, command, words) : EG_OUT_OF_MEMORY;
    free(words);
    return status;
}
