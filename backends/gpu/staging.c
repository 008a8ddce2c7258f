/* Uploads through a ring of stages, which grows only while the device is behind. */
#include "gpu.h"

/* A stage's memory and event are made at their first use, so a failure leaves nothing to undo. */
static eg_status add_stage(struct staging *staging, struct message *why)
{
    struct stage *stage = calloc(1, sizeof *stage);
    if (!stage)
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    stage->next = staging->newest ? staging->newest->next : stage;
    if (staging->newest)
        staging->newest->next = stage;
    staging->newest = stage;
    staging->count++;
    staging->used = 0;
    return EG_OK;
}

/* Moves on from a full stage to the oldest, or to a new one if the device still needs that. */
static eg_status advance(struct gpu *gpu, struct message *why)
{
    const struct staging_calls *calls = gpu->calls->staging;
    struct staging *staging = &gpu->staging;
    struct stage *oldest = staging->newest->next;
    bool is_drained;
    TRY(calls->record(gpu, &staging->newest->drained, why));
    TRY(calls->query(oldest->drained, &is_drained, why));
    if (!is_drained && staging->count < MOST_STAGES)
        return add_stage(staging, why);
    if (!is_drained) {
        gpu->traits->waits++;
        TRY(calls->await(oldest->drained, why));
    }
    staging->newest = oldest;
    staging->used = 0;
    return EG_OK;
}

static eg_status find_room(struct gpu *gpu, struct message *why)
{
    struct staging *staging = &gpu->staging;
    if (!staging->newest)
        TRY(add_stage(staging, why));
    else if (staging->used == STAGE_BYTES)
        TRY(advance(gpu, why));
    if (staging->newest->memory)
        return EG_OK;
    void *memory;
    TRY(gpu->calls->staging->allocate(STAGE_BYTES, &memory, why));
    staging->newest->memory = memory;
    return EG_OK;
}

eg_status staging_upload(struct gpu *gpu, void *memory, size_t offset, const void *data,
                         size_t bytes, struct message *why)
{
    struct staging *staging = &gpu->staging;
    for (size_t done = 0, piece; done < bytes; done += piece) {
        TRY(find_room(gpu, why));
        const size_t room = STAGE_BYTES - staging->used;
        piece = bytes - done < room ? bytes - done : room;
        const void *staged =
            memcpy(staging->newest->memory + staging->used, (const char *)data + done, piece);
        staging->used += piece;
        staging->copies++;
        TRY(gpu->calls->staging->copy(gpu, memory, offset + done, staged, piece, why));
    }
    return EG_OK;
}

/* A program that reads at every step then stays at the start of one stage, which is in the cache.
 */
void staging_rewind(struct staging *staging, uint64_t copies)
{
    if (staging->copies == copies)
        staging->used = 0;
}

void staging_free(struct staging *staging)
{
    for (; staging->count > 0; staging->count--) {
        struct stage *next = staging->newest->next;
        free(staging->newest);
        staging->newest = next;
    }
}
