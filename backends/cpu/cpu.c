/* The CPU backend. Its devices are the instruction sets that the processor has, the widest first.
 */
#include "attention.h"
#include "base/integer.h"

#include "host_memory.h"
#include "loops/partition.h"
#include "replay.h"
#include "stored_product.h"
#include "threads.h"

#include <sched.h>

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

struct cpu {
    const struct cpu_kernels *kernels;
    int threads;
    struct thread_pool *pool;
    struct product_resources resources;
    const struct attention_kernels *attention;
};

struct isa {
    const char *name;
    const struct cpu_kernels *kernels;
    const struct product_kernels *products;
    const struct attention_kernels *attention;
    const struct stored_kernels *stored;
    const struct integer_kernels *integers;
};

enum { MAX_ISAS = 3 };

#ifdef __x86_64__
static bool has_avx_vnni(void)
{
    enum { AVX_VNNI = 1 << 4 };
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 1, &a, &b, &c, &d) && a & AVX_VNNI;
}
#endif

/* Only the widest instruction set takes the dot-product instructions, so that the tests of the
 * others cover the code for processors without them. */
static int find_isas(struct isa *isas)
{
    int count = 0;
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq"))
        isas[count++] = (struct isa){
            "avx512",
            &avx512_kernels,
            &avx512_products,
            &avx512_attention,
            &avx512_stored,
            __builtin_cpu_supports("avx512vnni") ? &avx512_vnni_integers : &avx2_integers};
    const struct integer_kernels *integers =
        count == 0 && has_avx_vnni() ? &avx2_vnni_integers : &avx2_integers;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        isas[count++] = (struct isa){"avx2",          &avx2_kernels, &avx2_products,
                                     &avx2_attention, &avx2_stored,  integers};
#elif defined(__aarch64__)
    isas[count++] = (struct isa){
        "neon",         &neon_kernels,
        &neon_products, &neon_attention,
        &neon_stored,   getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? &neon_dot_integers : &neon_integers};
#endif
    isas[count++] = (struct isa){"portable",          &portable_kernels, &portable_products,
                                 &portable_attention, &portable_stored,  &portable_integers};
    return count;
}

/* Lists the processor's instruction sets that EQUIGRAD_ISA allows. */
static eg_status choose_isas(struct isa *isas, int *count, struct message *why)
{
    *count = find_isas(isas);
    struct setting forced = read_setting("EQUIGRAD_ISA");
    if (!*forced.text)
        return EG_OK;
    for (int i = 0; i < *count; i++) {
        if (strcmp(forced.text, isas[i].name) == 0) {
            isas[0] = isas[i];
            *count = 1;
            return EG_OK;
        }
    }
    message_set(why, "EQUIGRAD_ISA is \"%s\", but this processor runs only", forced.text);
    for (int i = 0; i < *count; i++)
        message_add(why, "%s %s", i ? "," : "", isas[i].name);
    return EG_UNAVAILABLE;
}

static eg_status choose_threads(int *threads, struct message *why)
{
    struct setting wanted = read_setting("EQUIGRAD_THREADS");
    if (!*wanted.text) {
        cpu_set_t allowed;
        *threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
        return EG_OK;
    }
    uint64_t number;
    if (!parse_unsigned(wanted.text, 1, MAX_THREADS, &number))
        return EXPLAIN(why, EG_INVALID_ARGUMENT,
                       "EQUIGRAD_THREADS is \"%s\", but must be a number from 1 to %d", wanted.text,
                       MAX_THREADS);
    *threads = (int)number;
    return EG_OK;
}

static eg_status cpu_list(struct device_list *list, struct message *why)
{
    struct isa isas[MAX_ISAS];
    int count, threads;
    TRY(choose_threads(&threads, why));
    TRY(choose_isas(isas, &count, why));
    list->count = count;
    for (int i = 0; i < count; i++) {
        list->entries[i].is_gpu = false;
        (void)snprintf(list->entries[i].name, DEVICE_NAME_SIZE, "%s, %d thread%s", isas[i].name,
                       threads, threads == 1 ? "" : "s");
    }
    return EG_OK;
}

static eg_status cpu_open(int index, void **state, struct device_traits *traits,
                          struct message *why)
{
    struct isa isas[MAX_ISAS];
    int count, threads;
    TRY(choose_threads(&threads, why));
    TRY(choose_isas(isas, &count, why));
    struct cpu *cpu = malloc(sizeof *cpu);
    struct thread_pool *pool = cpu ? thread_pool_new(threads) : NULL;
    if (!pool) {
        free(cpu);
        return EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
    }
    *cpu = (struct cpu){
        isas[index].kernels,
        threads,
        pool,
        {isas[index].products, threads, pool, isas[index].stored, isas[index].integers},
        isas[index].attention};
    *traits = (struct device_traits){EG_FLOAT32, true, .epilogue_stages = EPILOGUE_STAGES,
                                     .max_buffer_bytes = host_memory_limit(),
                                     .map_loops = isas[index].kernels->map_loops};
    *state = cpu;
    return EG_OK;
}

static void cpu_close(void *state)
{
    struct cpu *cpu = state;
    thread_pool_free(cpu->pool);
    free(cpu);
}

static int64_t cpu_choose_block(void *state, enum command_kind kind, const struct axis_shape *lines)
{
    if (kind == COMMAND_MAP)
        return MAP_TILE;
    return block_for_cores(kind, lines, ((struct cpu *)state)->threads);
}

static bool cpu_fuses(void *state, const struct map *map)
{
    (void)state, (void)map;
    return true;
}

/* With one piece each, a thread tends to meet the rows that it wrote last, in its own cache.
 * Threads get several where one may be held up: in long work, or by having to wake. */
static int64_t count_pieces(const struct cpu *cpu, int64_t work, int64_t several)
{
    enum { THREAD_WORK = 1 << 16, BALANCED_WORK = 1 << 19 };
    if (cpu->threads == 1 || work / THREAD_WORK < 2)
        return 1;
    if (work / BALANCED_WORK >= cpu->threads ||
        (work >= PARALLEL_WORK && thread_pool_is_asleep(cpu->pool)))
        return several * cpu->threads;
    return least(cpu->threads, work / THREAD_WORK);
}

static struct product_needs cpu_product_needs(void *state, const struct command *command)
{
    return product_needs(&((struct cpu *)state)->resources, command);
}

static int64_t cpu_attention_scratch(void *state, const struct command *command)
{
    return attention_scratch(((struct cpu *)state)->threads, command);
}

struct kernel_call {
    cpu_kernel *kernel;
    const struct command *command;
};

static void call_kernel(void *context, int64_t begin, int64_t end)
{
    const struct kernel_call *call = context;
    call->kernel(call->command, begin, end);
}

static eg_status cpu_run(void *state, const struct command *command, struct message *why)
{
    (void)why;
    const struct cpu *cpu = state;
    if (is_product(command)) {
        product_run(&cpu->resources, command);
        return EG_OK;
    }
    if (command->kind == COMMAND_CONVOLVE) {
        cpu->kernels->convolve(command, cpu->threads, cpu->pool);
        return EG_OK;
    }
    if (is_attention(command->kind)) {
        attention_run(cpu->attention, cpu->threads, cpu->pool, command);
        return EG_OK;
    }
    bool is_map = command->kind == COMMAND_MAP;
    const int64_t count = count_tasks(command, CORE_TILE);
    const int64_t work = cpu->threads == 1 || count == 1 ? 0 : command_work(command);
    const int64_t pieces = count_pieces(cpu, work, 8);
    if (pieces == 1) {
        cpu->kernels->run(command, 0, count);
        return EG_OK;
    }
    /* A map's pieces are whole tiles. */
    const int64_t piece = divide_up(count, pieces);
    struct kernel_call call = {cpu->kernels->run, command};
    thread_pool_run(cpu->pool, &(struct job){call_kernel, &call, count,
                                             is_map ? divide_up(piece, MAP_TILE) * MAP_TILE : piece,
                                             .is_short = work < PARALLEL_WORK});
    return EG_OK;
}

struct strips_call {
    const struct cpu_kernels *kernels;
    const struct strips *strips;
};

static void call_strips(void *context, int64_t begin, int64_t end)
{
    const struct strips_call *call = context;
    call->kernels->run_strips(call->strips, begin, end);
}

static void cpu_run_strips(void *state, const struct strips *strips)
{
    const struct cpu *cpu = state;
    int64_t work = 0;
    for (int i = 0; i < strips->command_count; i++)
        work += command_work(&strips->commands[i]);
    /* Pieces are few, since each takes its own part of the scratch arrays. */
    const int64_t pieces = count_pieces(cpu, work, 4);

    struct strips_call call = {cpu->kernels, strips};
    if (strips->command_count == 1 || strips->rows < 2 * least(pieces, cpu->threads)) {
        for (int i = 0; i < strips->command_count; i++)
            (void)cpu_run(state, &strips->commands[i], NULL);
    } else if (pieces == 1) {
        call_strips(&call, 0, strips->rows);
    } else {
        const int64_t piece = divide_up(strips->rows, pieces);
        thread_pool_run(cpu->pool, &(struct job){call_strips, &call, strips->rows, piece,
                                                 .is_short = work < PARALLEL_WORK});
    }
}

static eg_status cpu_prepare_replay(void *state, struct replay *replay, struct message *why)
{
    replay->prepared = stages_new(replay, ((const struct cpu *)state)->kernels->lanes);
    return replay->prepared ? EG_OK : EXPLAIN(why, EG_OUT_OF_MEMORY, "out of host memory");
}

static eg_status cpu_replay(void *state, struct replay *replay, struct message *why)
{
    const struct cpu *cpu = state;
    const struct stages *stages = replay->prepared;
    thread_pool_hold(cpu->pool);
    for (size_t i = 0; i < stages->list.count; i++) {
        const struct stage *stage = &stages->list.items[i];
        if (stage->command)
            (void)cpu_run(state, stage->command, why);
        else if (stage->strips)
            cpu_run_strips(state, stage->strips);
        else
            cpu->kernels->run_tape(&stage->tape);
    }
    thread_pool_let_go(cpu->pool);
    return EG_OK;
}

static void cpu_end_replay(void *state, struct replay *replay)
{
    (void)state;
    stages_free(replay->prepared);
}

const struct backend cpu_backend = {
    .contract = BACKEND_CONTRACT,
    .list = cpu_list,
    .open = cpu_open,
    .close = cpu_close,
    .allocate = host_allocate,
    .release = host_release,
    .choose_block = cpu_choose_block,
    .fuses = cpu_fuses,
    .product_needs = cpu_product_needs,
    .attention_scratch = cpu_attention_scratch,
    .run = cpu_run,
    .run_strips = cpu_run_strips,
    .prepare_replay = cpu_prepare_replay,
    .replay = cpu_replay,
    .end_replay = cpu_end_replay,
};
