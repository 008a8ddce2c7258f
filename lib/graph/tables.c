/* The tables for what does not fit in a node: shapes, lists of arguments and attributes. Equal
 * shapes and equal attributes are stored once, so that nodes can be compared by their indices. The
 * word before a node's attributes holds their length. */
#include "graph/graph.h"

#include <stdlib.h>

static uint32_t hash_of_shape(const eg_shape *shape, struct index_range range)
{
    uint64_t hash = hash_mix((uint64_t)shape->batch,
                             (uint64_t)(uint32_t)range.lowest << 32 | (uint32_t)range.highest);
    for (int axis = 0; axis < shape->rank; axis++)
        hash = hash_mix(hash, (uint64_t)shape->sizes[axis]);
    return hash_end(hash);
}

static bool is_entry_for(const struct counted_shape *entry, const eg_shape *shape,
                         struct integer_traits integers)
{
    const struct integer_traits *own = &entry->integers;
    bool is_equal = entry->shape.rank == shape->rank && entry->shape.batch == shape->batch &&
                    own->type == integers.type &&
                    (!own->type || (own->is_pair == integers.is_pair &&
                                    own->range.lowest == integers.range.lowest &&
                                    own->range.highest == integers.range.highest &&
                                    own->range.is_tight == integers.range.is_tight));
    for (int axis = 0; is_equal && axis < shape->rank; axis++)
        is_equal = entry->shape.sizes[axis] == shape->sizes[axis];
    return is_equal;
}

static eg_status find_shape(eg_graph *graph, const eg_shape *shape, struct integer_traits integers,
                            uint32_t plain, uint32_t *found)
{
    struct hash_index *index = &graph->shape_index;
    const uint32_t hash = hash_of_shape(shape, integers.range);
    for (*found = hash_first(index, hash); *found != NO_ENTRY; *found = hash_next(index, *found))
        if (is_entry_for(&graph->shapes.items[*found], shape, integers))
            return EG_OK;

    /* The entry is built first, since `shape` may point into the table that is about to grow. */
    *found = (uint32_t)graph->shapes.count;
    struct counted_shape entry = {{.rank = shape->rank, .batch = shape->batch},
                                  shape_count(shape),
                                  integers,
                                  plain == NO_ENTRY ? *found : plain};
    memcpy(entry.shape.sizes, shape->sizes, (size_t)shape->rank * sizeof *shape->sizes);
    TRY(ARRAY_MAKE_ROOM(&graph->shapes));
    TRY(hash_add(index, hash));
    graph->shapes.items[graph->shapes.count++] = entry;
    shape_mark(&graph->shapes.items[*found].shape);
    return EG_OK;
}

eg_status graph_find_shape(eg_graph *graph, const eg_shape *shape,
                           const struct integer_traits *integers, uint32_t *found)
{
    TRY(find_shape(graph, shape, (struct integer_traits){0}, NO_ENTRY, found));
    return integers
               ? find_shape(graph, &graph->shapes.items[*found].shape, *integers, *found, found)
               : EG_OK;
}

static eg_status check_room(size_t used, size_t wanted)
{
    if (wanted > INT32_MAX - used)
        return FAIL(EG_OUT_OF_MEMORY,
                    "the graph has reached its limit of %d arguments and attributes", INT32_MAX);
    return EG_OK;
}

eg_status graph_add_list(eg_graph *graph, size_t count, struct node *node, node_id **list)
{
    TRY(check_room(graph->lists.count, count));
    TRY(ARRAY_RESERVE(&graph->lists, graph->lists.count + count));
    node->arguments[0] = (uint32_t)graph->lists.count;
    node->arguments[1] = (uint32_t)count;
    *list = graph->lists.items + graph->lists.count;
    graph->lists.count += count;
    return EG_OK;
}

/* Keeps the block, which follows the last attributes, unless an equal block exists. */
static eg_status share_block(eg_graph *graph, struct attribute_block block, struct node *node)
{
    const int64_t *attributes = graph->attributes.items, *words = attributes + block.start;
    uint64_t mixed = block.length;
    for (uint32_t i = 0; i < block.length; i++)
        mixed = hash_mix(mixed, (uint64_t)words[i]);
    const uint32_t hash = hash_end(mixed);

    struct hash_index *index = &graph->block_index;
    for (uint32_t i = hash_first(index, hash); i != NO_ENTRY; i = hash_next(index, i)) {
        const struct attribute_block other = graph->blocks.items[i];
        if (other.length == block.length &&
            memcmp(attributes + other.start, words, block.length * sizeof *words) == 0) {
            node->index = other.start;
            return EG_OK;
        }
    }
    TRY(ARRAY_MAKE_ROOM(&graph->blocks));
    TRY(hash_add(index, hash));
    graph->blocks.items[graph->blocks.count++] = block;
    graph->attributes.count = block.start + block.length;
    return EG_OK;
}

eg_status graph_add_attributes(eg_graph *graph, const void *attributes, size_t bytes,
                               struct node *node)
{
    const size_t words = (bytes + sizeof(int64_t) - 1) / sizeof(int64_t);
    TRY(check_room(graph->attributes.count, words + 1));
    TRY(ARRAY_RESERVE(&graph->attributes, graph->attributes.count + words + 1));
    node->index = (uint32_t)graph->attributes.count + 1;
    graph->attributes.items[node->index - 1] = (int64_t)words;
    if (!attributes || words == 0) {
        graph->attributes.count += words + 1;
        return EG_OK;
    }
    graph->attributes.items[node->index + words - 1] = 0;
    memcpy(graph->attributes.items + node->index, attributes, bytes);
    return share_block(graph, (struct attribute_block){node->index, (uint32_t)words}, node);
}

struct table_lengths tables_measure(const eg_graph *graph)
{
    return (struct table_lengths){graph->shapes.count, graph->lists.count, graph->attributes.count,
                                  graph->blocks.count};
}

void tables_truncate(eg_graph *graph, struct table_lengths lengths)
{
    hash_truncate(&graph->shape_index, graph->shapes.count = lengths.shapes);
    hash_truncate(&graph->block_index, graph->blocks.count = lengths.blocks);
    graph->lists.count = lengths.lists;
    graph->attributes.count = lengths.attributes;
}

/* Empties the index of a table that is being compacted. Its links keep their hashes, and adding
 * some of those again allocates nothing. */
static const struct hash_link *unlink_all(struct hash_index *index)
{
    hash_truncate(index, 0);
    return index->links.items;
}

static void compact_shapes(eg_graph *graph, uint32_t *moved_to)
{
    struct counted_shape *shapes = graph->shapes.items;
    for (size_t i = 0; i < graph->shapes.count; i++)
        moved_to[i] = NO_ENTRY;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const uint32_t shape = graph->nodes.items[i].shape;
        moved_to[shape] = moved_to[shapes[shape].plain] = 0;
    }
    const struct hash_link *links = unlink_all(&graph->shape_index);
    uint32_t count = 0;
    for (size_t i = 0; i < graph->shapes.count; i++) {
        if (moved_to[i] == NO_ENTRY)
            continue;
        shapes[moved_to[i] = count] = shapes[i];
        shapes[count].plain = moved_to[shapes[count].plain];
        (void)hash_add(&graph->shape_index, links[i].hash);
        count++;
    }
    graph->shapes.count = count;
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.items[i].shape = moved_to[graph->nodes.items[i].shape];
}

/* The word before some attributes, while they are compacted. */
struct attribute_header {
    uint64_t length : 31, is_used : 1, is_list : 1, moved_to : 31;
} __attribute__((may_alias));

static struct attribute_header *header_of(const eg_graph *graph, size_t start)
{
    return (struct attribute_header *)&graph->attributes.items[start - 1];
}

static void mark_attributes(const eg_graph *graph, const struct node *node)
{
    struct attribute_header *header = header_of(graph, node->index);
    header->is_used = true;
    header->is_list = (node->op->flags & LISTS_ATTRIBUTES) != 0;
    const int64_t *listed = node_attributes(graph, node);
    for (size_t i = 0; header->is_list && i < header->length; i++)
        if (listed[i] >= 0)
            header_of(graph, (size_t)listed[i])->is_used = true;
}

/* Gives each header its new place, and returns the new end. Lists refer only to earlier ones. */
static size_t place_attributes(const eg_graph *graph)
{
    size_t end = 0;
    for (size_t start = 1; start <= graph->attributes.count;) {
        struct attribute_header *header = header_of(graph, start);
        int64_t *listed = graph->attributes.items + start;
        for (size_t i = 0; header->is_list && i < header->length; i++)
            if (listed[i] >= 0)
                listed[i] = (int64_t)header_of(graph, (size_t)listed[i])->moved_to;
        header->moved_to = (end + 1) & INT32_MAX;
        end += header->is_used ? header->length + 1U : 0;
        start += header->length + 1U;
    }
    return end;
}

static void compact_attributes(eg_graph *graph)
{
    struct node *nodes = graph->nodes.items;
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (has_attributes(&nodes[i]))
            mark_attributes(graph, &nodes[i]);
    const size_t end = place_attributes(graph);
    for (size_t i = 0; i < graph->nodes.count; i++)
        if (has_attributes(&nodes[i]))
            nodes[i].index = header_of(graph, nodes[i].index)->moved_to;

    const struct hash_link *links = unlink_all(&graph->block_index);
    size_t blocks = 0;
    for (size_t i = 0; i < graph->blocks.count; i++) {
        const struct attribute_header header = *header_of(graph, graph->blocks.items[i].start);
        if (!header.is_used)
            continue;
        graph->blocks.items[blocks++] = (struct attribute_block){header.moved_to, header.length};
        (void)hash_add(&graph->block_index, links[i].hash);
    }
    graph->blocks.count = blocks;

    int64_t *words = graph->attributes.items;
    for (size_t start = 1; start <= graph->attributes.count;) {
        const struct attribute_header header = *header_of(graph, start);
        if (header.is_used) {
            words[header.moved_to - 1] = (int64_t)header.length;
            memmove(words + header.moved_to, words + start, header.length * sizeof *words);
        }
        start += header.length + 1U;
    }
    graph->attributes.count = end;
}

void tables_compact(eg_graph *graph, uint32_t *scratch)
{
    compact_shapes(graph, scratch);
    compact_attributes(graph);
}

eg_status tables_copy(eg_graph *to, const eg_graph *from)
{
    TRY(ARRAY_COPY(&to->shapes, &from->shapes));
    TRY(hash_copy(&to->shape_index, &from->shape_index));
    TRY(ARRAY_COPY(&to->lists, &from->lists));
    return ARRAY_COPY(&to->attributes, &from->attributes);
}

void tables_free(eg_graph *graph)
{
    hash_free(&graph->shape_index);
    hash_free(&graph->block_index);
    free(graph->shapes.items);
    free(graph->lists.items);
    free(graph->attributes.items);
    free(graph->blocks.items);
}
