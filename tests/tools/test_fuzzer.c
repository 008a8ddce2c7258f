/* The fuzzer draws views of views, and feeds them to every op. */
#include "support.h"

#include "harness/fuzz.h"
#include "harness/index_views.h"
#include "harness/view_draws.h"

enum { GRAPHS = 3000, OFTEN = GRAPHS / 50 };

struct census {
    int pairs[VIEW_KINDS][VIEW_KINDS]; /* by the kinds of a view's argument and of the view */
    int long_chains, reversed_views, views_of_reversed, moved_batches, differentiated;
    int index_views[INDEX_VIEW_KINDS];
    bool reads_view[MAX_OPS];
};

static enum view_kind kind_of(const struct step *step)
{
    return step->kind == CALL ? view_kind_of(step->op) : VIEW_KINDS;
}

static int chain_length(const struct trial *trial, int step)
{
    int length = 0;
    for (; kind_of(&trial->steps[step]) != VIEW_KINDS; step = trial->steps[step].arguments[0])
        length++;
    return length;
}

static void count_view_of_view(struct census *census, const struct step *step,
                               const struct step *argument)
{
    const struct attributes *with = &step->attributes;
    census->pairs[kind_of(argument)][kind_of(step)]++;
    census->reversed_views += with->step < 0 && with->start + with->step > with->stop;
    census->views_of_reversed += argument->attributes.step < 0;
    for (int i = 1; i < with->axes.count; i++)
        census->moved_batches += with->axes.list[i] == EG_BATCH_AXIS;
}

static void count_trial(struct census *census, const struct trial *trial)
{
    bool follows_chain[MAX_STEPS] = {0};
    for (int i = 0; i < trial->count; i++) {
        const struct step *step = &trial->steps[i];
        const int length = chain_length(trial, i);
        if (length >= 2)
            count_view_of_view(census, step, &trial->steps[step->arguments[0]]);
        census->long_chains += length >= 4;
        follows_chain[i] = length >= 2;
        for (int which = 0; step->kind == CALL && which < step->arity; which++) {
            follows_chain[i] |= follows_chain[step->arguments[which]];
            census->reads_view[op_number(step->op)] |=
                chain_length(trial, step->arguments[which]) >= 2;
        }
        census->differentiated += step->kind == VJP && follows_chain[step->arguments[Y_ARGUMENT]];
        for (int kind = 0; kind < INDEX_VIEW_KINDS; kind++)
            census->index_views[kind] += (int)(step->attributes.index_views >> kind & 1);
    }
}

static void random_graphs_have_views_of_views(void)
{
    static struct runner oracle;
    struct census census = {0};
    bool selected[MAX_OPS];
    memset(selected, true, sizeof selected);
    CHECK_OK(runner_open(&oracle, "cpu"));
    for (size_t number = 1; number <= GRAPHS; number++) {
        struct trial trial = fuzz_trial(0, number, selected, &oracle);
        CHECK(trial.count <= 64);
        count_trial(&census, &trial);
        trial_free(&trial);
    }
    runner_close(&oracle);

    for (int inner = 0; inner < VIEW_KINDS; inner++)
        for (int outer = 0; outer < VIEW_KINDS; outer++)
            CHECK(census.pairs[inner][outer] >= OFTEN);
    CHECK(census.long_chains >= OFTEN && census.moved_batches >= OFTEN);
    CHECK(census.reversed_views >= OFTEN && census.views_of_reversed >= OFTEN);
    CHECK(census.differentiated >= OFTEN);
    for (int kind = 0; kind < INDEX_VIEW_KINDS; kind++)
        CHECK(census.index_views[kind] >= OFTEN);
    for (int i = 0; i < op_count(); i++)
        if (op_at(i)->callee.most > 0)
            CHECK_TEXT(census.reads_view[i] ? op_at(i)->name : "no view", op_at(i)->name);
}

static void index_views_give_the_same_indices(void)
{
    enum { COUNT = 2 * 3 * 2 * 4 };
    double data[COUNT];
    int32_t want[COUNT], got[COUNT];
    for (int i = 0; i < COUNT; i++) {
        want[i] = i / 8 * 4 + i % 4; /* the same along the middle axis */
        data[i] = want[i];
    }
    const struct tensor indices = {eg_batched(EG_SHAPE(3, 2, 4), 2), COUNT, data};
    for (int views = 0; views <= ALL_INDEX_VIEWS; views++) {
        eg_graph_clear(graph);
        const eg_expr x = input_indices(graph, &indices, views);
        CHECK_SHAPE(x, "{3,2,4} batch 2");
        CHECK_OK(eg_read_indices(x, got, COUNT));
        CHECK(memcmp(got, want, sizeof got) == 0);
        CHECK(!strstr(eg_graph_text(graph), "broadcast") == !(views & BROADCAST_INDICES));
    }
}

const struct test tests[] = {
    TEST(random_graphs_have_views_of_views), TEST(index_views_give_the_same_indices), {0}};
