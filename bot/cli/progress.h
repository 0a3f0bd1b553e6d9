/* Everything on stderr: progress, warnings and errors. A terminal gets a bar for transfers, and
 * anything else gets a line for each event. */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/base/text.h"
#include "bisectbot/model/event.h"

struct bb_progress {
    bool quiet, verbose;
    bool terminal, color;
    struct bb_texts secrets;
    bool bar_shown;
    int64_t transfer_shown_ms; /* when a transfer under way was last shown, or 0 */
};

/* Whether the descriptor is a terminal that can move its cursor, and whether to colour it. */
bool bb_progress_is_terminal(int fd);
bool bb_progress_takes_color(int fd);

struct bb_sink bb_progress_sink(struct bb_progress *progress);
/* Takes the bar away, before something else is printed. */
void bb_progress_clear(struct bb_progress *progress);
void bb_progress_error(struct bb_progress *progress, const struct bb_error *err);
