/* How a command's elements lie in memory. Kernels take these structs as they are, so this file is
 * also kernel source, and its fields have the same size and alignment everywhere. */
#ifndef EG_LAYOUT_H
#define EG_LAYOUT_H

/* The batch is one more dimension, the slowest. */
enum { MAX_DIMS = 9, MAP_INPUTS = 8, MAP_STEPS = 24, TREE_RADIX = 32 };

struct map_layout {
    int64_t count; /* of the elements of each result */
    float constants[MAP_STEPS];
};

/* Where a view's elements lie in its buffer. Element number i, counted in row-major order, is read
 * as digits of these sizes, the fastest first, and lies at `offset` plus each digit times its step.
 * A step may be negative or zero. Dimensions that can merge have merged, so strides do not depend
 * on the view's shape, and a contiguous view has one dimension, with a step of 1. */
enum { VIEW_DIMS = 7 };

struct strides {
    int64_t offset, rank;
    struct stride {
        int64_t size, step;
    } dims[VIEW_DIMS];
};

/* Where a kernel's inputs start in their buffers. */
enum { COMMAND_INPUTS = 16 };

struct offsets {
    int64_t of[COMMAND_INPUTS];
};

/* A dense array seen around one axis, as {outer, length, inner}. A line is the `length` elements
 * along that axis, so there are outer * inner lines: rows if `inner` is 1, else columns. */
struct axis_shape {
    int64_t outer, length, inner;
};

/* Lines cut into blocks that can run in parallel. Reducing each block to one element gives the
 * partials, an array of shape {outer, blocks, inner}. */
struct line_layout {
    struct axis_shape lines;
    int64_t block;
    int64_t reverse; /* nonzero if positions and blocks count from the far end */
    int64_t streams; /* a backend sets this to write with non-temporal stores */
};

/* A gather copies some elements of a tensor, the whole, into another, the part. A scatter copies or
 * adds them back. Both loop over `sizes`, the fastest first. The first `parallel_rank` loops, at
 * least two, are split into tasks. The rest are a scatter's serial loops, along which several
 * elements may land on one: each task runs their iterations from `first_iteration` up to
 * `end_iteration`, in order. */
struct move_layout {
    int64_t sizes[MAX_DIMS + 2];
    int rank, parallel_rank;
    int width, height; /* of a task, in the first two sizes */
    int shards;        /* a power of two; a task takes the indices equal to its shard modulo this */
    int adds;          /* nonzero if a scatter adds */
    int64_t first_iteration, end_iteration;
};

/* A scatter adds this many terms to an element plainly, and later ones by Kahan's summation. Its
 * state, the carries, is two arrays of the whole's size: each element's rounding error, and its
 * count of terms. They start at zero, and pass from one command to the next. */
enum { PLAIN_TERMS = 256, CARRY_ARRAYS = 2 };

/* Where the position (i, j, ...) lies in a tensor: at start + i * steps[0] + j * steps[1] ... */
struct move_steps {
    int64_t start;
    int64_t steps[MAX_DIMS + 2];
};

/* A position's offset in the whole also includes `per_index` times the index at that position. */
struct move {
    struct move_layout layout;
    struct move_steps part, whole, indices;
    int64_t per_index, part_count, whole_count;
};

/* A stack copies `rows` rows of `length` elements to an array of `count`. A table of indices has
 * these entries for each row: the input that holds it, where it starts there, and where it goes. */
enum { STACK_INPUT, STACK_FROM, STACK_TO, STACK_ENTRIES };

struct stack_layout {
    int64_t rows, length, count;
};

struct join_part {
    int64_t start, end, step;
};

/* A join writes `width` columns of a matrix {rows, row_length}, from `first_column` on. Counted
 * from there, each input has the columns from `start` up to `end`, and its rows lie `step` apart. A
 * NULL input is zeros. */
struct join_layout {
    int64_t rows, row_length, first_column, width;
    struct join_part parts[COMMAND_INPUTS];
    int adds;   /* nonzero to add each element to +0, as a scatter would */
    float zero; /* +0, where no driver's compiler can drop the addition */
};

/* A row of an LSTM's sums, the gates' pre-activations, has these blocks, each as wide as the
 * cell. */
enum { LSTM_INPUT, LSTM_FORGET, LSTM_OUTPUT, LSTM_CANDIDATE, LSTM_BLOCKS };

/* What an LSTM command computes: the value, or its gradient for one argument. LSTM_STEP is the next
 * cells, and then their outputs. LSTM_STEP_GRADIENTS is the gradient that both send to the sums,
 * and then the one to the cell. */
enum lstm_result { LSTM_VALUE, LSTM_TO_CELL, LSTM_TO_SUMS, LSTM_STEP, LSTM_STEP_GRADIENTS };

struct lstm_layout {
    int64_t count, width; /* of the cell, and of its rows */
    int64_t is_output;    /* nonzero for the output h, and 0 for the next cell c */
    int64_t result;
    float forget_bias;
    float zero; /* as in join_layout */
};

/* Rows that are divided by their root mean square. Each of `gain_rows` rows of gains serves an
 * equal run of them. */
struct rms_layout {
    int64_t rows, length, gain_rows;
    int64_t is_gradient;
    float epsilon;
};

/* The longest row of an rms_layout, and the chains that it is summed in. */
enum { LONGEST_RMS_ROW = 1 << 14, RMS_CHAINS = 64 };

/* What a ROWS command computes. Each has the bits of the composition in lib/ops. */
enum row_op {
    ROW_SOFTMAX,
    ROW_LOG_SOFTMAX,
    ROW_LOGSUMEXP,              /* gives statistics */
    ROW_CROSS_ENTROPY,          /* gives statistics; in[1] has each row's label */
    ROW_CROSS_ENTROPY_GRADIENT, /* and in[2] each member's upstream */
    ROW_SOFTMAX_GRADIENT,       /* from the result, and its upstream in in[1] */
    ROW_LOG_SOFTMAX_GRADIENT,   /* likewise */
    ROW_STANDARDISED_GRADIENT,  /* likewise, before the slope */
    ROW_STANDARDISED,           /* with gains in in[1] and biases in in[2], unless both are NULL */
    ROW_STANDARDISED_SLOPE,     /* gives one statistic, the inverse of the spread */
    ROW_OPS
};

/* A row's statistics. The weight is the total of all, or of the label's rivals. The score is the
 * label's, less the shift. */
enum { ROW_RESULT, ROW_SHIFT, ROW_WEIGHT, ROW_SCORE, ROW_STATISTICS };

enum { LONGEST_FUSED_ROW = 1 << 16 };

/* The rows come in members of `member_rows`, which share gains, biases or an upstream. The first
 * `statistics` of each row form an array {members, statistics, member_rows}. If that number is 0,
 * the output has the input's shape. */
struct row_layout {
    int64_t rows, length, member_rows;
    int op, statistics;
    float root_of_epsilon, largest_scale;
};

/* An array {tokens, heads, size}, and a table {tokens, 2, pairs} of cosines and sines. */
struct rotary_layout {
    int64_t tokens, heads, size, pairs;
    int64_t is_interleaved;
    int64_t reverse; /* nonzero to turn by the opposite angles */
};

/* The `k` first positions of each line in sorted order, as an array {outer, k, inner}. */
struct top_layout {
    struct axis_shape lines;
    int64_t k;
};

/* Selection needs this many indices of scratch space for each element. */
enum { TOP_SCRATCH = 2 };

/* Attention's sums run in blocks of this many keys, or rows of queries; see docs/numerics.md. A
 * task on a CPU core has ATTENTION_TASK queries or keys. */
enum { KEY_BLOCK = 64, QUERY_BLOCK = 48, ATTENTION_TASK = 16 };

/* The inputs of attention. Only its gradients read the results and their upstream. */
enum {
    ATTENTION_QUERIES,
    ATTENTION_KEYS,
    ATTENTION_VALUES,
    ATTENTION_MASK,
    ATTENTION_RESULTS,
    ATTENTION_UPSTREAM,
    ATTENTION_SCRATCH,
    ATTENTION_INPUTS
};

/* A mask's form. It is {heads, queries, keys}, with a size of 1 for each that it lacks. A bias is
 * added to the scores, and hides with -inf rather than 0. */
enum { MASK_HAS_HEADS = 1, MASK_HAS_QUERIES = 2, MASK_HAS_KEYS = 4, MASK_IS_BIAS = 8 };

/* Each item has queries {queries, heads, key_size}, keys {keys, key_heads, key_size} and values
 * {keys, key_heads, value_size}. Its results are the outputs {queries, heads, value_size}, and then
 * {queries, heads, 2}: each row's highest score and total weight. Its gradients are those of the
 * queries, the keys and the values, one after another. */
struct attention_layout {
    int64_t items, queries, keys, heads, key_heads, key_size, value_size;
    int64_t first_seen, end_seen; /* query t sees the keys from t + first_seen up to t + end_seen */

    /* How many rows apart the keys lie, and the values too. Gradients take only dense ones. */
    int64_t item_step, key_step, head_step;

    int64_t items_per_mask; /* or 0 without a mask */
    int mask_form;

    int key_type, value_type; /* as in row_format; gradients take no narrow type */
    float scale;
};

/* A block of Philox gives 4 numbers, and a group of blocks interleaves theirs. */
enum { RANDOM_GROUP = 16, RANDOM_WORDS = 4 };

/* A random word below this has too few significant bits for RANDOM_FINE, which then draws more. */
enum { RANDOM_SMALL_WORD = 1 << 20 };

/* How a uniform number u in (0, 1) is rounded; see docs/numerics.md. */
enum random_form {
    RANDOM_EVEN,     /* to 23 bits after the point */
    RANDOM_FINE,     /* as a float, so that it keeps its precision near 0 */
    RANDOM_TWO_SIDED /* likewise, but from 1/2 up the result is u - 1 */
};

struct random_layout {
    int64_t count;
    int64_t seed, stream, counter; /* as bits */
    int64_t form;
};

/* A product's element is a chain of FMAs from +0 over each block of this many terms, in order. The
 * blocks' results are then added in order, starting from the first. The library cuts deep products
 * into several commands; see lower/product_command.c. */
enum { PRODUCT_BLOCK = 256 };

/* The strides of one factor of a product, in elements. `along` or `across` is 1, and the other is
 * the leading dimension. `next` and `next_group` are 0 where one matrix serves all, and never
 * negative. */
struct factor_layout {
    int64_t along;      /* between the terms of one sum */
    int64_t across;     /* between a's rows, or b's columns */
    int64_t next;       /* between the matrices of a group */
    int64_t next_group; /* between groups, as between the items of a batch of heads */
};

/* `count` products of a {rows, depth} and b {depth, columns}, into a dense {count, rows, columns}.
 * The matrices come in groups of `group_size`, which divides `count`. */
struct product_layout {
    int64_t count, rows, columns, depth;
    struct factor_layout a, b;
    int64_t group_size;
};

/* An epilogue is the elementwise work that follows a product in the same command. Each sum is first
 * combined with an element of an operand, and then goes through an activation. Both steps have the
 * bits of the map primitives that they are named after. All zeros is no epilogue. */
enum { NO_COMBINATION, COMBINE_ADD, COMBINE_MUL, COMBINE_KEEP_IF /* the operand is not 0 */ };

/* The operand has an element for each of the result's, or for each column or row of a matrix. */
enum { PER_ELEMENT, PER_COLUMN, PER_ROW };

enum {
    NO_ACTIVATION,
    ACTIVATE_MAXIMUM, /* with the parameter */
    ACTIVATE_SIGMOID,
    ACTIVATE_TANH,
    ACTIVATE_SILU, /* whose beta is the parameter */
    ACTIVATE_GELU,
    ACTIVATE_GELU_TANH
};

struct epilogue {
    unsigned char combination, extent;
    unsigned short activation;
    float parameter; /* OpenCL reserves the word `constant` */
};

/* A fault record is indices. It tells of the first step that failed, and commands that would change
 * lasting state do nothing while its kind is not NO_FAULT. The culprit is the number of a note or
 * of a parameter, the detail is the bad index, and the step is the last that began.
 */
enum { FAULT_KIND, FAULT_CULPRIT, FAULT_DETAIL, FAULT_STEP, FAULT_DETAIL_HIGH, FAULT_WORDS };
enum { NO_FAULT, BAD_INDEX, NAN_GRADIENT, INFINITE_GRADIENT };

/* Checks that `count` indices are below `size`, unless they are the one that is ignored. */
struct check_layout {
    int64_t count, size;
    int64_t ignored;    /* or a number that is no index */
    int64_t gives_mask; /* nonzero for 1 where an index is ignored, and 0 elsewhere */
};

/* A check takes a note for each run of this many indices: the low and high words of an index. */
enum { NOTED_INDICES = 32, NOTE_WORDS = 2 };

/* The notes from `first` up to `end`, of the step with this number. */
struct verdict_layout {
    int64_t first, end, step;
};

/* What an INTEGER command computes from a and b, by the rules of equigrad/ops/integers.h. */
enum integer_op {
    INTEGER_COPY,
    INTEGER_NEG,
    INTEGER_ABS,
    INTEGER_SIGN,
    INTEGER_NOT,
    INTEGER_ADD,
    INTEGER_SUB,
    INTEGER_MUL,
    INTEGER_DIV,
    INTEGER_FMOD,
    INTEGER_REMAINDER,
    INTEGER_POW,
    INTEGER_MINIMUM,
    INTEGER_MAXIMUM,
    INTEGER_AND,
    INTEGER_OR,
    INTEGER_XOR,
    INTEGER_SHIFT_LEFT,
    INTEGER_SHIFT_RIGHT,
    INTEGER_LESS,
    INTEGER_LESS_EQUAL,
    INTEGER_EQUAL,
    INTEGER_NOT_EQUAL,
    INTEGER_WHERE, /* a's low word where b is not 0, and elsewhere its high word */
    /* These four read numbers, and the last two of them and the next two write numbers. */
    INTEGER_OF_FLOAT,
    INTEGER_BITS_OF_FLOAT,
    INTEGER_FLOAT_FMOD,
    INTEGER_FLOAT_REMAINDER,
    INTEGER_TO_FLOAT,
    INTEGER_BITS_TO_FLOAT,
    INTEGER_OPS
};

enum integer_form {
    INTEGER_ELEMENTS,
    INTEGER_PACK,   /* from a to words that hold its elements' bytes, and zeros after the last */
    INTEGER_UNPACK, /* from such words in a */
    INTEGER_REDUCE, /* each block of each line of a to one of the partials */
    INTEGER_SCAN    /* inclusive; b has the scanned partials, unless a line is one block */
};

/* An operand is an array of low words, and one of high words unless those follow from the low. */
enum { INTEGER_A_LOW, INTEGER_A_HIGH, INTEGER_B_LOW, INTEGER_B_HIGH, INTEGER_INPUTS };

enum { INTEGER_BLOCK = 256 };

/* The arithmetic is in 64 bits. A result is cut to the type's width, and one word of it is stored.
 * Only reductions and scans have several lines. */
struct integer_layout {
    struct axis_shape lines;
    int64_t outputs;
    int op, form;
    int width, is_unsigned; /* of the type, in bits; a bool is unsigned, and 1 wide */
    int gives_high;
    int a_step, b_step; /* 1, or 0 where one element serves all */
};

/* The types that kernels read rows of, numbered as in eg_type. docs/types.md has their layouts. */
enum { ROWS_OF_FLOAT32 = 1, ROWS_OF_BFLOAT16 = 4, ROWS_OF_FLOAT16, ROWS_OF_Q8, ROWS_OF_Q4 };

/* The elements that share a scale, and what an integer is offset by when it is unsigned: always in
 * q4, and in q8 for instructions that need it so. */
enum { Q_BLOCK = 32, Q4_ZERO = 8, Q8_ZERO = 128 };

struct row_format {
    int64_t type, length;
    int64_t bytes, scale_bytes; /* of a row, and of the scales at its start */
};

/* Between `rows` dense rows of floats, and the stored rows from number `first` on, of `total`. With
 * indices, entry i is the `rows_per_index` rows from `first` + indices[i] * `rows_per_index` on. */
struct conversion_layout {
    struct row_format format;
    int64_t rows, first, total, rows_per_index;
};

/* A block of rounded activations is these words: its integers, its scale as a float, and what to
 * add to its dot product with unsigned weights. */
enum { ROUNDED_SCALE = Q_BLOCK / 4, ROUNDED_CORRECTION, ROUNDED_WORDS };

/* A product of a {rows, depth}, whose rows lie `a_stride` apart, and the stored rows from number
 * `first` on. Each stored row is one of the result's columns if `is_transposed`, and else one term
 * of them all. */
struct stored_product_layout {
    struct row_format format;
    int64_t rows, columns, depth;
    int64_t a_stride, first, is_transposed;
    struct epilogue epilogue; /* of an integer product */
};

/* A task on a CPU core is this many columns of all the rows, a few of which share each load. */
enum { STORED_COLUMNS = 32, STORED_ROWS = 4 };

/* A few vectors {rows, depth}, which lie `a_stride` apart, times up to MATVEC_PARTS matrices of one
 * format. A matrix's stored rows lie `format.bytes` apart. Each is one of the result's columns if
 * `is_transposed`, and else one term of them all. The parts' results follow one another, each a
 * dense {rows, columns}.
 *
 * Unless the vectors are rounded, narrow rows are whole blocks, and these are multiples of
 * MATVEC_ALIGNMENT floats: a float32 matrix's offset, stride and length, and if the matrices are
 * transposed, the vectors' offset and stride. */
enum { MATVEC_PARTS = 3, MATVEC_ALIGNMENT = 4 };

/* The most floats between stored rows, so that a group of threads can count its bytes in 32 bits.
 */
enum { LONGEST_MATVEC_STRIDE = 1 << 22 };

/* The inputs: the vectors, the parts' matrices, and the operands of their epilogues. */
enum {
    MATVEC_VECTORS,
    MATVEC_MATRICES,
    MATVEC_OPERANDS = MATVEC_MATRICES + MATVEC_PARTS,
    MATVEC_INPUTS = MATVEC_OPERANDS + MATVEC_PARTS
};

struct matvec_layout {
    struct row_format format;
    int64_t rows, depth, a_stride;
    int64_t columns[MATVEC_PARTS]; /* 0 for the parts after the last */
    struct epilogue epilogues[MATVEC_PARTS];
    int is_transposed;
    int rounds;   /* nonzero for an integer product, which rounds the vectors as ROUND does */
    int is_gated; /* nonzero if the one result is the elementwise product of two parts */
};

/* New tokens go to a cache, with rotary embedding on the way. Keys are {tokens, heads, size},
 * values {tokens, heads, value_size} and queries {tokens, query_heads, size}. Keys and queries are
 * turned, if there are any pairs. */
struct append_layout {
    struct rotary_layout keys; /* never in reverse */
    int64_t query_heads, value_size;
    int64_t type;                         /* of the caches, as in row_format, but not q8 or q4 */
    int64_t first;                        /* the token of the caches at which the new ones start */
    int64_t key_capacity, value_capacity; /* in tokens */
};

/* The inputs of an append. The last two are written, and its output is the keys' cache. */
enum {
    APPEND_TABLE,
    APPEND_QUERIES,
    APPEND_KEYS,
    APPEND_VALUES,
    APPEND_VALUE_CACHE,
    APPEND_TURNED_QUERIES,
    APPEND_INPUTS
};

/* The blocks of activations that a task rounds on a CPU core. A GPU's task rounds one. */
enum { ROUNDED_BLOCKS = 16 };

#endif
