/* Python's exceptions, whether Python or pytest printed them. */
#pragma once

#include "scan.h"

#define BB_TRACEBACK_START "Traceback \\(most recent call last\\):$"
#define BB_CHAIN_LINK "^(?:The above exception was the (direct) cause|During handling of the above)"
/* Group 1 is the type and group 2 the text. */
#define BB_EXCEPTION_LINE                                                                          \
    "^((?:[\\w<>]+\\.)*(?:_?[A-Z]\\w*|\\w*error|timeout))(?: \\[\\w+\\])?(?::(?: +(.*))?)?$"

/* One exception of a chain. */
struct bb_raised {
    const char *message, *detail;
    struct bb_frames frames; /* outermost first, as they are printed */
    int at;                  /* its message's line */
    bool direct;             /* raised `from` the one before it */
};

struct bb_chain {
    struct bb_raised *items;
    size_t len, cap;
};

/* Reads the traceback whose heading or first frame is at `from`, and those chained to it, up to
 * line `limit`. Fills the draft's message, frames, focus and last line. Returns the last line that
 * is surely part of it, or BB_NOT_MINE. */
int bb_traceback_read(struct bb_scan *scan, int from, int limit, struct bb_draft *draft);
/* Fills the draft from the chain's root cause. The chain is not empty. */
void bb_chain_describe(struct bb_scan *scan, const struct bb_chain *chain, struct bb_draft *draft);
/* Whether the exception only passes on the failure of a child process. */
bool bb_exception_is_wrapper(struct bb_scan *scan, const char *message);
/* Decides whether the message alone tells this exception from others. */
void bb_exception_scope(struct bb_scan *scan, struct bb_draft *draft);

/* Whether the frame is a test runner's, the import system's or a signal handler's. */
bool bb_frame_is_harness(struct bb_scan *scan, const struct bb_frame *frame);
