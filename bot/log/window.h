/* A window that slides over the log. It visits each line once, and lets the visitor look at the
 * lines around it, so that a format is read by plain code and not by a state machine. */
#pragma once

#include "clean.h"

enum {
    BB_LINES_BEHIND = 10000,
    BB_LINES_AHEAD = 20000,
};

struct bb_window;

/* Gets a raw line, without its newline. Returns how many of the following lines it has dealt with.
 */
typedef int bb_window_visit(void *context, const char *raw, size_t len);

struct bb_window *bb_window_new(struct bb_patterns *patterns, bb_window_visit *visit,
                                void *context);
void bb_window_feed(struct bb_window *window, const char *data, size_t len);
/* Visits the remaining lines. Until the next feed, the current line is then the one past the end.
 */
void bb_window_flush(struct bb_window *window);
/* Forgets the text. `first_line` is the number of the next line fed. */
void bb_window_restart(struct bb_window *window, size_t first_line);
void bb_window_free(struct bb_window *window);

/* The current line's number, from 1. */
size_t bb_window_line_number(const struct bb_window *window);
/* The cleaned line at an offset from the current one, or NULL if that is outside the window. */
const struct bb_line *bb_window_line(struct bb_window *window, int offset);
/* Memory that lasts, as the lines do, until the window moves on. */
struct bb_arena *bb_window_arena(struct bb_window *window);
