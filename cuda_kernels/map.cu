/* COMMAND_MAP. The host defines MAP_FUNCTION(a, b). A warp's threads take neighbouring quads, and
 * each loads all of its quads before it uses one, to keep the memory busy. */
enum { MAP_QUADS = MAP_ELEMENTS / QUAD };

/* For a quad that spans rows. */
MATH_RARE_FUNCTION struct quad gather(const struct map_layout *map, struct cursor cursor,
                                      int operand, const float *data)
{
    struct quad x = quad_of(1.0f);
    UNROLLED
    for (int i = 0; i < QUAD; i++, cursor.column++, cursor.position++) {
        if (cursor.column == map->sizes[0])
            cursor = cursor_next_row(map, cursor);
        if (cursor.position < map->count)
            x.at[i] = data[cursor_offset(map, cursor, operand)];
    }
    return x;
}

MATH_FUNCTION bool is_dense(const struct map_layout *map, int operand)
{
    int64_t last = IS_FLAT ? 0 : map->rank - 1;
    return map->strides[operand][last] * map->sizes[last] == map->count;
}

MATH_FUNCTION struct quad load_operand(const struct map_layout *map, struct cursor cursor,
                                       int operand, const float *data)
{
    int64_t count = map->count - cursor.position;
    if (!data || count <= 0)
        return quad_of(map->constants[operand]);
    if (is_dense(map, operand))
        return load_quad(data, cursor.position, count, false, 1.0f);
    if (IS_FLAT)
        return quad_of(*data);
    if (cursor.column + QUAD > map->sizes[0])
        return gather(map, cursor, operand, data);
    int64_t offset = cursor_offset(map, cursor, operand);
    return map->strides[operand][0] ? load_quad(data, offset, count, false, 1.0f)
                                    : quad_of(data[offset]);
}

KERNEL(map, map_layout)
{
    const int64_t start = ((int64_t)blockIdx.x * GROUP_SIZE * MAP_QUADS + threadIdx.x) * QUAD;
    struct quad a[MAP_QUADS], b[MAP_QUADS];
    UNROLLED
    for (int q = 0; q < MAP_QUADS; q++) {
        struct cursor cursor = cursor_at(&layout, start + q * GROUP_SIZE * QUAD);
        a[q] = load_operand(&layout, cursor, 0, first);
        b[q] = load_operand(&layout, cursor, 1, second);
    }
    UNROLLED
    for (int q = 0; q < MAP_QUADS; q++) {
        struct quad result;
        UNROLLED
        for (int i = 0; i < QUAD; i++)
            result.at[i] = MAP_FUNCTION(a[q].at[i], b[q].at[i]);
        int64_t position = start + q * GROUP_SIZE * QUAD;
        store_quad(out, position, layout.count - position, false, result);
    }
}
