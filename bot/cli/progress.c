#include "progress.h"

#include "bisectbot/base/units.h"
#include "bisectbot/os/file.h"
#include "bisectbot/os/loop.h"
#include "bisectbot/report/escape.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"
#define ERASE_LINE "\r\033[K"

enum {
    BAR_CELLS = 20,
    BAR_EVERY_MS = 100,
    LINE_EVERY_MS = 30000,
};

bool bb_progress_is_terminal(int fd)
{
    return isatty(fd) && !bb_text_equal(getenv("TERM"), "dumb");
}

bool bb_progress_takes_color(int fd)
{
    const char *no_color = getenv("NO_COLOR");
    return bb_progress_is_terminal(fd) && !(no_color && *no_color);
}

/* A closed stderr must not stop a job, so the result is not looked at. */
static void put(const char *text)
{
    bb_fd_write(STDERR_FILENO, text, strlen(text));
}

void bb_progress_clear(struct bb_progress *progress)
{
    if (progress->bar_shown)
        put(ERASE_LINE);
    progress->bar_shown = false;
}

static const char *safe_text(struct bb_arena *arena, const struct bb_progress *progress,
                             const char *text)
{
    return bb_escape_terminal(arena, bb_redact(arena, text, &progress->secrets));
}

/* Later lines are indented, so that outside text cannot pass for a message of its own. */
static void put_line(struct bb_progress *progress, const char *color, const char *label,
                     const char *text)
{
    struct bb_arena arena = {0};
    struct bb_texts lines = bb_text_split(&arena, safe_text(&arena, progress, text), '\n');
    bool colored = progress->color && color;
    bb_progress_clear(progress);
    put(bb_text_format(&arena, "%s%s%s%s\n", colored ? color : "", label, colored ? PLAIN : "",
                       bb_texts_join(&arena, &lines, "\n    ")));
    bb_arena_release(&arena);
}

static const char *amount_text(struct bb_arena *arena, const struct bb_event *event)
{
    const char *done = bb_size_text(arena, event->done_bytes);
    if (event->finished || event->total_bytes <= 0)
        return done;
    return bb_text_format(arena, "%s of %s", done, bb_size_text(arena, event->total_bytes));
}

static void put_bar(struct bb_arena *arena, struct bb_progress *progress,
                    const struct bb_event *event)
{
    char cells[BAR_CELLS + 1] = "";
    double share =
        event->total_bytes > 0 ? (double)event->done_bytes / (double)event->total_bytes : 0;
    for (int i = 0; i < BAR_CELLS; i++)
        cells[i] = i + 1 <= share * BAR_CELLS ? '=' : ' ';
    const char *name = bb_text_replace(arena, safe_text(arena, progress, event->text), "\n", " ");
    const char *line = bb_text_format(arena, "[%s] %s  %s", cells, amount_text(arena, event), name);
    /* A line that wraps could not be erased. */
    struct winsize size = {0};
    size_t width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    put(bb_text_format(arena, ERASE_LINE "%s",
                       bb_text_utf8(arena, line, BB_MIN(strlen(line), width - 1))));
    progress->bar_shown = true;
}

static void show_transfer(struct bb_progress *progress, const struct bb_event *event)
{
    int64_t now = bb_clock_ms();
    if (!progress->transfer_shown_ms)
        progress->transfer_shown_ms = now;
    int64_t interval_ms = progress->terminal ? BAR_EVERY_MS : LINE_EVERY_MS;
    if (!event->finished && now - progress->transfer_shown_ms < interval_ms)
        return;
    progress->transfer_shown_ms = event->finished ? 0 : now;
    struct bb_arena arena = {0};
    if (progress->terminal && !event->finished)
        put_bar(&arena, progress, event);
    else
        put_line(progress, NULL, event->finished ? "fetched " : "fetching ",
                 bb_text_format(&arena, "%s (%s)", event->text, amount_text(&arena, event)));
    bb_arena_release(&arena);
}

static void show(void *context, const struct bb_event *event)
{
    struct bb_progress *progress = context;
    if (event->kind == BB_EVENT_WARNING)
        put_line(progress, YELLOW, "warning: ", event->text);
    else if (progress->quiet)
        return;
    else if (event->kind == BB_EVENT_TRANSFER)
        show_transfer(progress, event);
    else if (event->kind == BB_EVENT_INFO || progress->verbose)
        put_line(progress, NULL, event->kind == BB_EVENT_INFO ? "" : "  ", event->text);
}

struct bb_sink bb_progress_sink(struct bb_progress *progress)
{
    return (struct bb_sink){.emit = show, .context = progress};
}

void bb_progress_error(struct bb_progress *progress, const struct bb_error *err)
{
    put_line(progress, RED, "error: ", err->message);
    for (size_t i = 0; i < err->cause_count; i++)
        put_line(progress, NULL, "  cause: ", err->causes[i]);
    if (err->hint[0])
        put_line(progress, CYAN, "  hint: ", err->hint);
}
