/* Labelled images in MNIST's format, compressed or not. */
#ifndef EXAMPLES_IMAGES_H
#define EXAMPLES_IMAGES_H

#include "program.h"

enum { CLASSES = 10 };

struct images {
    size_t count, size; /* the pixels of one */
    uint8_t *pixels, *labels;
};

/* `part` is "train" or "t10k". */
struct images read_images(const char *folder, const char *part);
void free_images(struct images *images);

#endif
