/* All of a recording's checks share one array of notes, so one verdict serves them. */
#include "lower/index_check.h"

#include "device/device.h"
#include "device/recording.h"

#include <inttypes.h>

static int64_t count_notes(const struct recording *recording)
{
    const size_t checks = recording->checks.count;
    return checks > 0 ? recording->checks.items[checks - 1].end_note : 0;
}

eg_status lower_index_check(struct stream *stream, const char *call,
                            const struct check_layout *layout, struct operand indices, void *out)
{
    struct recording *recording = stream->recording;
    if (recording->is_rehearsal)
        return EG_OK;
    const int64_t first = count_notes(recording);
    const int64_t end = first + divide_up(layout->count, NOTED_INDICES);
    if (!recording->notes)
        TRY(recording_acquire(recording, 0, &recording->notes));
    recording->notes->bytes = (size_t)end * type_size(stream->device->traits.type);
    TRY(ARRAY_APPEND(&recording->checks, (struct recorded_check){call, layout->size, end}));
    return submit(stream, &(struct command){COMMAND_CHECK, .out = out,
                                            .in = {indices, {recording->notes->memory, first}},
                                            .check = *layout});
}

eg_status lower_verdict(struct stream *stream, void *fault)
{
    /* Drivers end a kernel that loops for too long. */
    enum { MOST_NOTES = 1 << 14 };
    const struct recording *recording = stream->recording;
    const int64_t count = count_notes(recording);
    struct command command = {COMMAND_VERDICT, .out = fault,
                              .in = {operand_at(count > 0 ? recording->notes->memory : NULL)}};
    struct verdict_layout *layout = &command.verdict;
    do {
        layout->first = layout->end;
        layout->end = count - layout->first > MOST_NOTES ? layout->first + MOST_NOTES : count;
        TRY(submit(stream, &command));
    } while (layout->end < count);
    return EG_OK;
}

eg_status explain_bad_index(const struct recording *recording, const int32_t *fault)
{
    const struct recorded_check *check = recording->checks.items;
    while (check->end_note <= fault[FAULT_CULPRIT])
        check++;
    return FAIL(EG_INVALID_ARGUMENT, "%s: index %" PRId32 " is out of range for size %" PRId64,
                check->call, fault[FAULT_DETAIL], check->size);
}
