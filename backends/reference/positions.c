/* The oracle's commands that work with positions: an element at a time, with nothing from
 * backends/loops. */
#include "positions.h"
#include "operands.h"

#include <math.h>

static int64_t offset_of(const struct move_layout *layout, const struct move_steps *strides,
                         int64_t position)
{
    int64_t offset = strides->start;
    for (int dim = 0; dim < layout->rank; position /= layout->sizes[dim++])
        offset += position % layout->sizes[dim] * strides->steps[dim];
    return offset;
}

void reference_move(const struct command *command)
{
    const struct move *move = &command->move;
    const struct move_layout *layout = &move->layout;
    const double *in = input_of(command, 0), *indices = input_of(command, 1);
    double *out = command->out;
    int64_t owned = 1;
    for (int dim = 0; dim < layout->parallel_rank; dim++)
        owned *= layout->sizes[dim];
    for (int64_t i = layout->first_iteration * owned; i < layout->end_iteration * owned; i++) {
        int64_t part = offset_of(layout, &move->part, i),
                whole = offset_of(layout, &move->whole, i);
        const double *index = indices ? indices + offset_of(layout, &move->indices, i) : NULL;
        if (index)
            whole += (int64_t)index[0] * move->per_index;

        if (command->kind == COMMAND_GATHER)
            out[part] = in[whole];
        else
            out[whole] = layout->adds ? out[whole] + in[part] : in[part];
    }
}

void reference_stack(const struct command *command)
{
    double *out = command->out;
    for (int64_t number = 0; number < command->stack.rows; number++) {
        const double *row = input_of(command, 0) + number * STACK_ENTRIES;
        const double *in = input_of(command, (int)row[STACK_INPUT]);
        for (int64_t i = 0; i < command->stack.length; i++)
            out[(int64_t)row[STACK_TO] + i] = in[(int64_t)row[STACK_FROM] + i];
    }
}

void reference_join(const struct command *command)
{
    const struct join_layout *layout = &command->join;
    for (int part = 0; part < COMMAND_INPUTS; part++) {
        const double *in = input_of(command, part);
        const struct join_part columns = layout->parts[part];
        const int64_t width = columns.end - columns.start;
        double *out = (double *)command->out + layout->first_column + columns.start;
        for (int64_t i = 0; i < layout->rows * width; i++) {
            const double x = in ? in[i / width * columns.step + i % width] : 0;
            out[i / width * layout->row_length + i % width] = layout->adds ? 0.0 + x : x;
        }
    }
}

static double position_at(const struct command *command, int64_t start, int64_t place)
{
    const double *order = input_of(command, 1);
    return order ? order[start + place * command->line.lines.inner] : (double)place;
}

static bool comes_before(const struct command *command, int64_t start, int64_t a, int64_t b)
{
    const double *keys = input_of(command, 0) + start;
    double first = keys[(int64_t)position_at(command, start, a) * command->line.lines.inner];
    double second = keys[(int64_t)position_at(command, start, b) * command->line.lines.inner];
    return first > second || (isnan(first) && !isnan(second));
}

void reference_merge(const struct command *command, int64_t start)
{
    const int64_t length = command->line.lines.length, block = command->line.block;
    double *out = (double *)command->out + start;
    for (int64_t place = 0; place < length;) {
        int64_t middle = place + block < length ? place + block : length;
        int64_t end = middle + block < length ? middle + block : length;
        for (int64_t left = place, right = middle; place < end; place++) {
            bool takes_right =
                left == middle || (right < end && comes_before(command, start, right, left));
            out[place * command->line.lines.inner] =
                position_at(command, start, takes_right ? right++ : left++);
        }
    }
}

double reference_locate(const double *marks, int64_t stride)
{
    int64_t position = 0;
    while (marks[position * stride] == 0)
        position++;
    return (double)position;
}

static void philox(uint64_t key, uint32_t *x)
{
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t a = UINT64_C(0xd2511f53) * x[0], b = UINT64_C(0xcd9e8d57) * x[2];
        x[0] = (uint32_t)(b >> 32) ^ x[1] ^ ((uint32_t)key + round * 0x9e3779b9U);
        x[1] = (uint32_t)b;
        x[2] = (uint32_t)(a >> 32) ^ x[3] ^ ((uint32_t)(key >> 32) + round * 0xbb67ae85U);
        x[3] = (uint32_t)a;
    }
}

static double even_number(uint32_t word)
{
    return ((word >> 9) + 0.5) / (1 << 23);
}

/* The number is rounded to float32, so that it compares with any probability as a backend's
 * does. */
static double fine_number(uint64_t key, uint32_t *block, int64_t which, uint32_t word)
{
    if (word < RANDOM_SMALL_WORD) {
        philox(key, block);
        return (float)(word + even_number(block[which])) * 0x1p-32;
    }
    const double fraction = (word >> 1) * 0x1p-31;
    const float nearest = (float)fraction;
    return nearest > fraction ? nextafterf(nearest, 0) : nearest;
}

void reference_random(const struct command *command)
{
    const struct random_layout *layout = &command->random;
    const uint64_t key = (uint64_t)layout->seed, stream = (uint64_t)layout->stream;
    double *out = command->out;
    for (int64_t i = 0; i < layout->count; i++) {
        const int64_t number = i / RANDOM_GROUP / RANDOM_WORDS * RANDOM_GROUP + i % RANDOM_GROUP;
        const int64_t which = i / RANDOM_GROUP % RANDOM_WORDS;
        const uint64_t counter = (uint64_t)layout->counter + (uint64_t)number;
        uint32_t block[] = {(uint32_t)counter, (uint32_t)(counter >> 32), (uint32_t)stream,
                            (uint32_t)(stream >> 32)};
        philox(key, block);
        const uint32_t word = block[which];
        if (layout->form == RANDOM_EVEN)
            out[i] = even_number(word);
        else if (layout->form == RANDOM_TWO_SIDED && word >> 31)
            out[i] = -fine_number(key, block, which, ~word);
        else
            out[i] = fine_number(key, block, which, word);
    }
}

void reference_check(const struct command *command)
{
    const struct check_layout *layout = &command->check;
    const double *indices = input_of(command, 0), *highs = input_of(command, 2);
    double *notes = operand_address(command->in[1], sizeof(double)), *out = command->out;
    for (int64_t i = 0; i < layout->count; i++) {
        const int64_t index = (int64_t)indices[i];
        const double extension = index < 0 ? -1 : 0, high = highs ? highs[i] : extension;
        const bool is_ignored = high == extension && index == layout->ignored;
        const bool is_good = !is_ignored && high == 0 && index >= 0 && index < layout->size;
        double *note = &notes[i / NOTED_INDICES * NOTE_WORDS];
        if (i % NOTED_INDICES == 0 || (note[0] == 0 && note[1] == 0)) {
            note[0] = is_good || is_ignored ? 0 : indices[i];
            note[1] = is_good || is_ignored ? 0 : high;
        }
        out[i] = layout->gives_mask ? is_ignored : is_good ? indices[i] : 0;
    }
}

void reference_verdict(const struct command *command)
{
    const struct verdict_layout *layout = &command->verdict;
    const double *notes = input_of(command, 0);
    double *fault = command->out;
    if (fault[FAULT_KIND] == NO_FAULT)
        fault[FAULT_STEP] = (double)layout->step;
    for (int64_t i = layout->first; i < layout->end && fault[FAULT_KIND] == NO_FAULT; i++) {
        const double *note = &notes[i * NOTE_WORDS];
        fault[FAULT_KIND] = note[0] != 0 || note[1] != 0 ? BAD_INDEX : NO_FAULT;
        fault[FAULT_CULPRIT] = (double)i;
        fault[FAULT_DETAIL] = note[0];
        fault[FAULT_DETAIL_HIGH] = note[1];
    }
}
