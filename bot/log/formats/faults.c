/* Faults of the machine and the loader, on lines that no other format takes. */
#include "../diagnose.h"
#include "../record.h"
#include "formats.h"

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
    bb_record(scan, &draft);
    return 0;
}

/* The diagnoses say which of these lines are faults. */
const struct bb_format bb_fault_formats[] = {
    {"No space left|quota exceeded|enough space|out of disk|ENOSPC|Killed|SIGKILL"
     "|allocate memory|memory exhausted|oom-kill|oom_kill|Out of memory|signal 9|out of heap"
     "|emporary failure|resolve host|service not known|is unreachable|No route to|timed out"
     "|handshake timeout|RPC failed|early EOF|end hung up|Max retries|Failed to connect"
     "|dns error|toomanyrequests|HTTP error|HTTP Error|HTTP status|returned error:|GET "
     "returned|ERROR 5"
     "|Server Error|sending request|curl: (|shutdown signal|lost communication|stopped hearing"
     "|ChannelClosed|Agent was removed|agent lost|uncorrectable|fallen off|Input/output error"
     "|Stale file|library version mis|DUE TO |Docker daemon|system failure|undefined symbol"
     "|ymbol not found|' not found|open shared object|Library not loaded|HTTP 000"
     "|Failed to fetch|not connect to|does not exist|died with",
     "", .read = read_fault},
    {0},
};
