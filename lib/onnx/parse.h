/* Protobuf messages, with bounds on the stack and the memory that a hostile one can take. Every
 * part of a message is a block. */
#ifndef EG_ONNX_PARSE_H
#define EG_ONNX_PARSE_H

#include "base/source.h"
#include "onnx/blocks.h"

#include <onnx.pb-c.h>

/* `message` points to a pointer to the descriptor's struct. */
eg_status parse_file(struct location where, const ProtobufCMessageDescriptor *descriptor,
                     struct block_pool *pool, void *message);

/* Reads a message again, as another; see additions.proto. */
eg_status parse_again(const ProtobufCMessage *original,
                      const ProtobufCMessageDescriptor *descriptor, struct block_pool *pool,
                      void *message);

/* NULL is ignored. */
void message_free(void *message);

/* A string field that is left out is empty. */
static inline const char *text_of(const char *field)
{
    return field ? field : "";
}

#endif
