/* The arithmetic coder of Witten, Neal and Cleary, with an interval of 62 bits. */
#include "coder.h"

enum { PRECISION = 62 };
static const uint64_t half = UINT64_C(1) << (PRECISION - 1), quarter = UINT64_C(1)
                                                                       << (PRECISION - 2);

static void write_bit(struct coder *coder, bool bit)
{
    coder->byte = (uint8_t)(coder->byte << 1 | bit);
    if (++coder->bits % 8 == 0)
        write_output(coder->output, &coder->byte, 1);
}

static void decide(struct coder *coder, bool bit)
{
    write_bit(coder, bit);
    for (; coder->undecided > 0; coder->undecided--)
        write_bit(coder, !bit);
}

static void read_bit(struct coder *coder)
{
    const uint64_t at = coder->bits / 8, shift = 7 - coder->bits++ % 8;
    const uint64_t byte = at < coder->input.size ? (uint8_t)coder->input.bytes[at] : 0;
    coder->code = coder->code << 1 | (byte >> shift & 1);
}

struct coder new_encoder(struct output *output)
{
    return (struct coder){.high = 2 * half - 1, .output = output};
}

struct coder new_decoder(struct text input)
{
    struct coder coder = {.high = 2 * half - 1, .input = input};
    while (coder.bits < PRECISION)
        read_bit(&coder);
    return coder;
}

/* Doubles the interval until it is over a quarter of the whole. */
static void rescale(struct coder *coder)
{
    for (;;) {
        uint64_t start;
        if (coder->high < half)
            start = 0;
        else if (coder->low >= half)
            start = half;
        else if (coder->low >= quarter && coder->high < half + quarter)
            start = quarter;
        else
            return;
        coder->low = 2 * (coder->low - start);
        coder->high = 2 * (coder->high - start) + 1;
        if (!coder->output) {
            coder->code -= start;
            read_bit(coder);
        } else if (start == quarter) {
            coder->undecided++;
        } else {
            decide(coder, start == half);
        }
    }
}

static uint64_t sum(const uint32_t *weights, size_t count)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    return total;
}

size_t code_symbol(struct coder *coder, const uint32_t *weights, size_t count, size_t symbol)
{
    const uint64_t total = sum(weights, count);
    const uint64_t unit = (coder->high - coder->low + 1) / total; // NOLINT: no weight is 0
    uint64_t before = 0;
    if (coder->output) {
        before = sum(weights, symbol);
    } else {
        const uint64_t target = (coder->code - coder->low) / unit;
        for (symbol = 0; symbol + 1 < count && before + weights[symbol] <= target; symbol++)
            before += weights[symbol];
    }
    coder->low += unit * before;
    if (symbol + 1 < count) /* the last symbol takes what the division left over */
        coder->high = coder->low + unit * weights[symbol] - 1;
    rescale(coder);
    return symbol;
}

/* Two more bits name a quarter that lies within the interval, whatever follows them. */
void finish_encoding(struct coder *coder)
{
    coder->undecided++;
    decide(coder, coder->low >= quarter);
    while (coder->bits % 8 != 0)
        write_bit(coder, false);
}

bool has_overrun(const struct coder *coder)
{
    return coder->bits - PRECISION > 8 * coder->input.size;
}
