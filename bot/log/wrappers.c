/* What is left when no other format takes a line: faults of the machine and the loader, tools that
 * pass on a child's failure, and stray errors. */
#include "diagnose.h"
#include "fallback.h"

#include <stdio.h>

enum {
    LEAD_LINES = 3
};

static int read_fault(struct bb_scan *scan)
{
    static const char survivable[] =
        "(?i)\\bwarn(?:ing)?\\b|\\bretry(?:ing)?\\b|^W: |^W\\d{4} |PASSED"
        "|\\bignor|^(?:\\d+ +)?\\||^(?:INFO|DEBUG)\\b|UserWarning";
    struct bb_draft draft = {.message = scan->match.subject};
    if (bb_scan_match(scan, 0, survivable, NULL) || !bb_diagnose(scan, &draft) || !draft.kind)
        return BB_NOT_MINE;
    if (bb_scan_match(scan, 1, "(?i)\\bretry(?:ing)?\\b|^\\+ true$", NULL))
        draft.role = BB_ROLE_MINOR;
    while (draft.first > -LEAD_LINES && bb_scan_line(scan, 0)->annotated &&
           !bb_scan_is_boundary(scan, draft.first - 1))
        draft.first--;
    draft.last = bb_scan_indented(scan, 0, LEAD_LINES);
    bb_scan_record(scan, &draft);
    return 0;
}

static int read_wrapper(struct bb_scan *scan)
{
    bb_fallback_record(scan, &(struct bb_draft){.message = scan->match.subject});
    return 0;
}

static int read_stray(struct bb_scan *scan)
{
    if (!bb_fallback_is_error(scan, 0))
        return BB_NOT_MINE;
    (void)snprintf(scan->stray.text, sizeof(scan->stray.text), "%s", scan->match.subject);
    scan->stray.line = bb_window_line_number(scan->window);
    scan->stray.phase = scan->ledger.now.phase;
    return 0;
}

/* The diagnoses say which of these lines are faults. */
const struct bb_format bb_machine_formats[] = {
    {"No space left|quota exceeded|enough space|out of disk|ENOSPC|Killed|SIGKILL"
     "|allocate memory|memory exhausted|oom-kill|oom_kill|Out of memory|signal 9|out of heap"
     "|emporary failure|resolve host|service not known|is unreachable|No route to|timed out"
     "|handshake timeout|RPC failed|early EOF|end hung up|Max retries|Failed to connect"
     "|dns error|toomanyrequests|HTTP error|HTTP Error|HTTP status|returned error:|ERROR 5"
     "|Server Error|sending request|curl: (|shutdown signal|lost communication|stopped hearing"
     "|ChannelClosed|Agent was removed|agent lost|uncorrectable|fallen off|Input/output error"
     "|Stale file|library version mis|DUE TO |Docker daemon|system failure|undefined symbol"
     "|ymbol not found|' not found|open shared object|Library not loaded|HTTP 000"
     "|Failed to fetch|not connect to|does not exist|died with",
     "", read_fault, 0},
    {0},
};

const struct bb_format bb_wrapper_formats[] = {
    {": *** |build stopped|did NOT complete|failed with exit|Failed building wheel|[end of output"
     "|failed to solve|non-zero code|FAILED (|Errors while running|ld returned|could not compile",
     "^(?:g?make\\S*: \\*\\*\\* \\[.*(?<!ignored\\))$|ninja: build stopped|FAILED: Build did NOT"
     "|error: command .* failed with exit|ERROR: Failed building wheel|\\[end of output\\]"
     "|ERROR: failed to solve|The command .* returned a non-zero code|FAILED \\((?:failures|errors)"
     "|Errors while running CTest|collect2: |error: could not compile)",
     read_wrapper, 0},
    {"rror:|ERROR|atal:|FATAL|xception: |: command not found", "", read_stray, 0},
    {0},
};
