/* The `compress` and `decompress` commands, and their file format, which docs/language-models.md
 * describes. The checksums come last, so that a file is written in one sweep. */
#include "codec.h"
#include "commands.h"
#include "tokenizer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Each field's offset: from the start in the header, and back from the end in the trailer. */
enum { MAGIC = 0, FORMAT = 2, NUMERICS = 3, TYPES = 4, CONTEXT = 5, IDENTITY = 7, HEADER = 11 };
enum { FILE_CHECKSUM = 4, TRAILER = 12 };
enum { MAGIC_NUMBER = 0x4ce9, FORMAT_VERSION = 1, CHUNK = 1 << 16 };

static void write_number(struct output *output, uint64_t number, int size)
{
    for (int i = 0; i < size; i++)
        write_output(output, &(uint8_t){(uint8_t)(number >> 8 * i)}, 1);
}

static uint64_t number_at(const char *bytes, int size)
{
    uint64_t number = 0;
    while (size-- > 0)
        number = number << 8 | (uint8_t)bytes[size];
    return number;
}

/* A device whose bits are its own would write a file that nothing else can read. */
static void refuse_inexact_device(eg_device *device)
{
    const char *flaw = NULL;
    if (eg_device_type(device) != EG_FLOAT32)
        flaw = "does not compute in float32";
    else if (eg_device_blas(device) != EG_BLAS_EXACT)
        flaw = "uses the vendor's products, as EQUIGRAD_BLAS asks";
    else if (getenv("EQUIGRAD_ALLOW_INEXACT"))
        must(eg_device_probe(device, &flaw));
    if (flaw)
        fail("this needs the same bits as every other device, but %s %s", eg_device_name(device),
             flaw);
}

/* All that the two ends must share: the model, and the bytes of each token. */
static uint32_t shared_identity(const struct llama *llama, const struct tokenizer *tokenizer)
{
    refuse_inexact_device(llama->device);
    uint64_t hash = identity_of(llama);
    for (int32_t id = 0; id < llama->config.vocabulary; id++) {
        const struct text token = bytes_of_token(tokenizer->bpe, id);
        hash = XXH3_64bits_withSeed(token.bytes, token.size, hash);
    }
    return (uint32_t)hash;
}

/* Where to end a chunk so as not to cut a word in two: before its last space, if that is near. */
static size_t end_of_chunk(const char *bytes, size_t size)
{
    const char *space = size == CHUNK ? memrchr(bytes + size / 2, ' ', size / 2) : NULL;
    return space ? (size_t)(space - bytes) : size;
}

/* Returns the checksum of the input. */
static uint64_t encode_file(struct codec *codec, const struct tokenizer *tokenizer,
                            int64_t vocabulary, FILE *input, const char *path)
{
    struct stat status;
    const double total = fstat(fileno(input), &status) == 0 ? (double)status.st_size : 0;
    XXH3_state_t hash;
    (void)XXH3_64bits_reset(&hash);
    char *bytes = resize(NULL, CHUNK, 1);
    double done = 0;
    for (size_t held = 0; (held += read_input(input, path, bytes + held, CHUNK - held)) > 0;) {
        const size_t size = end_of_chunk(bytes, held);
        const struct tokens symbols =
            encode_exactly(tokenizer, (struct text){bytes, size}, vocabulary);
        for (size_t i = 0; i < symbols.count; i++) {
            set_progress("compressing", done + (double)(size * i) / (double)symbols.count, total);
            encode_symbol(codec, symbols.ids + i, symbols.count - i);
        }
        free(symbols.ids);
        (void)XXH3_64bits_update(&hash, bytes, size);
        done += (double)size;
        memmove(bytes, bytes + size, held -= size);
    }
    encode_symbol(codec, &(int32_t){END_OF_STREAM}, 1);
    free(bytes);
    return XXH3_64bits_digest(&hash);
}

void compress(void)
{
    int64_t context = 2048;
    const struct setting settings[] = {{"context",
                                        "the most tokens that the model sees, if it takes so many",
                                        &context, .least = 2, .most = UINT16_MAX},
                                       {0}};
    struct options options;
    char **operands = read_arguments(&options, settings);
    FILE *input = open_input(operands[1]);
    struct output output;
    protect_inputs(operands[2], operands[0], operands[1]);
    open_output(&output, operands[2]);
    struct tokenizer tokenizer = read_tokenizer(operands[0]);
    struct llama llama = open_llama(operands[0], options);
    context = smaller(context, llama.config.context);
    const uint32_t identity = shared_identity(&llama, &tokenizer);

    write_number(&output, MAGIC_NUMBER, 2);
    write_number(&output, FORMAT_VERSION, 1);
    write_number(&output, (uint64_t)eg_numerics_version(), 1);
    write_number(&output,
                 (uint64_t)(options.weights | options.activations << 3 | options.cache << 5), 1);
    write_number(&output, (uint64_t)context, 2);
    write_number(&output, identity, 4);
    struct coder coder = new_encoder(&output);
    struct codec *codec = new_codec(&llama, &coder, context);
    const uint64_t checksum =
        encode_file(codec, &tokenizer, llama.config.vocabulary, input, operands[1]);
    finish_encoding(&coder);
    write_number(&output, checksum, 8);
    write_number(&output, XXH3_64bits_digest(&output.hash), 4);
    finish_output(&output);

    (void)fclose(input);
    free_codec(codec);
    close_llama(&llama);
    free_tokenizer(&tokenizer);
}

/* Damage is found here, before the model has done any work. The caller frees the bytes. */
static char *read_archive(const char *path, size_t *size)
{
    FILE *file = open_input(path);
    char *bytes = resize(NULL, HEADER + 1, 1);
    *size = read_input(file, path, bytes, HEADER);
    if (*size < 2 || number_at(bytes + MAGIC, 2) != MAGIC_NUMBER)
        fail("%s was not written by `llama compress`", path);
    bytes = read_rest(file, path, bytes, size);
    if (*size <= HEADER + TRAILER || number_at(bytes + *size - FILE_CHECKSUM, 4) !=
                                         (uint32_t)XXH3_64bits(bytes, *size - FILE_CHECKSUM))
        fail("%s is damaged or truncated: it does not match its checksum", path);
    if (bytes[FORMAT] != FORMAT_VERSION || number_at(bytes + CONTEXT, 2) < 2)
        fail("%s has a format that this version cannot read", path);
    if ((uint8_t)bytes[NUMERICS] != eg_numerics_version())
        mismatch("%s needs numerics version %d, but this library has %d", path,
                 (uint8_t)bytes[NUMERICS], eg_numerics_version());
    return bytes;
}

static int64_t recorded_choice(const char *path, const char *name, const char *choices,
                               int64_t recorded, int64_t given)
{
    if (!choice_text(choices, recorded).chars[0])
        fail("%s has a value of --%s that this version lacks", path, name);
    if (given >= 0 && given != recorded)
        mismatch("%s was compressed with --%s %s, and not %s", path, name,
                 choice_text(choices, recorded).chars, choice_text(choices, given).chars);
    return recorded;
}

void decompress(void)
{
    struct options options;
    char **operands = read_given_arguments(&options, NULL);
    const char *path = operands[1];
    size_t size;
    char *bytes = read_archive(path, &size);
    const int64_t types = (uint8_t)bytes[TYPES];
    options.weights = recorded_choice(path, "weights", WEIGHT_CHOICES, types & 7, options.weights);
    options.activations = recorded_choice(path, "activations", ACTIVATION_CHOICES, types >> 3 & 3,
                                          options.activations);
    options.cache = recorded_choice(path, "cache", CACHE_CHOICES, types >> 5, options.cache);

    struct output output;
    protect_inputs(operands[2], operands[0], path);
    open_output(&output, operands[2]);
    struct tokenizer tokenizer = read_tokenizer(operands[0]);
    const int64_t activations = options.activations;
    options.activations = F32_ACTIVATIONS; /* so that weights that are not q8 are a mismatch */
    struct llama llama = open_llama(operands[0], options);
    llama.options.activations = activations;
    if (shared_identity(&llama, &tokenizer) != number_at(bytes + IDENTITY, 4))
        mismatch("%s was compressed with another model: the weights, config or vocabulary differ",
                 path);

    struct coder coder = new_decoder((struct text){bytes + HEADER, size - HEADER - TRAILER});
    struct codec *codec = new_codec(&llama, &coder, (int64_t)number_at(bytes + CONTEXT, 2));
    for (int32_t id; !has_overrun(&coder) && (id = decode_symbol(codec)) != END_OF_STREAM;) {
        const struct text piece = id < 0 ? (struct text){&(char){(char)escaped(id)}, 1}
                                         : bytes_of_token(tokenizer.bpe, id);
        write_output(&output, piece.bytes, piece.size);
        set_progress("decompressing", (double)coder.bits / 8, (double)coder.input.size + 8);
    }
    if (has_overrun(&coder) ||
        XXH3_64bits_digest(&output.hash) != number_at(bytes + size - TRAILER, 8))
        mismatch("what was decoded from %s does not match the original's checksum", path);
    finish_output(&output);

    free_codec(codec);
    close_llama(&llama);
    free_tokenizer(&tokenizer);
    free(bytes);
}
