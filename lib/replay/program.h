/* A program: recorded commands with their memory, ready to run again and again. It knows no graph.
 */
#ifndef EG_REPLAY_PROGRAM_H
#define EG_REPLAY_PROGRAM_H

#include "device/device.h"
#include "device/recording.h"

/* Memory from outside the arena, such as a parameter's, which may be elsewhere in the next run. */
struct binding {
    void *memory;
    uint64_t serial;     /* of its buffer */
    uint32_t first_site; /* or NO_ENTRY */
    bool is_aliased;     /* another binding had the same memory, so their sites are mixed up */
};

/* A field that holds a binding's memory. */
struct site {
    void **place;
    uint32_t command, next;
};

/* A temporary that holds its value after a run. Once a tensor has taken that value, the result
 * leaves the arena, and each run writes it to a buffer from the pool. */
struct result {
    uint32_t binding;
    int64_t room;          /* the temporary's elements */
    void *memory;          /* of the latest run's value */
    struct buffer *buffer; /* or NULL in the arena */
    bool needs_buffer;     /* before the next run */
};

struct program {
    eg_device *device;
    struct recording recording;
    struct replay replay;
    bool is_prepared;

    ARRAY(struct buffer *) chunks; /* of the arena */
    ARRAY(void *) parts;           /* the memory of each temporary, or NULL */

    ARRAY(uint32_t) last_readers; /* see struct replay */

    ARRAY(struct binding) bindings;
    struct hash_index binding_index; /* by the memory that was recorded */
    ARRAY(struct site) sites;
    ARRAY(struct result) results;

    ARRAY(uint32_t) changed; /* commands, since the last run */
    ARRAY(bool) has_changed;
};

/* Adds the buffer as the next binding. */
eg_status program_bind(struct program *program, const struct buffer *buffer);

/* Makes a temporary a result, unless it is one, and gives its number among those. */
eg_status program_keep(struct program *program, void *temporary, size_t *result);

/* Gives a result a buffer of its own, whose holder it becomes. The next run leaves that alone. */
void program_lend(struct program *program, size_t result, struct buffer *buffer);

/* Moves the results that were lent to other buffers. A failure loses their values. */
eg_status program_renew_results(struct program *program);

/* Ends the recording: finds the bindings' sites, and gives the temporaries their memory. */
eg_status program_link(struct program *program);

/* Has the backend build its kernels. */
eg_status program_prepare(struct program *program);

static inline struct command *program_command(const struct program *program, uint32_t number)
{
    return &program->recording.commands.items[number];
}

/* Notes that a command is to change before the next run, and returns it. */
struct command *program_amend(struct program *program, uint32_t number);

/* Whether the binding can move to this buffer. If not, the commands must be recorded again. */
static inline bool program_can_move(const struct program *program, size_t binding,
                                    const struct buffer *buffer)
{
    const struct binding *own = &program->bindings.items[binding];
    return !own->is_aliased || own->serial == buffer->serial;
}

void program_move(struct program *program, size_t binding, const struct buffer *buffer);

/* Makes the next run pack the lasting forms of matrices again. */
void program_repack(struct program *program);

/* The caller has entered the default float mode. */
eg_status program_run(struct program *program);

/* Leaves the program empty, and ready to record again. */
void program_clear(struct program *program);

#endif
