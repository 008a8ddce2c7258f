/* The commands that save a model: `finetune` and `quantize`. */
#include "commands.h"
#include "folder.h"
#include "tokenizer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ADAPTED_CHOICES "qv|attention|all"

static const unsigned adapted_sets[] = {1 << QUERY | 1 << VALUE, (1 << GATE) - 1,
                                        (1 << PROJECTIONS) - 1};

struct tuning {
    int64_t steps, length, batch, rank, adapted, seed, every;
    double rate;
    bool is_full, recomputes;
    const char *resume;
    struct destination save;

    struct llama llama;
    struct tokens text;
    eg_trainer *trainer;
};

/* Has checkpoints record a fact, and refuses to resume from one with another value. */
static void require(const struct tuning *tuning, const eg_file *checkpoint, const char *key,
                    const char *value)
{
    must(eg_trainer_set_note(tuning->trainer, key, value));
    char name[64];
    (void)snprintf(name, sizeof name, "equigrad.note.%s", key);
    const char *recorded = checkpoint ? eg_file_find_note(checkpoint, name) : value;
    if (!recorded || strcmp(recorded, value) != 0)
        mismatch("%s is from a run with other %s: it had %s, and this has %s", tuning->resume, key,
                 recorded ? recorded : "none", value);
}

static void note_and_resume(const struct tuning *t, uint64_t identity)
{
    const struct path path = path_in(t->resume ? t->resume : "", CHECKPOINT_FILE);
    eg_file *checkpoint = NULL;
    if (t->resume)
        must(eg_file_open(path.chars, &checkpoint));
    char value[768];
    (void)snprintf(value, sizeof value,
                   "%s--length %" PRId64 " --batch %" PRId64 " --rank %" PRId64
                   " --adapt %s --seed %" PRId64 " --rate %.15g --activations %s",
                   t->is_full ? "--full " : "", t->length, t->batch, t->rank,
                   choice_text(ADAPTED_CHOICES, t->adapted).chars, t->seed, t->rate,
                   choice_text(ACTIVATION_CHOICES, t->llama.options.activations).chars);
    require(t, checkpoint, "options", value);
    (void)snprintf(value, sizeof value, "%016" PRIx64, identity);
    require(t, checkpoint, "weights", value);
    (void)snprintf(value, sizeof value, "%016" PRIx64,
                   XXH3_64bits(t->text.ids, t->text.count * sizeof *t->text.ids));
    require(t, checkpoint, "text", value);
    eg_file_close(checkpoint);

    if (!t->resume)
        return;
    must(eg_trainer_load(t->trainer, NULL, path.chars));
    if (eg_trainer_steps(t->trainer) > (uint64_t)t->steps)
        fail("%s is at step %" PRIu64 " already, and --steps counts from the first run's start",
             t->resume, eg_trainer_steps(t->trainer));
    printf("resumed after %" PRIu64 " steps\n", eg_trainer_steps(t->trainer));
}

static void prepare_trainer(struct tuning *t)
{
    struct llama *llama = &t->llama;
    if (llama->config.has_dropout)
        fail("config.json has attention_dropout, which is not implemented for training");
    if (t->is_full && llama->adapters)
        fail("--full cannot train a model that has adapters");
    if (llama->adapters && (t->rank > 0 || t->adapted >= 0))
        fail("the model's own adapters are trained further, so --rank and --adapt do not apply");
    t->rank = t->rank > 0 ? t->rank : 8;
    t->adapted = t->adapted >= 0 ? t->adapted : 0;
    t->rate = t->rate > 0 ? t->rate : t->is_full ? 2e-5 : 1e-3;

    const bool has_checkpoints = t->resume || t->save.folder;
    const uint64_t identity = has_checkpoints ? identity_of(llama) : 0;
    if (!t->is_full && !llama->adapters)
        add_adapters(llama, t->rank, adapted_sets[t->adapted], (uint64_t)t->seed);
    eg_model_freeze(llama->weights, !t->is_full);
    llama->recomputes = t->recomputes;

    eg_model *trained = t->is_full ? llama->weights : llama->adapters;
    printf("device: %s\ntraining %zu weights on %zu tokens\n", eg_device_name(llama->device),
           eg_model_element_count(trained), t->text.count);
    must(eg_trainer_new(trained, EG_ADAMW, &t->trainer));
    must(eg_trainer_set(t->trainer, EG_RATE, t->rate));
    must(eg_trainer_set(t->trainer, EG_CLIP_NORM, 1));
    must(eg_trainer_set(t->trainer, EG_SPARSE_UPDATES, 0));
    must(eg_trainer_set_piecewise(t->trainer, true));
    if (has_checkpoints)
        note_and_resume(t, identity);
}

/* The mean loss on a batch of passages. Where each starts depends only on the seed and the step,
 * so a resumed run sees what an unbroken one would. */
static eg_expr loss_at(const struct tuning *t, uint64_t step)
{
    const size_t batch = (size_t)t->batch, length = (size_t)t->length;
    int32_t *inputs = resize(NULL, 2 * batch * length, sizeof *inputs);
    int32_t *labels = inputs + batch * length;
    eg_kv_span *spans = resize(NULL, batch, sizeof *spans);
    for (size_t i = 0; i < batch; i++) {
        const uint64_t key[] = {(uint64_t)t->seed, step, i};
        const int32_t *passage =
            t->text.ids + XXH3_64bits(key, sizeof key) % (t->text.count - length);
        memcpy(inputs + i * length, passage, length * sizeof *inputs);
        memcpy(labels + i * length, passage + 1, length * sizeof *labels);
        spans[i] = (eg_kv_span){.count = t->length};
    }
    eg_expr logits = logits_of(&t->llama, states_of(&t->llama, inputs, spans, batch, 0));
    eg_expr next = eg_input_indices(t->llama.graph, EG_SHAPE(batch * length), labels);
    free(spans);
    free(inputs);
    return eg_mean(eg_cross_entropy(logits, next), EG_ALL_AXES);
}

static void take_step(const struct tuning *t, uint64_t step)
{
    const double start = seconds_now();
    eg_expr loss = loss_at(t, step);
    float value;
    must(eg_backward(loss));
    must(eg_read(loss, &value, 1));
    eg_graph_clear(t->llama.graph);
    must(eg_trainer_update(t->trainer));
    must(eg_device_wait(t->llama.device));
    printf("step %" PRIu64 ": loss %.4f, %.3f s\n", step + 1, value, seconds_now() - start);
}

static void save(const struct tuning *t)
{
    if (!t->save.folder)
        return;
    set_progress("saving", 0, 0);
    save_folder(&t->save, &t->llama);
    must(eg_trainer_save(t->trainer, NULL, path_in(t->save.folder, CHECKPOINT_FILE).chars));
}

void finetune(void)
{
    struct tuning t = {.steps = 100, .length = 256, .batch = 1, .adapted = -1, .seed = 1};
    const struct setting settings[] = {
        {"steps", "in all, those before --resume included", &t.steps, .most = 1e15},
        {"save", "the tuned model, and a checkpoint", .path = &t.save.folder, .value = "OUT"},
        {"every", "save after every so many steps too", &t.every, .least = 1, .most = 1e15},
        {"resume", "go on from what --save wrote", .path = &t.resume, .value = "OUT"},
        {"full", "train all the weights, and no adapters", .flag = &t.is_full},
        {"rank", "of the adapters (default 8)", &t.rank, .least = 1, .most = 4096},
        {"adapt", "which projections get adapters (default qv: queries and values)", &t.adapted,
         .choices = ADAPTED_CHOICES},
        {"length", "tokens in a passage, if the text and the model have so many", &t.length,
         .least = 1, .most = MAX_LENGTH},
        {"batch", "passages in a step", &t.batch, .least = 1, .most = 1 << 16},
        {"rate", "AdamW's learning rate (default 0.001, or 2e-05 with --full)", .real = &t.rate,
         .least = 1e-12, .most = 10},
        {"seed", "of the adapters and the passages", &t.seed, .most = 0x1p63},
        {"recompute", "save memory by computing each layer twice", .flag = &t.recomputes},
        {0}};
    struct options options;
    char **operands = read_arguments(&options, settings);
    if (t.is_full && (t.rank > 0 || t.adapted >= 0 || options.activations == INT8_ACTIVATIONS))
        fail("--full trains float32 weights, so --rank, --adapt and --activations do not apply");
    if (options.cache != 0 || options.step != DEFAULT_STEP)
        fail("training has no cache, so --cache and --step do not apply; there is --steps");
    if (t.every > 0 && !t.save.folder)
        fail("--every needs --save");
    t.save.source = operands[0];
    t.save.command = "finetune";
    if (t.save.folder)
        claim_folder(&t.save);

    struct tokenizer tokenizer = read_tokenizer(operands[0]);
    t.text = encode_document(&tokenizer, operands[1]);
    free_tokenizer(&tokenizer);
    if (t.text.count < 2)
        fail("%s has fewer than 2 tokens", operands[1]);
    t.llama = open_llama(operands[0], options);
    check_tokens(&t.llama, t.text.ids, t.text.count);
    t.length = smaller(t.length, smaller((int64_t)t.text.count - 1, t.llama.config.context));
    prepare_trainer(&t);
    if (!t.save.folder)
        (void)fputs("warning: without --save, the tuned weights are not kept\n", stderr);

    for (uint64_t step; (step = eg_trainer_steps(t.trainer)) < (uint64_t)t.steps;) {
        set_progress("training", (double)step, (double)t.steps);
        take_step(&t, step++);
        if (t.every > 0 && step % (uint64_t)t.every == 0 && step < (uint64_t)t.steps)
            save(&t);
    }
    save(&t);
    set_progress(NULL, 0, 0);
    print_hash(eg_trainer_model(t.trainer));
    eg_trainer_free(t.trainer);
    close_llama(&t.llama);
    free(t.text.ids);
}

void quantize(void)
{
    struct options options;
    char **operands = read_arguments(&options, NULL);
    const struct destination destination = {operands[1], operands[0], "quantize"};
    claim_folder(&destination);
    struct llama llama = open_llama(operands[0], options);
    set_progress("saving", 0, 0);
    save_folder(&destination, &llama);
    close_llama(&llama);
}
