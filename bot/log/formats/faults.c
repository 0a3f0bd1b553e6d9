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
    if (bb_scan_match(scan, 0, survivable, NULL) || !bb_diagnose_failure(scan, &draft) ||
        !draft.kind)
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

/* Its keywords stand beside the patterns, in fault.c and diagnose.c. */
const struct bb_format bb_fault_formats[] = {
    {"", "", .read = read_fault},
    {0},
};
