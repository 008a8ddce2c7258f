/* Long sums in float64. */
#ifndef EG_REFERENCE_TOTAL_H
#define EG_REFERENCE_TOTAL_H

#include <math.h>

/* A running sum that keeps what rounding drops, so that finite differences stay clean however long
 * a line is. */
struct total {
    double rounded, dropped;
};

static inline double add_to(struct total *total, double term)
{
    double sum = total->rounded + term, kept = sum - total->rounded;
    total->dropped += (total->rounded - (sum - kept)) + (term - kept);
    total->rounded = sum;
    return isfinite(sum) && total->dropped != 0 ? sum + total->dropped : sum;
}

#endif
