/* Offering an epilogue to the command that finishes a product. */
#ifndef EG_LOWER_EPILOGUE_H
#define EG_LOWER_EPILOGUE_H

#include "device/command.h"

/* Element i of the result meets element i / inner % length of the operand. */
struct offered_stage {
    struct epilogue steps; /* but for their extent */
    struct operand operand;
    int64_t inner, length;
};

/* A lowering takes the first stages that it can fit to one command, which may be none. */
struct epilogue_offer {
    int count, taken;
    struct offered_stage stages[EPILOGUE_STAGES];
};

/* Returns whether the stage fits a result of `count` matrices {rows, columns}, and sets its extent.
 */
static inline bool fit_stage(struct offered_stage *stage, int64_t count, int64_t rows,
                             int64_t columns)
{
    if (stage->steps.combination == NO_COMBINATION || stage->length == count * rows * columns)
        stage->steps.extent = PER_ELEMENT;
    else if (stage->inner == 1 && stage->length == columns)
        stage->steps.extent = PER_COLUMN;
    else if (stage->inner == columns && stage->length == rows)
        stage->steps.extent = PER_ROW;
    else
        return false;
    return true;
}

/* Sets all of a command's `room` stages and their operands, from what fits of the offer, which may
 * be NULL. */
static inline void take_epilogue(struct epilogue_offer *offer, int64_t count, int64_t rows,
                                 int64_t columns, int room, struct epilogue *stages,
                                 struct operand *operands)
{
    for (int i = 0; i < room; i++) {
        const bool fits = offer && offer->taken == i && i < offer->count &&
                          fit_stage(&offer->stages[i], count, rows, columns);
        stages[i] = fits ? offer->stages[i].steps : (struct epilogue){0};
        operands[i] = fits ? offer->stages[i].operand : NO_OPERAND;
        if (fits)
            offer->taken++;
    }
}

#endif
