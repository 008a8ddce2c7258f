/* Labelled images in MNIST's format: a type, a rank, big-endian sizes, and then bytes. */
#include "images.h"

#include <zlib.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNSIGNED_BYTES = 8, CHUNK = 1 << 20, LONGEST_SIDE = 4096, LONGEST_PATH = 4096 };

struct source {
    gzFile file;
    char path[LONGEST_PATH];
};

static void open_source(struct source *source, const char *folder, const char *part,
                        const char *kind)
{
    const int length =
        snprintf(source->path, sizeof source->path, "%s/%s-%s.gz", folder, part, kind);
    if (length >= LONGEST_PATH)
        fail("the folder's name is too long");
    if ((source->file = gzopen(source->path, "rb")))
        return;
    const int cause = errno;
    source->path[length - 3] = '\0';
    if (!(source->file = gzopen(source->path, "rb")))
        fail("cannot open %s.gz: %s\nDebian's package dataset-fashion-mnist has the data.",
             source->path, strerror(cause));
}

static size_t read_some(const struct source *source, void *bytes, size_t count)
{
    const size_t got = gzfread(bytes, 1, count, source->file);
    int status;
    const char *message = gzerror(source->file, &status);
    if (status != Z_OK)
        fail("cannot read %s", message);
    return got;
}

static void read_exactly(const struct source *source, void *bytes, size_t count)
{
    if (read_some(source, bytes, count) != count)
        fail("%s ends too soon", source->path);
}

static size_t read_word(const struct source *source)
{
    uint8_t bytes[4];
    read_exactly(source, bytes, sizeof bytes);
    return (size_t)bytes[0] << 24 | (size_t)bytes[1] << 16 | (size_t)bytes[2] << 8 | bytes[3];
}

/* Memory follows the data, so a wrong header cannot claim much. */
static uint8_t *read_array(struct source *source, size_t rank, size_t *count, size_t *size)
{
    if (read_word(source) != (UNSIGNED_BYTES << 8 | rank))
        fail("%s is not an IDX file of %s", source->path, rank == 1 ? "labels" : "images");
    if ((*count = read_word(source)) == 0)
        fail("%s holds no items", source->path);
    *size = 1;
    for (size_t axis = 1; axis < rank; axis++) {
        const size_t side = read_word(source);
        if (side == 0 || side > LONGEST_SIDE)
            fail("%s has images with a side of %zu", source->path, side);
        *size *= side;
    }
    uint8_t *bytes = NULL;
    for (size_t done = 0, total = *count * *size, next; done < total; done = next) {
        next = 2 * done + CHUNK < total ? 2 * done + CHUNK : total;
        bytes = resize(bytes, next, 1);
        read_exactly(source, bytes + done, next - done);
    }
    if (read_some(source, &(char){0}, 1) > 0)
        fail("%s is longer than its header says", source->path);
    (void)gzclose(source->file);
    return bytes;
}

struct images read_images(const char *folder, const char *part)
{
    struct images images;
    struct source source;
    size_t labels, one;
    open_source(&source, folder, part, "images-idx3-ubyte");
    images.pixels = read_array(&source, 3, &images.count, &images.size);
    open_source(&source, folder, part, "labels-idx1-ubyte");
    images.labels = read_array(&source, 1, &labels, &one);
    if (labels != images.count)
        fail("%s has %zu labels, for %zu images", source.path, labels, images.count);
    for (size_t i = 0; i < labels; i++)
        if (images.labels[i] >= CLASSES)
            fail("%s: label %zu is %d, but must be below %d", source.path, i, images.labels[i],
                 CLASSES);
    return images;
}

void free_images(struct images *images)
{
    free(images->pixels);
    free(images->labels);
}
