/* The loops that apply an epilogue to a tile; see finisher.h. Part of product_kernels.c. */
#ifndef EG_CPU_FINISHING_H
#define EG_CPU_FINISHING_H

#include "finisher.h"
#include "lanes.h"
#include "loops/partition.h"
#include "math/functions.h"

#define TILE CORE_TILE
#include "loops/epilogue.h"

/* A tile, and the first of the operand's elements for it. Their rows lie `stride` apart. */
struct unfinished {
    float *sums;
    const float *operand;
    int64_t height, width, stride, operand_stride;
};

MATH_FUNCTION vfloat finish_vector(struct epilogue stage, const struct unfinished *tile,
                                   int64_t row, int64_t column, int64_t count)
{
    vfloat other = {0};
    if (stage.combination != NO_COMBINATION)
        other = stage.extent == PER_ROW
                    ? v_splat(tile->operand[row])
                    : load_up_to(tile->operand + row * tile->operand_stride + column, count, 0);
    return finish_with(stage, load_up_to(tile->sums + row * tile->stride + column, count, 0),
                       other);
}

/* Takes whole vectors. The activation is a constant, so that each gets a loop of its own. */
MATH_FUNCTION void finish_vectors(unsigned short activation, struct epilogue stage,
                                  struct unfinished tile)
{
    stage.activation = activation;
    for (int64_t row = 0; row < tile.height; row++)
        for (int64_t column = 0; column + LANES <= tile.width; column += LANES)
            v_store(tile.sums + row * tile.stride + column,
                    finish_vector(stage, &tile, row, column, LANES));
}

static void finish_last_columns(struct epilogue stage, const struct unfinished *tile)
{
    const int64_t column = tile->width & -LANES, count = tile->width - column;
    for (int64_t row = 0; count > 0 && row < tile->height; row++)
        v_store_first(tile->sums + row * tile->stride + column,
                      finish_vector(stage, tile, row, column, count), (int)count);
}

static void finish_stage(struct epilogue stage, const struct unfinished *tile)
{
    const struct epilogue addition = {.combination = COMBINE_ADD};
    switch (stage.activation) {
    case ACTIVATE_MAXIMUM:
        finish_vectors(ACTIVATE_MAXIMUM, stage, *tile);
        break;
    case ACTIVATE_SIGMOID:
        finish_vectors(ACTIVATE_SIGMOID, stage, *tile);
        break;
    case ACTIVATE_TANH:
        finish_vectors(ACTIVATE_TANH, stage, *tile);
        break;
    case ACTIVATE_SILU:
        finish_vectors(ACTIVATE_SILU, stage, *tile);
        break;
    case ACTIVATE_GELU:
        finish_vectors(ACTIVATE_GELU, stage, *tile);
        break;
    case ACTIVATE_GELU_TANH:
        finish_vectors(ACTIVATE_GELU_TANH, stage, *tile);
        break;
    default:
        if (stage.combination == COMBINE_ADD && stage.extent != PER_ROW)
            finish_vectors(NO_ACTIVATION, addition, *tile);
        else
            finish_vectors(NO_ACTIVATION, stage, *tile);
    }
    finish_last_columns(stage, tile);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the stages write through `tile` */
static void finish(const struct finisher *finisher, float *sums, int64_t height, int64_t width)
{
    const int64_t element = sums - finisher->result, columns = finisher->columns;
    for (int i = 0; i < finisher->count; i++) {
        const struct epilogue stage = finisher->stages[i];
        struct unfinished tile = {sums, finisher->operands[i], height, width, columns, 0};
        if (stage.extent == PER_COLUMN) {
            tile.operand += element % columns;
        } else if (stage.extent == PER_ROW) {
            tile.operand += element / columns % finisher->rows;
        } else if (tile.operand) {
            tile.operand += element;
            tile.operand_stride = columns;
        }
        finish_stage(stage, &tile);
    }
}

#endif
