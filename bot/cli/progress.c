#include "progress.h"

#include "bisectbot/base/units.h"
#include "bisectbot/os/file.h"
#include "bisectbot/os/loop.h"
#include "bisectbot/report/escape.h"
#include "bisectbot/report/status.h"
#include "bisectbot/report/wrap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define CYAN "\033[36m"
#define PLAIN "\033[0m"
#define ERASE_LINE "\r\033[K"
#define LINE_UP "\033[A"

enum {
    BAR_CELLS = 20,
    BAR_EVERY_MS = 100,
    LINE_EVERY_MS = 30000,
    TRANSFER_FIRST_MS = 2000, /* the bar stays with a transfer that has moved this recently */
    STEP_BAR_AFTER_S = 1,
    STEP_LINE_EVERY_S = 60,
    STEP_OUTPUT_BYTES = 200,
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
    for (; progress->bar_lines > 0; progress->bar_lines--)
        put(progress->bar_lines > 1 ? ERASE_LINE LINE_UP : ERASE_LINE);
}

static const char *safe_text(struct bb_arena *arena, const struct bb_progress *progress,
                             const char *text)
{
    return bb_escape_terminal(arena, bb_redact(arena, text, &progress->secrets));
}

/* Later lines are indented, so that outside text cannot pass for a message of its own. Only a
 * terminal gets wrapped lines, since a log is searched line by line. */
static void put_line(struct bb_progress *progress, const char *color, const char *label,
                     const char *text)
{
    struct bb_arena arena = {0};
    text = safe_text(&arena, progress, text);
    struct bb_texts lines = bb_text_split(&arena, text, '\n');
    if (progress->color && color)
        label = bb_text_format(&arena, "%s%s" PLAIN, color, label);
    bb_progress_clear(progress);
    put(progress->terminal
            ? bb_wrap(&arena, label, 4, text)
            : bb_text_format(&arena, "%s%s\n", label, bb_texts_join(&arena, &lines, "\n    ")));
    bb_arena_release(&arena);
}

static const char *amount_text(struct bb_arena *arena, const struct bb_event *event)
{
    const char *done = bb_size_text(arena, event->done_bytes);
    if (event->finished || event->total_bytes <= 0)
        return done;
    return bb_text_format(arena, "%s of %s", done, bb_size_text(arena, event->total_bytes));
}

static const char *cut_to(struct bb_arena *arena, const char *text, size_t bytes)
{
    size_t len = BB_MIN(strlen(text), bytes);
    while (len && ((unsigned char)text[len] & 0xc0) == 0x80)
        len--;
    return bb_text_slice(arena, text, len);
}

/* A line that wrapped could not be erased. No character takes more columns than bytes. */
static void put_bar(struct bb_arena *arena, struct bb_progress *progress, struct bb_texts lines)
{
    struct winsize size = {0};
    size_t width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    struct bb_texts cut = {0};
    for (size_t i = 0; i < lines.len; i++) {
        const char *line =
            bb_text_replace(arena, safe_text(arena, progress, lines.items[i]), "\n", " ");
        BB_PUSH(arena, &cut, cut_to(arena, bb_text_replace(arena, line, "\t", " "), width - 1));
    }
    bb_progress_clear(progress);
    put(bb_texts_join(arena, &cut, "\n"));
    progress->bar_lines = (int)cut.len;
}

static void put_transfer_bar(struct bb_arena *arena, struct bb_progress *progress,
                             const struct bb_event *event)
{
    char cells[BAR_CELLS + 1] = "";
    double share =
        event->total_bytes > 0 ? (double)event->done_bytes / (double)event->total_bytes : 0;
    for (int i = 0; i < BAR_CELLS; i++)
        cells[i] = i + 1 <= share * BAR_CELLS ? '=' : ' ';
    put_bar(arena, progress,
            BB_TEXTS(bb_text_format(arena, "[%s] %s  %s", cells, amount_text(arena, event),
                                    event->text)));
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
        put_transfer_bar(&arena, progress, event);
    else
        put_line(progress, NULL, event->finished ? "fetched " : "fetching ",
                 bb_text_format(&arena, "%s (%s)", event->text, amount_text(&arena, event)));
    bb_arena_release(&arena);
}

static void put_step_bar(struct bb_arena *arena, struct bb_progress *progress,
                         const struct bb_activities *running)
{
    if (progress->transfer_shown_ms &&
        bb_clock_ms() - progress->transfer_shown_ms < TRANSFER_FIRST_MS)
        return;
    struct bb_texts lines = {0};
    if (running->len && running->items->seconds >= STEP_BAR_AFTER_S) {
        const char *output = bb_activity_line(arena, running->items, &progress->secrets);
        BB_PUSH(arena, &lines, bb_activity_text(arena, running->items));
        if (output[0])
            BB_PUSH(arena, &lines, bb_text_format(arena, "  | %s", output));
        if (running->len > 1)
            BB_PUSH(arena, &lines,
                    bb_text_format(arena, "and %zu more, which `bisectbot status` lists",
                                   running->len - 1));
    }
    put_bar(arena, progress, lines);
}

static void put_step_lines(struct bb_arena *arena, struct bb_progress *progress,
                           const struct bb_activities *running)
{
    int64_t now = bb_clock_ms();
    if (progress->running_shown_ms &&
        now - progress->running_shown_ms < (int64_t)STEP_LINE_EVERY_S * 1000)
        return;
    BB_EACH (const struct bb_activity, activity, running) {
        if (activity->seconds < STEP_LINE_EVERY_S)
            break;
        const char *output = bb_activity_line(arena, activity, &progress->secrets);
        put_line(progress, NULL, "still running ",
                 bb_text_format(arena, "%s%s%s", bb_activity_text(arena, activity),
                                output[0] ? " | " : "", cut_to(arena, output, STEP_OUTPUT_BYTES)));
        progress->running_shown_ms = now;
    }
}

static void show_running(struct bb_progress *progress, const struct bb_activities *running)
{
    struct bb_arena arena = {0};
    if (progress->terminal)
        put_step_bar(&arena, progress, running);
    else
        put_step_lines(&arena, progress, running);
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
    else if (event->kind == BB_EVENT_RUNNING)
        show_running(progress, event->running);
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
