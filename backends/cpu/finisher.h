/* A command's epilogue, as the CPU applies it: to each tile of the result that has just been
 * stored, and is still in the first-level cache. `finish` in product.h does that. */
#ifndef EG_CPU_FINISHER_H
#define EG_CPU_FINISHER_H

#include "device/backend.h"

struct finisher {
    int count; /* of stages */
    const struct epilogue *stages;
    const float *operands[EPILOGUE_STAGES];

    const float *result; /* dense matrices {rows, columns} */
    int64_t rows, columns;
};

static inline struct finisher finisher_of(const struct epilogue *stages,
                                          const struct operand *operands, const void *result,
                                          int64_t rows, int64_t columns)
{
    struct finisher finisher = {0, stages, {NULL}, result, rows, columns};
    for (int i = 0; i < EPILOGUE_STAGES && (stages[i].combination || stages[i].activation); i++)
        finisher.operands[finisher.count++] = operand_address(operands[i], sizeof(float));
    return finisher;
}

#endif
