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
                            const struct check_layout *layout, struct checked_indices indices,
                            void *out)
{
    struct recording *recording = stream->recording;
    if (recording->is_rehearsal)
        return EG_OK;
    const int64_t first = count_notes(recording);
    const int64_t end = first + divide_up(layout->count, NOTED_INDICES);
    if (!recording->notes)
        TRY(recording_acquire(recording, 0, &recording->notes));
    recording->notes->bytes = (size_t)end * NOTE_WORDS * type_size(stream->device->traits.type);
    TRY(ARRAY_APPEND(&recording->checks,
                     (struct recorded_check){call, layout->size, indices.is_unsigned, end}));
    return submit(stream, &(struct command){COMMAND_CHECK, .out = out,
                                            .in = {indices.low,
                                                   {recording->notes->memory, first * NOTE_WORDS},
                                                   indices.high},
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

eg_status refuse_index(const char *call, int64_t index, bool is_unsigned, int64_t size)
{
    const bool is_negative = index < 0 && !is_unsigned;
    return FAIL(EG_INVALID_ARGUMENT, "%s: index %s%" PRIu64 " is out of range for size %" PRId64,
                call, is_negative ? "-" : "", is_negative ? 0 - (uint64_t)index : (uint64_t)index,
                size);
}

eg_status explain_bad_index(const struct recording *recording, const int32_t *fault)
{
    const struct recorded_check *check = recording->checks.items;
    while (check->end_note <= fault[FAULT_CULPRIT])
        check++;
    const int64_t index = join_words(fault[FAULT_DETAIL], fault[FAULT_DETAIL_HIGH]);
    return refuse_index(check->call, index, check->is_unsigned, check->size);
}
