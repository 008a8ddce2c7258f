/* Poisons a command's output and the guard zone after it, and looks at both afterwards. */
#include "check/guard.h"

#include "check/report.h"
#include "device/transfer.h"

#include <math.h>
#include <stdlib.h>

/* A signalling NaN, which no arithmetic gives. */
static const uint32_t poison = 0x7fa5c3e1;

struct output {
    void *memory;
    size_t count;
    bool is_updated, may_have_gaps;
    uint32_t *words; /* a copy, guard zone included */
    size_t element_words;
};

static struct output output_of(const eg_device *device, const struct command *command)
{
    struct output output = {.memory = command->out,
                            .element_words = type_size(device->traits.type) / sizeof poison};
    if (command->kind == COMMAND_MAP) {
        output.count = (size_t)command->map.count;
        return output;
    }
    struct lines lines = command->line.lines;
    if (command->kind == COMMAND_SUM || command->kind == COMMAND_MAX)
        lines.length = divide_up(lines.length, command->line.block);
    output.count = (size_t)(lines.outer * lines.length * lines.inner);
    output.is_updated = command->kind == COMMAND_TREE;
    output.may_have_gaps =
        output.is_updated || (command->kind == COMMAND_SUM && command->line.reverse);
    return output;
}

static eg_status inspect(const eg_device *device, const struct output *output)
{
    for (size_t i = output->may_have_gaps ? output->count : 0; i < output->count + GUARD_ELEMENTS;
         i++) {
        bool is_poison = output->words[(i + 1) * output->element_words - 1] == poison;
        if (is_poison == (i >= output->count))
            continue;
        report_reset();
        report_finding(is_poison ? EG_UNWRITTEN_OUTPUT : EG_WRITE_PAST_END, device, i, NAN, NAN);
        return FAIL(EG_CHECK_FAILED, "%s %s element %zu of an output of %zu", device->name,
                    is_poison ? "left unwritten" : "wrote past the end, to", i, output->count);
    }
    return EG_OK;
}

static eg_status run_on_poison(eg_device *device, const struct command *command,
                               const struct output *output)
{
    eg_type type = device->traits.type;
    size_t count = output->count + GUARD_ELEMENTS;
    for (size_t i = 0; i < count * output->element_words; i++)
        output->words[i] = poison;
    if (output->is_updated)
        TRY(memory_read(device, output->memory, output->words, type, output->count));
    TRY(memory_write(device, output->memory, output->words, type, count));
    TRY(device_run(device, command));
    TRY(memory_read(device, output->memory, output->words, type, count));
    return inspect(device, output);
}

eg_status run_guarded(eg_device *device, const struct command *command)
{
    struct output output = output_of(device, command);
    output.words = allocate_zeroed(output.count + GUARD_ELEMENTS, type_size(device->traits.type));
    eg_status status = output.words ? run_on_poison(device, command, &output) : EG_OUT_OF_MEMORY;
    free(output.words);
    return status;
}
