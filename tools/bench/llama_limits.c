/* llama_limits THREADS BYTES: the limits that tools/bench/llama.py needs beyond `equigrad bench`'s.
 * Prints, as JSON, how fast so many bytes can be read, and the peak of 8-bit multiply-adds. */
#include "base/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { MAX_THREADS = 256, LINE = 64, ROUNDS = 5, SUMS = 12, PRODUCT_STEPS = 1 << 22 };

struct share {
    const unsigned char *bytes;
    size_t size, streams, ahead;
    unsigned result;
    pthread_t thread;
};

/* Touches each cache line. A core reads faster from several places at once than from one. */
static void *read_lines(void *argument)
{
    struct share *share = argument;
    const size_t length = (share->size - share->ahead) / share->streams / LINE * LINE;
    unsigned sum = 0;
    for (size_t at = 0; at < length; at += LINE) {
        for (size_t i = 0; i < share->streams; i++) {
            __builtin_prefetch(share->bytes + i * length + at + share->ahead);
            sum += share->bytes[i * length + at];
        }
    }
    share->result = sum;
    return NULL;
}

static double least_seconds(void *(*work)(void *), struct share *shares, size_t threads)
{
    double least = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        const int64_t start = monotonic_ns();
        for (size_t i = 1; i < threads; i++)
            if (pthread_create(&shares[i].thread, NULL, work, &shares[i]) != 0)
                exit(EXIT_FAILURE);
        work(shares);
        for (size_t i = 1; i < threads; i++)
            pthread_join(shares[i].thread, NULL);
        const double seconds = (double)(monotonic_ns() - start) * 1e-9;
        least = seconds < least ? seconds : least;
    }
    return least;
}

#ifdef __x86_64__
/* In assembly, since GCC copies each sum around the intrinsic. */
__attribute__((target("avx512vnni"))) static void *multiply_bytes(void *argument)
{
    __m512i sums[SUMS] = {0}, factor = _mm512_set1_epi8(3);
    for (int step = 0; step < PRODUCT_STEPS; step++) {
#pragma GCC unroll 12
        for (int i = 0; i < SUMS; i++)
            __asm__ volatile("vpdpbusd %1, %1, %0" : "+v"(sums[i]) : "v"(factor));
    }
    return argument;
}
#endif

int main(int argc, char **argv)
{
    const size_t threads = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
    const size_t size = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
    unsigned char *bytes =
        threads >= 1 && threads <= MAX_THREADS && size >= threads << 16 ? malloc(size) : NULL;
    if (!bytes) {
        (void)fputs("Usage: llama_limits THREADS BYTES, with 64 KiB or more for a thread\n",
                    stderr);
        return 2;
    }
    memset(bytes, 1, size);

    struct share shares[MAX_THREADS];
    double fastest = 0;
    for (size_t streams = 1; streams <= 16; streams *= 2) {
        for (size_t ahead = 512; ahead <= 2048; ahead *= 4) {
            for (size_t i = 0; i < threads; i++)
                shares[i] = (struct share){bytes + i * (size / threads), size / threads, streams,
                                           .ahead = ahead};
            const double rate = (double)size / least_seconds(read_lines, shares, threads);
            fastest = rate > fastest ? rate : fastest;
        }
    }
    free(bytes);

    double products = 0; /* unknown without AVX-512 VNNI */
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vnni"))
        products = 64.0 * SUMS * PRODUCT_STEPS * (double)threads /
                   least_seconds(multiply_bytes, shares, threads);
#endif
    printf("{\"bytes_per_second\": %.5g, \"int8_products_per_second\": %.5g}\n", fastest, products);
}
