/* The progress bar. */
#include "progress.h"

#include "harness/basics.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const double between_bars = 1e8, between_lines = 30e9;

struct progress progress_begin(size_t rows)
{
    /* Output that is piped to the same terminal would land in the middle of the bar. */
    const char *term = getenv("TERM");
    bool has_terminal =
        isatty(STDOUT_FILENO) && isatty(STDERR_FILENO) && !(term && strcmp(term, "dumb") == 0);
    return (struct progress){has_terminal, .rows = rows, .shown_at = now_in_ns()};
}

/* A line that wrapped could not be drawn over. */
static int usable_columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

void progress_show(struct progress *progress, const char *row, size_t number, size_t count)
{
    static const char full[] = "==============================";
    double now = now_in_ns(), wait = !progress->has_terminal ? between_lines
                                     : progress->is_drawn    ? between_bars
                                                             : 0;
    if (now - progress->shown_at < wait)
        return;
    progress->shown_at = now;

    double of_row = count ? (double)(number - 1) / (double)count : 0;
    double done = ((double)progress->rows_done + of_row) / (double)progress->rows;
    char state[120], line[160];
    (void)snprintf(state, sizeof state, "%d%%, %s, trial %zu", (int)(100 * done), row, number);
    if (!progress->has_terminal) {
        put(stderr, "progress: %s\n", state);
        return;
    }
    int width = (int)strlen(full);
    (void)snprintf(line, sizeof line, "[%-*.*s] %s", width, (int)(done * width), full, state);
    put(stderr, "\r%.*s\033[K", usable_columns(), line);
    progress->is_drawn = true;
}

void progress_hide(struct progress *progress)
{
    if (progress->is_drawn)
        put(stderr, "\r\033[K");
    progress->is_drawn = false;
    progress->shown_at = now_in_ns();
}
