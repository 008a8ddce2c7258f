/* Offering an epilogue to the command that finishes a product. */
#ifndef EG_LOWER_EPILOGUE_H
#define EG_LOWER_EPILOGUE_H

#include "device/command.h"

/* Element i of the result meets element i / inner % length of the operand. A lowering that cannot
 * fit that to one command leaves `is_taken` false, and computes the plain product. */
struct epilogue_offer {
    struct epilogue steps; /* but for their extent */
    struct operand operand;
    int64_t inner, length;
    bool is_taken;
};

/* Takes the offer, which may be NULL, if it fits a result of `count` matrices {rows, columns}. Sets
 * a command's epilogue and its operand either way. */
static inline bool take_epilogue(struct epilogue_offer *offer, int64_t count, int64_t rows,
                                 int64_t columns, struct epilogue *epilogue,
                                 struct operand *operand)
{
    *epilogue = (struct epilogue){0};
    *operand = NO_OPERAND;
    if (!offer)
        return false;
    struct epilogue steps = offer->steps;
    if (steps.combination == NO_COMBINATION || offer->length == count * rows * columns)
        steps.extent = PER_ELEMENT;
    else if (offer->inner == 1 && offer->length == columns)
        steps.extent = PER_COLUMN;
    else if (offer->inner == columns && offer->length == rows)
        steps.extent = PER_ROW;
    else
        return false;
    *epilogue = steps;
    *operand = offer->operand;
    return offer->is_taken = true;
}

#endif
