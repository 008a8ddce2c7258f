/* The rotary frequencies, scaled as Hugging Face's transformers scales them. */
#include "model.h"

#include "support/program.h"

#include <math.h>

static const float turn = 6.2831855F;

float apply(const struct llama *llama, eg_expr (*f)(eg_expr), double x)
{
    float y;
    must(eg_read(f(eg_constant(llama->graph, EG_SCALAR, (float)x)), &y, 1));
    return y;
}

static float between(float slow, float fast, float share)
{
    return share <= 0 ? slow : share >= 1 ? fast : (1 - share) * slow + share * fast;
}

/* The pair, not a whole number, that makes so many turns in the first context. */
static double pair_with_turns(const struct llama *llama, double turns)
{
    const struct rope *rope = &llama->config.rope;
    return (double)llama->config.head_size *
           apply(llama, eg_log, rope->first_context / turns / turn) /
           (2 * apply(llama, eg_log, rope->base));
}

static void scale_as_yarn(struct llama *llama)
{
    const struct rope *rope = &llama->config.rope;
    double first = pair_with_turns(llama, rope->high), last = pair_with_turns(llama, rope->low);
    first = fmax(rope->truncates ? floor(first) : first, 0);
    last = fmin(rope->truncates ? ceil(last) : last, (double)llama->config.head_size - 1);
    const double span = last == first ? 0.001 : last - first;
    float *f = llama->frequencies;
    for (int64_t i = 0; i < llama->config.head_size / 2; i++)
        f[i] = between(f[i] / (float)rope->factor, f[i], (float)(1 - ((double)i - first) / span));

    const double growth = rope->factor > 1 ? 0.1 * apply(llama, eg_log, rope->factor) : 0;
    llama->rotary_scale =
        (float)(rope->attention_factor > 0 ? rope->attention_factor
                : rope->mscale > 0 && rope->mscale_all > 0
                    ? (1 + rope->mscale * growth) / (1 + rope->mscale_all * growth)
                    : 1 + growth);
}

void find_frequencies(struct llama *llama)
{
    const struct rope *rope = &llama->config.rope;
    const size_t pairs = (size_t)llama->config.head_size / 2;
    float *f = llama->frequencies = resize(NULL, pairs, sizeof *f);
    must(eg_read(eg_rotary_frequencies(llama->graph, llama->config.head_size, (float)rope->base), f,
                 pairs));
    llama->rotary_scale = 1;
    if (rope->kind == ROPE_YARN)
        scale_as_yarn(llama);
    for (size_t i = 0; i < pairs && rope->kind == ROPE_LINEAR; i++)
        f[i] /= (float)rope->factor;
    for (size_t i = 0; i < pairs && rope->kind == ROPE_LLAMA3; i++) {
        const float turns = (float)rope->first_context / (turn / f[i]);
        f[i] = between(f[i] / (float)rope->factor, f[i],
                       (turns - (float)rope->low) / (float)(rope->high - rope->low));
    }
}
