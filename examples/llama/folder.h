/* Saving a model as a folder that the commands can read. */
#ifndef LLAMA_FOLDER_H
#define LLAMA_FOLDER_H

#include "files.h"
#include "model.h"

#define ADAPTERS_FILE "adapters.safetensors"
#define CHECKPOINT_FILE "checkpoint.safetensors"

struct destination {
    const char *folder;
    const char *source;  /* the folder that the model came from */
    const char *command; /* which may replace only its own earlier work */
};

/* Makes the folder, or fails if it holds anything that must not be replaced. */
void claim_folder(const struct destination *destination);

void save_folder(const struct destination *destination, const struct llama *llama);

#endif
