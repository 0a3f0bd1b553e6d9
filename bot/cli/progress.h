/* Everything on stderr: progress, warnings and errors. A terminal gets a bar for a transfer or a
 * running step. Anything else gets a line for each event, and one now and then while a step runs.
 */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/base/text.h"
#include "bisectbot/model/event.h"

struct bb_progress {
    bool quiet, verbose;
    bool terminal, color;
    struct bb_texts secrets;
    int bar_lines;             /* how many are on the terminal now */
    int64_t running_shown_ms;  /* when the running steps last got their lines, or 0 */
    int64_t transfer_shown_ms; /* when a transfer under way was last shown, or 0 */
};

/* Whether the descriptor is a terminal that can move its cursor, and whether to colour it. */
bool bb_progress_is_terminal(int fd);
bool bb_progress_takes_color(int fd);

struct bb_sink bb_progress_sink(struct bb_progress *progress);
/* Takes the bar away, before something else is printed. */
void bb_progress_clear(struct bb_progress *progress);
void bb_progress_error(struct bb_progress *progress, const struct bb_error *err);
