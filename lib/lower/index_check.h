/* Checks of indices in a recording, which leave their findings on the device. */
#ifndef EG_LOWER_INDEX_CHECK_H
#define EG_LOWER_INDEX_CHECK_H

#include "device/stream.h"

#define NO_IGNORED_INDEX INT64_MAX

/* The words of indices. `high` may be NO_OPERAND. */
struct checked_indices {
    struct operand low, high;
    bool is_unsigned;
};

/* Submits a COMMAND_CHECK for the op named `call`, to a stream that records. */
eg_status lower_index_check(struct stream *stream, const char *call,
                            const struct check_layout *layout, struct checked_indices indices,
                            void *out);

/* Makes the error for an index that is out of range. */
eg_status refuse_index(const char *call, int64_t index, bool is_unsigned, int64_t size);

/* Submits the verdict on all the checks so far, even if there are none. */
eg_status lower_verdict(struct stream *stream, void *fault);

/* Makes the error for a fault record of the kind BAD_INDEX. */
eg_status explain_bad_index(const struct recording *recording, const int32_t *fault);

#endif
