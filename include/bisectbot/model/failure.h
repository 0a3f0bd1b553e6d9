/* One distinct thing that went wrong, as read from a log. Its strings are valid UTF-8. */
#pragma once

#include "bisectbot/base/text.h"

enum bb_failure_kind {
    BB_KIND_UNKNOWN,
    BB_KIND_TEST,
    BB_KIND_EXCEPTION,
    BB_KIND_COMPILE,
    BB_KIND_LINK,
    BB_KIND_CONFIGURE,
    BB_KIND_SYMBOL,
    BB_KIND_ABI,
    BB_KIND_MISMATCH,
    BB_KIND_RESOLVE,
    BB_KIND_CRASH,
    BB_KIND_TIMEOUT,
    BB_KIND_INFRA,
};

/* How a failure was picked from output in no known format. Zeroed, a format read it. */
struct bb_guess {
    bool made;
    bool by_difference;     /* with the help of a baseline */
    bool has_error_words;   /* or else it is only what the step printed last */
    struct bb_texts others; /* the gists of lines that another baseline might have left */
};

struct bb_failure {
    enum bb_failure_kind kind;
    const char *summary;   /* one line */
    const char *excerpt;   /* at most 40 lines */
    const char *signature; /* equal for the same failure in another run */
    struct bb_texts tests; /* ids, in their runner's own spelling */
    struct bb_texts clues; /* identifiers and phrases from the error, most telling first */
    const char *note;      /* what this sort of error usually means, or NULL */
    size_t first_line, last_line;
    const char *gist;   /* the error without what varies by run; "" if the log gives none */
    size_t runs_before; /* how many test runs had ended before it, in its log */
    size_t sole_among;  /* how many tests its run executed, if no other of them failed; else 0 */
    bool in_baseline;   /* the last passing log holds it too */
    bool unidentified;  /* only a tally, a wrapper's complaint or an exit code is known */
    /* The file, function and source text that raised it, without literals; only to be compared.
     * NULL where the log gives no place. */
    const char *place;
    struct bb_guess guess;
    /* Where it happened, innermost first. */
    BB_VEC(struct bb_frame) frames;
};

struct bb_frame {
    const char *path;
    const char *function; /* or NULL */
    const char *code;     /* the source line as the log shows it, or NULL */
    size_t line;          /* 0 if unknown */
};

struct bb_failures {
    struct bb_failure *items;
    size_t len, cap;
};

/* A failure format of the user's own, from the configuration. */
struct bb_log_pattern {
    const char *match; /* PCRE2, tried on each line */
    enum bb_failure_kind kind;
    bool ignore; /* the line is harmless */
};

struct bb_log_patterns {
    struct bb_log_pattern *items;
    size_t len, cap;
};

const char *bb_failure_kind_name(enum bb_failure_kind value);
