/* Appending keys and values to their caches, for OpenCL and CUDA. A token has a head for each of
 * its queries, keys and values, and a head's columns are as in rotary.h. A task is a head on a CPU
 * core, and one column of it on a GPU. */
#ifdef BUILD_append_tasks

/* A head, and where it goes. */
struct appended_head {
    const GLOBAL float *from;
    GLOBAL float *to;
    int64_t start, size, pairs, type;
};

MATH_FUNCTION void store_appended(struct appended_head head, int64_t at, vfloat x)
{
    if (head.type == ROWS_OF_FLOAT32)
        head.to[head.start + at] = v_first(x);
    else
        ((GLOBAL stored_half *)head.to)[head.start + at] =
            (stored_half)v_first(head.type == ROWS_OF_BFLOAT16 ? bfloat16_of(x) : float16_of(x));
}

MATH_FUNCTION void append_column(struct appended_head head, bool is_interleaved,
                                 const GLOBAL float *cosines, int64_t column)
{
    if (column >= head.pairs) {
        store_appended(head, head.pairs + column, v_splat(head.from[head.pairs + column]));
        return;
    }
    const int64_t first = is_interleaved ? 2 * column : column;
    const int64_t second = first + (is_interleaved ? 1 : head.pairs);
    const vfloat a = v_splat(head.from[first]), b = v_splat(head.from[second]);
    const vfloat cosine = v_splat(cosines[column]), sine = v_splat(cosines[head.pairs + column]);
    store_appended(head, first, turned(a, cosine, b, -sine, false));
    store_appended(head, second, turned(b, cosine, a, sine, false));
}

KERNEL(append_tasks, append_layout, 6)
{
    const struct append_layout all = LAYOUT(append_layout);
    const struct rotary_layout keys = all.keys;
    const int64_t widest =
        keys.size - keys.pairs > all.value_size ? keys.size - keys.pairs : all.value_size;
    EACH_OWN_TASK (task) {
        int64_t token = task;
        const int64_t first = take_digit(&token, TILE > 1 ? 1 : widest);
        const int64_t key_head =
            take_digit(&token, all.query_heads + 2 * keys.heads) - all.query_heads;
        const bool is_query = key_head < 0, is_value = key_head >= keys.heads;
        const int64_t row = is_query ? (token + 1) * all.query_heads + key_head
                                     : (token - is_value) * keys.heads + key_head;
        struct appended_head head;
        head.size = is_value ? all.value_size : keys.size;
        head.pairs = is_value ? 0 : keys.pairs;
        head.type = is_query ? ROWS_OF_FLOAT32 : all.type;
        head.from = (is_query ? IN(1) : is_value ? IN(3) : IN(2)) + row * head.size;
        head.to = is_query ? IN(5) : is_value ? IN(4) : out;
        head.start = (is_query ? row : all.first * keys.heads + row) * head.size;
        const int64_t end = lesser(TILE > 1 ? widest : first + 1, head.size - head.pairs);
        for (int64_t column = first; column < end; column++)
            append_column(head, keys.is_interleaved != 0, IN(0) + token * 2 * keys.pairs, column);
    }
}

#endif
