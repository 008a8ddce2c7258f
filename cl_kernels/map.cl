/* COMMAND_MAP. The host defines MAP_FUNCTION(a, b). A work-item takes `work` elements: four on a
 * GPU, and a long run on a CPU. */

/* One operand of a run: `data` if it moves, and else `fixed`. */
struct stream {
    const global float *data;
    bool moves;
    float fixed;
};

MATH_FUNCTION struct stream stream_at(const struct map_layout *map, struct cursor cursor,
                                      int operand, const global float *data)
{
    struct stream stream = {data, map->strides[operand][0] != 0, map->constants[operand]};
    if (data) {
        stream.data += cursor_offset(map, cursor, operand);
        stream.fixed = stream.moves ? 0.0f : *stream.data;
    }
    return stream;
}

MATH_FUNCTION vfloat stream_load(struct stream stream, long offset, long count)
{
    return stream.moves ? load_up_to(stream.data + offset, count, 1.0f) : v_splat(stream.fixed);
}

MATH_FUNCTION void map_vector(struct stream a, struct stream b, global float *out, long offset,
                              long count)
{
    vfloat from_a = stream_load(a, offset, count), from_b = stream_load(b, offset, count);
    store_up_to(out + offset, MAP_FUNCTION(from_a, from_b), count);
}

KERNEL(map)
{
    const struct map_layout layout = LAYOUT(map);
    long begin = (long)get_global_id(0) * work, end = min(begin + work, layout.count);
    for (struct cursor at = cursor_at(&layout, begin); at.position < end;
         at = cursor_next_row(&layout, at)) {
        struct stream a = stream_at(&layout, at, 0, first), b = stream_at(&layout, at, 1, second);
        long count = cursor_run(&layout, at, end), done = 0;
        for (; done + LANES <= count; done += LANES)
            map_vector(a, b, out + at.position, done, LANES);
        /* One lane leaves no tail, and is spared a second copy of the function. */
        if (LANES > 1 && done < count)
            map_vector(a, b, out + at.position, done, count - done);
    }
}
