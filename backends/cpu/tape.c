/* Making a tape. The maps become one graph of values, whose steps are then put in the order in
 * which they can start. So a gradient's slopes are computed while the forward chain waits for
 * itself. */
#include "tape.h"

#include "base/hash_index.h"

#include <stdlib.h>

enum { MOST_ELEMENTS = 64, MOST_VALUES = 1 << 24 };

struct value {
    enum { LOADED, CONSTANT, COMPUTED } source;
    struct tape_move load;
    float constant;
    uint8_t op;
    uint32_t operands[MAX_OPERANDS];

    uint64_t start;      /* the earliest time at which its step can start */
    uint32_t uses, cell; /* a store or a constant counts as a use that never comes */
    bool leads;
};

/* The latest value of an array that the tape writes, or the value that is a constant. */
struct known {
    uint64_t key;
    uint32_t value;
};

struct table {
    ARRAY(struct known) entries;
    struct hash_index index;
};

struct maker {
    ARRAY(struct value) values;
    ARRAY(struct tape_move) stores; /* whose `cell` is a value's number at first */
    struct table written, constants;
    ARRAY(struct value *) order;
    ARRAY(uint32_t) idle_cells;
    uint32_t cell_count;
};

static struct known *look_up(const struct table *table, uint64_t key)
{
    uint32_t i = hash_first(&table->index, hash_end(key));
    while (i != NO_ENTRY && table->entries.items[i].key != key)
        i = hash_next(&table->index, i);
    return i == NO_ENTRY ? NULL : &table->entries.items[i];
}

static eg_status enter(struct table *table, uint64_t key, uint32_t value)
{
    struct known *known = look_up(table, key);
    if (known) {
        known->value = value;
        return EG_OK;
    }
    TRY(ARRAY_APPEND(&table->entries, (struct known){key, value}));
    return hash_add(&table->index, hash_end(key));
}

/* An input must be a run of neighbours or one number, and all of any array that the tape writes. */
static bool can_join(const struct maker *maker, const struct command *command, int64_t count)
{
    const struct map *map = &command->map;
    if (command->kind != COMMAND_MAP || map->sums || map->layout.count != count ||
        count > MOST_ELEMENTS || maker->values.count > MOST_VALUES)
        return false;
    for (int input = 0; input < map->chain.input_count; input++) {
        const struct strides *strides = &map->strides[input];
        if (is_strided(&map->chain, input) &&
            (strides->rank != 1 || (uint64_t)strides->dims[0].step > 1 ||
             look_up(&maker->written, (uintptr_t)map->in[input])))
            return false;
    }
    return true;
}

static eg_status add_value(struct maker *maker, const struct value *value, uint32_t *number)
{
    *number = (uint32_t)maker->values.count;
    return ARRAY_APPEND(&maker->values, *value);
}

static eg_status add_input(struct maker *maker, const struct map *map, int input, uint32_t *number)
{
    const struct known *written = look_up(&maker->written, (uintptr_t)map->in[input]);
    if (written) {
        *number = written->value;
        return EG_OK;
    }
    struct value value = {LOADED, .load = {.memory = &map->in[input]}};
    if (is_strided(&map->chain, input)) {
        value.load.offset = map->strides[input].offset;
        value.load.is_one_number = map->strides[input].dims[0].step == 0;
    }
    return add_value(maker, &value, number);
}

static eg_status add_constant(struct maker *maker, float constant, uint32_t *number)
{
    uint32_t bits;
    memcpy(&bits, &constant, sizeof bits);
    const struct known *known = look_up(&maker->constants, bits);
    if (known) {
        *number = known->value;
        return EG_OK;
    }
    TRY(add_value(maker, &(struct value){CONSTANT, .constant = constant, .uses = 1}, number));
    return enter(&maker->constants, bits, *number);
}

/* A function of several instructions makes the next step wait for longer than it takes itself. */
static uint64_t delay_of(const struct value *value)
{
    const uint64_t cost = value->source == COMPUTED ? (uint64_t)map_op_cost(value->op) : 0;
    return cost > 1 ? 4 * cost : cost;
}

static eg_status add_step(struct maker *maker, const struct map_step *step, const uint32_t *numbers,
                          uint32_t *number)
{
    TRY(add_value(maker, &(struct value){COMPUTED, .op = step->op}, number));
    struct value *value = &maker->values.items[*number];
    for (int which = 0; which < MAX_OPERANDS; which++) {
        struct value *operand =
            &maker->values.items[value->operands[which] = numbers[step->operands[which]]];
        const uint64_t ready = operand->start + delay_of(operand);
        value->start = ready > value->start ? ready : value->start;
        operand->uses++;
    }
    return EG_OK;
}

static eg_status add_map(struct maker *maker, const struct map *map)
{
    const struct chain *chain = &map->chain;
    uint32_t numbers[MAP_VALUES] = {0};
    for (int i = 0; i < chain->input_count; i++)
        TRY(add_input(maker, map, i, &numbers[i]));
    for (int i = 0; i < chain->constant_count; i++)
        TRY(add_constant(maker, map->layout.constants[i], &numbers[FIRST_CONSTANT + i]));
    for (int i = 0; i < chain->step_count; i++) {
        uint32_t *number = &numbers[FIRST_RESULT + i];
        TRY(add_step(maker, &chain->steps[i], numbers, number));
        if (!(chain->steps[i].flags & STORED))
            continue;
        TRY(enter(&maker->written, (uintptr_t)map->out[i], *number));
        TRY(ARRAY_APPEND(&maker->stores, (struct tape_move){&map->out[i], .cell = *number}));
    }
    return EG_OK;
}

/* Keeps the stores of the commands whose results something reads after `end`. */
static void drop_needless_stores(struct maker *maker, const struct replay *replay, size_t end)
{
    size_t kept = 0;
    for (size_t i = 0; i < maker->stores.count; i++) {
        const struct tape_move store = maker->stores.items[i];
        const size_t command =
            (size_t)((const char *)store.memory - (const char *)replay->commands) /
            sizeof *replay->commands;
        if (replay->last_readers[command] < end)
            continue;
        maker->values.items[store.cell].uses++;
        maker->stores.items[kept++] = store;
    }
    maker->stores.count = kept;
}

/* Marks the chain of steps that ends last, from its end back. */
static void mark_leaders(struct maker *maker)
{
    struct value *values = maker->values.items, *last = values;
    for (size_t i = 0; i < maker->values.count; i++)
        if (values[i].start + delay_of(&values[i]) >= last->start + delay_of(last))
            last = &values[i];
    while (last->source == COMPUTED) {
        last->leads = true;
        struct value *a = &values[last->operands[0]], *b = &values[last->operands[1]];
        last = a->start + delay_of(a) >= b->start + delay_of(b) ? a : b;
    }
}

/* Of steps that can start together the leader goes first, since a processor prefers the oldest. */
static int compare_starts(const void *first, const void *second)
{
    const struct value *a = *(struct value *const *)first, *b = *(struct value *const *)second;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->leads != b->leads)
        return a->leads ? -1 : 1;
    return a < b ? -1 : a > b;
}

static uint32_t take_cell(struct maker *maker)
{
    return maker->idle_cells.count > 0 ? maker->idle_cells.items[--maker->idle_cells.count]
                                       : maker->cell_count++;
}

static void release_if_unused(struct maker *maker, const struct value *value)
{
    if (value->uses == 0)
        maker->idle_cells.items[maker->idle_cells.count++] = value->cell;
}

static void write_steps(struct maker *maker, uint32_t cell_length, struct tape *tape)
{
    const struct value *leader = NULL;
    for (size_t i = 0; i < maker->order.count; i++) {
        struct value *value = maker->order.items[i];
        struct value *a = &maker->values.items[value->operands[0]];
        struct value *b = &maker->values.items[value->operands[1]];
        a->uses--;
        release_if_unused(maker, a);
        b->uses--;
        release_if_unused(maker, b);
        value->cell = take_cell(maker);
        release_if_unused(maker, value);
        tape->steps[tape->step_count++] = (struct tape_step){
            a->cell * cell_length, b->cell * cell_length, value->cell * cell_length, value->op,
            (uint8_t)((a == leader ? A_IN_REGISTER : 0) | (b == leader ? B_IN_REGISTER : 0) |
                      (value->leads ? LEADS : 0))};
        leader = value->leads ? value : leader;
    }
}

static eg_status write_cells(const struct maker *maker, uint32_t cell_length, struct tape *tape)
{
    enum { CACHE_LINE = 64 };
    const size_t bytes = (size_t)maker->cell_count * cell_length * sizeof(float);
    void *cells;
    if (posix_memalign(&cells, CACHE_LINE, bytes) != 0)
        return EG_OUT_OF_MEMORY;
    tape->cells = cells;
    for (size_t i = 0; i < maker->constants.entries.count; i++) {
        const struct value *value = &maker->values.items[maker->constants.entries.items[i].value];
        for (uint32_t lane = 0; lane < cell_length; lane++)
            tape->cells[value->cell * cell_length + lane] = value->constant;
    }
    return EG_OK;
}

static eg_status write_tape(struct maker *maker, uint32_t cell_length, struct tape *tape)
{
    const size_t count = maker->values.count;
    TRY(ARRAY_RESERVE(&maker->order, count));
    TRY(ARRAY_RESERVE(&maker->idle_cells, count));
    for (struct value *value = maker->values.items; value < maker->values.items + count; value++)
        if (value->source == COMPUTED)
            maker->order.items[maker->order.count++] = value;
    mark_leaders(maker);
    qsort((void *)maker->order.items, maker->order.count, sizeof(struct value *), compare_starts);

    tape->steps = allocate_zeroed(maker->order.count, sizeof *tape->steps);
    tape->loads = allocate_zeroed(count - maker->order.count, sizeof *tape->loads);
    if (!tape->steps || !tape->loads)
        return EG_OUT_OF_MEMORY;
    for (struct value *value = maker->values.items; value < maker->values.items + count; value++) {
        if (value->source != COMPUTED)
            value->cell = take_cell(maker);
        value->load.cell = value->cell * cell_length;
        if (value->source == LOADED)
            tape->loads[tape->load_count++] = value->load;
    }
    write_steps(maker, cell_length, tape);
    tape->stores = maker->stores.items;
    tape->store_count = maker->stores.count;
    maker->stores.items = NULL;
    for (size_t i = 0; i < tape->store_count; i++)
        tape->stores[i].cell = maker->values.items[tape->stores[i].cell].cell * cell_length;
    return write_cells(maker, cell_length, tape);
}

static eg_status make(struct maker *maker, const struct replay *replay, size_t first, size_t *end,
                      int lanes, struct tape *tape)
{
    size_t next = first;
    tape->count = count_elements(&replay->commands[first]);
    for (; next < *end && can_join(maker, &replay->commands[next], tape->count); next++)
        TRY(add_map(maker, &replay->commands[next].map));
    *end = next;
    if (next == first)
        return EG_OK;
    drop_needless_stores(maker, replay, next);
    return write_tape(maker, (uint32_t)(divide_up(tape->count, lanes) * lanes), tape);
}

static void table_free(struct table *table)
{
    free(table->entries.items);
    hash_free(&table->index);
}

eg_status tape_make(const struct replay *replay, size_t first, size_t *end, int lanes,
                    struct tape *tape)
{
    struct maker maker = {0};
    *tape = (struct tape){0};
    const eg_status status = make(&maker, replay, first, end, lanes, tape);
    table_free(&maker.written);
    table_free(&maker.constants);
    free(maker.values.items);
    free(maker.stores.items);
    free((void *)maker.order.items);
    free(maker.idle_cells.items);
    return status;
}

void tape_free(struct tape *tape)
{
    free(tape->cells);
    free(tape->steps);
    free(tape->loads);
    free(tape->stores);
}
