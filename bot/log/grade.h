/* How much a line says about a failure, judged by its words alone, whichever tool printed it. */
#pragma once

#include "scan.h"

enum bb_grade {
    BB_GRADE_FILLER,  /* a blank, a rule, a table's row, a download, or advice on what to do next */
    BB_GRADE_FRAME,   /* part of a stack trace */
    BB_GRADE_COMMAND, /* a shell shows what it runs */
    BB_GRADE_WRAPPER, /* a tally, or word that something failed: the same for every failure */
    BB_GRADE_PASS,    /* a test passed */
    BB_GRADE_PLAIN,
    /* The rest may be a cause. */
    BB_GRADE_HINT,
    BB_GRADE_ERROR,
    BB_GRADE_EXCEPTION,
    BB_GRADE_FAILED_TEST,
};

enum bb_grade bb_grade_of(struct bb_scan *scan, int offset);
/* Makes the line the draft's message and focus. */
void bb_grade_take_message(struct bb_scan *scan, int offset, struct bb_draft *draft);
