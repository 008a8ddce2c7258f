/* What the library and the backends must know of each kind of command. Queues, strips, threads,
 * guards, profiles and kernel launches read this table, and name no kind themselves. */
#ifndef EG_DEVICE_COMMAND_TABLE_H
#define EG_DEVICE_COMMAND_TABLE_H

#include "command.h"
#include <stddef.h>

enum command_trait {
    CUTS_LINES = 1 << 0,      /* cuts lines into blocks, whose length the backend chooses */
    COPIES_IN_TASKS = 1 << 1, /* copies in tasks, whose size the backend chooses */
    UPDATES_OUTPUT = 1 << 2,  /* may read its output, or leave part of it as it was */
    USES_MATH = 1 << 3,       /* its kernel is compiled with backends/math */
    WRITES_BYTES = 1 << 4,    /* its output's words are not numbers, and may hold any bits */
    LISTS_ARRAYS = 1 << 5,    /* has a struct array_list, and no inputs or output of its own */
    IS_OF_UPDATE = 1 << 6     /* its loop is among those of a trainer's update */
};

typedef int64_t command_measure(const struct command *command);

struct command_type {
    const char *name; /* in profiles, and of its kernel */
    int inputs;       /* how many, counting those that may be NULL; a map lists its own */
    unsigned traits;
    size_t layout_bytes;
    int cost;                  /* the rough time of an element, in copies */
    command_measure *elements; /* how many elements the command works on */
    command_measure *outputs;  /* how many elements its output has */
    /* Counts the command's independent tasks, if each takes up to `tile` neighbouring elements.
     * NULL for a product, which a backend cuts up for itself. */
    int64_t (*tasks)(const struct command *command, int tile);
    /* Optional: counts the equal rows that the command can be cut into, as strips.h describes. */
    command_measure *rows;
};

extern const struct command_type command_types[COMMAND_KIND_COUNT];

static inline bool has_trait(enum command_kind kind, enum command_trait trait)
{
    return command_types[kind].traits & trait;
}

static inline int64_t count_elements(const struct command *command)
{
    return command_types[command->kind].elements(command);
}

static inline int64_t count_tasks(const struct command *command, int tile)
{
    return command_types[command->kind].tasks(command, tile);
}

/* The rough time of the whole command, in copied elements. */
int64_t command_work(const struct command *command);

/* Copies only the bytes that the kind uses, which are a fraction of the struct. */
void command_copy(struct command *to, const struct command *from);

/* An array that a command reads or writes. */
struct access {
    void *memory;
    /* The elements from the array's start that the command's rows divide evenly. For an input, 0 if
     * any row may read any part of it. */
    int64_t count;
    bool is_written;
    bool is_updated;    /* its old contents matter */
    bool may_have_gaps; /* some elements may be left unwritten */
};

enum { MOST_ACCESSES = LISTED_ARRAYS };
_Static_assert(MOST_ACCESSES >= MAP_INPUTS + MAP_STEPS + 1, "a map's arrays fit");

/* Lists the inputs and then the outputs, and returns their number. */
int command_accesses(const struct command *command, struct access *accesses);

/* Lists the fields of a command that hold memory or NULL, scratch space included, and returns their
 * number. A plan moves the memory by writing to them. */
int command_memories(struct command *command, void **places[MOST_ACCESSES]);

#endif
