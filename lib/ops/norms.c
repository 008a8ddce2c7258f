/* Normalisations. A divisor of 0 counts as infinite, which gives zeros and no gradient. */
#include "base/float_mode.h"
#include "lower/lines.h"
#include "ops/primitives.h"
#include "ops/reductions.h"
#include "ops/rows.h"

static eg_expr unscaled_mean(eg_expr x, dim_set dims)
{
    return expr_is_live(x) ? eg_div_const(sum_over(x, dims), line_length(x, dims)) : x;
}

/* Beside a usual epsilon, squares that underflow do not count, so the line is not raised. */
static float largest_scale(float epsilon)
{
    return epsilon >= 0x1p-60F ? 1 : 0x1p120F;
}

eg_expr scale_for_sum_of_squares(eg_expr sum, float epsilon)
{
    static const struct op op = {"unit_scale", 1, IS_MAP | HAS_CONSTANT, MAP_UNIT_SCALE,
                                 .gradient = NULL};
    return with_constant(&op, sum, largest_scale(epsilon));
}

static eg_expr scale_of_lines(eg_expr x, dim_set dims, float epsilon)
{
    return scale_for_sum_of_squares(sum_over(eg_square(x), dims), epsilon);
}

/* Leaves out of the upstream what would move the line's spread. */
static eg_expr across_result(const struct backward_step *step)
{
    eg_expr z = step->result, upstream = step->upstream;
    const float length = line_length(z, step->dims);
    eg_expr along_z = eg_div_const(sum_over(mul_no_nan(upstream, z), step->dims), -length);
    return eg_add(upstream, weigh(z, repeat_over(along_z, step->dims, z)));
}

/* Leaves out what would move its mean, too. */
static eg_expr standardised_gradient(const struct backward_step *step)
{
    eg_expr mean = unscaled_mean(step->upstream, step->dims);
    eg_expr across_z = across_result(step);
    return gradient_by_rows(ROW_STANDARDISED_GRADIENT, step,
                            eg_sub(across_z, repeat_over(mean, step->dims, step->result)));
}

/* 1 / sqrt(mean(scaled^2) + epsilon scale^2), for lines that have been multiplied by `scale`. */
static eg_expr inverse_spread(eg_expr scaled, eg_expr scale, dim_set dims, float epsilon)
{
    if (!expr_is_live(scaled))
        return scaled;
    eg_expr squares = with_kept_dims(sum_of_squares(scaled, dims), dims, scaled);
    eg_expr root = eg_sqrt(eg_div_const(squares, line_length(scaled, dims)));
    eg_expr spread = eg_hypot(root, eg_mul_const(scale, host_root(epsilon)));
    return reciprocal(unless_zero(spread, INFINITY));
}

/* The source for a rule that allows for the inverse's own slope. Any epsilon keeps the inverse of
 * the unscaled spread in range, which saves a step. */
static eg_expr with_inverse_as_slope(eg_expr x, eg_expr scaled, eg_expr scale, eg_expr inverse,
                                     float epsilon)
{
    return epsilon > 0 ? with_slope(eg_mul(inverse, scale), x) : with_slope(inverse, scaled);
}

static struct row_call row_call_for(enum row_op op, eg_expr x, dim_set dims, float epsilon)
{
    return (struct row_call){op, dims, 1, {x}, host_root(epsilon), largest_scale(epsilon)};
}

/* with_inverse_as_slope for an epsilon above 0, with the slope taken from one command. */
static eg_expr with_slope_by_rows(eg_expr x, eg_expr slope, dim_set dims, float epsilon)
{
    const struct row_call call = row_call_for(ROW_STANDARDISED_SLOPE, x, dims, epsilon);
    const eg_expr statistics = row_node(&call);
    return with_slope(shortcut_to_statistic(&statistics, ROW_RESULT, slope), x);
}

static eg_expr standardised(eg_expr x, dim_set dims, float epsilon)
{
    static const struct op op = CUSTOM_GRADIENT_OP("standardised", standardised_gradient);
    eg_expr scale = with_kept_dims(scale_of_lines(x, dims, epsilon), dims, x);
    /* Scaling x twice takes less time than storing it. */
    eg_expr rough_mean = unscaled_mean(eg_mul(x, scale), dims), scaled = eg_mul(x, scale);
    eg_expr deviations = centred(scaled, rough_mean, dims, unscaled_mean);
    eg_expr inverse = inverse_spread(deviations, scale, dims, epsilon);
    const bool by_rows = runs_by_rows(x, dims);
    eg_expr source = by_rows && epsilon > 0
                         ? with_slope_by_rows(x, eg_mul(inverse, scale), dims, epsilon)
                         : with_inverse_as_slope(x, scaled, scale, inverse, epsilon);
    eg_expr z = eg_mul(deviations, inverse);
    if (by_rows) {
        const struct row_call call = row_call_for(ROW_STANDARDISED, x, dims, epsilon);
        z = shortcut(row_node(&call), z);
    }
    return custom_gradient(&op, z, source, dims, 0);
}

/* Checks a normalisation's arguments, and finds the dimensions that it runs over. */
static eg_status find_normalised_dims(eg_expr x, eg_expr gain, float epsilon, dim_set *dims)
{
    const int rank = expr_shape(x)->rank, normalised = expr_shape(gain)->rank;
    if (normalised > rank)
        return FAIL(EG_INVALID_ARGUMENT, "gain has shape %s, with more axes than x's %s",
                    SHAPE_TEXT(expr_shape(gain)), SHAPE_TEXT(expr_shape(x)));
    if (!(epsilon >= 0))
        return FAIL(EG_INVALID_ARGUMENT, "epsilon is %g, but must be at least 0", epsilon);
    *dims = (dim_set)(dim_bit(rank + 1) - dim_bit(rank + 1 - normalised));
    return check_broadcast("x", x, "gain", gain);
}

/* Whether `row` has no batch, and the sizes of x's last `rank` axes. */
static bool is_one_row(eg_expr row, eg_expr x, int rank)
{
    const eg_shape *shape = expr_shape(x), *own = expr_shape(row);
    return own->batch == 1 && own->rank == rank &&
           memcmp(own->sizes, shape->sizes + shape->rank - rank,
                  (size_t)rank * sizeof *own->sizes) == 0;
}

eg_expr eg_layer_norm(eg_expr x, eg_expr gain, eg_expr bias, float epsilon)
{
    REQUIRE_LIVE("layer_norm", x, gain, bias);
    dim_set dims;
    REQUIRE("layer_norm", find_normalised_dims(x, gain, epsilon, &dims));
    REQUIRE("layer_norm", check_broadcast("x", x, "bias", bias));
    eg_expr y = eg_add(eg_mul(standardised(x, dims, epsilon), gain), bias);
    const int rank = expr_shape(gain)->rank;
    const bool is_on_host = x.graph_->stream.device->traits.host_memory;
    if (!allows_row_commands(x.graph_) || !lines_suit_row_commands(x, dims) ||
        (is_on_host && shape_count(expr_shape(gain)) > LONGEST_RMS_ROW) ||
        !is_one_row(gain, x, rank) || !is_one_row(bias, x, rank))
        return named("layer_norm", y);
    const struct row_call call = {
        ROW_STANDARDISED, dims, 3, {x, gain, bias}, host_root(epsilon), largest_scale(epsilon)};
    return named("layer_norm", (is_on_host ? forward_shortcut : shortcut)(row_node(&call), y));
}

/* RMS normalisation is one command, and so is its gradient, since a decoded token would spend more
 * time on planning a composition than on running it. These are the ops, whose arguments are x, and
 * then nothing, the gain, or the upstream of the normalised x. */
enum rms_result { NORMALISED, WITH_GAIN, PROJECTED, RMS_RESULTS };
static const struct op rms_ops[RMS_RESULTS];

static eg_status lower_rms_node(eg_graph *graph, const struct node *node, void *out)
{
    const int64_t length = lines_along(node_shape(graph, node), node->dims).length;
    struct command command;
    command.kind = COMMAND_RMS_NORM;
    command.rms = (struct rms_layout){node_count(graph, node) / length, length, 1,
                                      node->op == &rms_ops[PROJECTED], node->constant};
    /* A batch of nodes has a gain for each member. */
    if (node->op == &rms_ops[WITH_GAIN])
        command.rms.gain_rows = node_count(graph, node_argument(graph, node, 1)) / length;
    command.in[0] = argument_operand(graph, node, 0);
    command.in[1] = node->op->arity == 2 ? argument_operand(graph, node, 1) : NO_OPERAND;
    command.out = out;
    return submit(&graph->stream, &command);
}

/* `other` is x again for an op of one argument. */
static eg_expr rms_node(enum rms_result result, eg_expr x, eg_expr other, dim_set dims,
                        float epsilon)
{
    if (!expr_is_live(other))
        return other;
    return graph_add_like(x, &(struct node){.op = &rms_ops[result],
                                            .arguments = {x.node_, other.node_},
                                            .constant = epsilon,
                                            .dims = dims});
}

static eg_expr rms_gradient(const struct backward_step *step)
{
    const eg_expr x = step->arguments[0], gain = step->arguments[1];
    if (step->which == 1) {
        const eg_expr z = rms_node(NORMALISED, x, x, step->dims, step->constant);
        return sum_like(mul_no_nan(step->upstream, z), gain);
    }
    const eg_expr upstream =
        step->op == &rms_ops[WITH_GAIN] ? mul_no_nan(step->upstream, gain) : step->upstream;
    return rms_node(PROJECTED, x, upstream, step->dims, step->constant);
}

/* `x` times the mean of a b along each line. */
static eg_expr times_mean_product(eg_expr x, eg_expr a, eg_expr b, dim_set dims)
{
    if (!expr_is_live(x))
        return x;
    return binary(MAP_MUL_ABSORBING, x,
                  with_kept_dims(unscaled_mean(binary(MAP_MUL_ABSORBING, a, b), dims), dims, x));
}

/* With z = r x, the node is P(w) = r (w - z mean(w z)), which is symmetric in w. Under an upstream
 * h, its gradient by x is -r (z mean(h P(w)) + P(w) mean(h z) + P(h) mean(w z)). */
static eg_expr projected_gradient(const struct backward_step *step)
{
    const eg_expr x = step->arguments[0], w = step->arguments[1], h = step->upstream;
    const dim_set dims = step->dims;
    const eg_expr projected = rms_node(PROJECTED, x, h, dims, step->constant);
    if (step->which == 1)
        return projected;
    const eg_expr z = rms_node(NORMALISED, x, x, dims, step->constant);
    eg_expr sum = times_mean_product(z, h, step->result, dims);
    sum = eg_add(sum, times_mean_product(step->result, h, z, dims));
    sum = eg_add(sum, times_mean_product(projected, w, z, dims));
    const eg_expr scale = with_kept_dims(scale_of_lines(x, dims, step->constant), dims, x);
    const eg_expr inverse = inverse_spread(eg_mul(x, scale), scale, dims, step->constant);
    return mul_no_nan(mul_no_nan(eg_neg(sum), inverse), scale);
}

#define RMS_OP(name, arity, rule)                                                               \
    {                                                                                           \
        name, arity, HAS_CONSTANT | HAS_AXES | SHARES_NO_OPERAND, .lower = lower_rms_node, rule \
    }

static const struct op rms_ops[RMS_RESULTS] = {RMS_OP("rms_normalised", 1, rms_gradient),
                                               RMS_OP("rms_norm", 2, rms_gradient),
                                               RMS_OP("rms_norm_to_x", 2, projected_gradient)};

/* The composition, for rows that are too long for one task. */
static eg_expr normalised_long_rows(eg_expr x, dim_set dims, float epsilon)
{
    static const struct op op = CUSTOM_GRADIENT_OP("rms_normalised", across_result);
    eg_expr scale = with_kept_dims(scale_of_lines(x, dims, epsilon), dims, x);
    eg_expr scaled = eg_mul(x, scale), inverse = inverse_spread(scaled, scale, dims, epsilon);
    eg_expr source = with_inverse_as_slope(x, scaled, scale, inverse, epsilon);
    return custom_gradient(&op, eg_mul(scaled, inverse), source, dims, 0);
}

eg_expr eg_rms_norm(eg_expr x, eg_expr gain, float epsilon)
{
    REQUIRE_LIVE("rms_norm", x, gain);
    dim_set dims;
    REQUIRE("rms_norm", find_normalised_dims(x, gain, epsilon, &dims));
    if (lines_along(expr_shape(x), dims).length > LONGEST_RMS_ROW)
        return named("rms_norm", eg_mul(normalised_long_rows(x, dims, epsilon), gain));
    return named("rms_norm", is_one_row(gain, x, expr_shape(gain)->rank)
                                 ? rms_node(WITH_GAIN, x, gain, dims, epsilon)
                                 : eg_mul(rms_node(NORMALISED, x, x, dims, epsilon), gain));
}

eg_expr eg_weight_norm(eg_expr w, eg_expr gain)
{
    REQUIRE_LIVE("weight_norm", w, gain);
    REQUIRE("weight_norm", check_broadcast("w", w, "gain", gain));
    return named("weight_norm", eg_mul(direction_of_item(w), gain));
}
