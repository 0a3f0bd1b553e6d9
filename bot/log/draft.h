/* An error as a format has just read it, before it has an excerpt, clues or a signature. */
#pragma once

#include "bisectbot/model/failure.h"

enum bb_role {
    BB_ROLE_CAUSE,
    /* For a step's output in no known format: */
    BB_ROLE_LIKELY,    /* a failed test, or an error near the step's end */
    BB_ROLE_POSSIBLE,  /* a line near the end that only hints at an error */
    BB_ROLE_SILENT,    /* anything less */
    BB_ROLE_CANCELLED, /* the step hung, or another job failed */
    BB_ROLE_WRAPPER,   /* says only that something before it failed */
    BB_ROLE_MINOR,     /* follows from an earlier error, or the log calls it harmless */
};

struct bb_lines {
    int first, count;
};

struct bb_frames {
    struct bb_frame *items;
    size_t len, cap;
};

/* Its strings are borrowed from the window, and its lines are offsets in it. */
struct bb_draft {
    enum bb_failure_kind kind;
    enum bb_role role;
    const char *message;   /* one line */
    const char *detail;    /* the lines that go on with it, or NULL */
    const char *gist;      /* what identifies it, where that is not the message */
    const char *qualifier; /* what else belongs in the signature, or NULL */
    const char *note;
    const char *test;  /* the id of the test that it failed, or NULL */
    bool per_test;     /* the same message in another test is another failure */
    bool in_test_run;  /* a test runner reported it, and went on only to its other tests */
    bool declared;     /* its kind is the user's word */
    bool unidentified; /* its message only passes on another error */
    struct bb_guess guess;
    struct bb_frames frames; /* innermost first */
    int first, last;
    int focus;            /* the line that the excerpt must hold */
    struct bb_lines also; /* other lines for the excerpt, before or after those */
};

static inline bool bb_kind_stops_build(enum bb_failure_kind kind)
{
    return kind == BB_KIND_RESOLVE || kind == BB_KIND_COMPILE || kind == BB_KIND_LINK ||
           kind == BB_KIND_CONFIGURE;
}
