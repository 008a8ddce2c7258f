/* The sizes to which buffers are rounded up, so that one can serve in another's place. */
#ifndef EG_DEVICE_SIZE_CLASS_H
#define EG_DEVICE_SIZE_CLASS_H

#include <stddef.h>
#include <stdint.h>

/* Four classes to a doubling, from 64 bytes up. The small ones end at 64 KiB. */
enum { SMALLEST_BYTES = 64, SIZE_CLASSES = 224, SMALL_CLASSES = 42 };

static inline uint8_t size_class_of(size_t bytes)
{
    if (bytes <= SMALLEST_BYTES)
        return 1;
    int octave = 63 - __builtin_clzll(bytes - 1);
    int quarter = (int)((bytes - 1) >> (octave - 2)) - 4;
    return (uint8_t)(2 + 4 * (octave - 6) + quarter);
}

static inline size_t bytes_of_class(int size_class)
{
    return (size_t)(4 + (size_class - 1) % 4) << (4 + (size_class - 1) / 4);
}

#endif
