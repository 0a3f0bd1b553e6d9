/* A version taken apart. Numbers stay digits, since PEP 440 sets no bound on them. */
#pragma once

#include "bisectbot/wheel/version.h"

enum {
    BB_VERSION_BYTES_MAX = 256,
    BB_RELEASE_PARTS_MAX = 16,
};

/* Points into the version's text. A number has no leading zeros, so that 0 is empty. */
struct bb_span {
    const char *start;
    size_t len;
};

struct bb_version_parts {
    struct bb_span epoch, release[BB_RELEASE_PARTS_MAX];
    size_t release_len;
    char pre_kind; /* 'a', 'b', 'r' or 0 */
    bool has_post, has_dev;
    struct bb_span pre, post, dev, local;
};

bool bb_version_parse(const char *text, struct bb_version_parts *parts);
int bb_parts_compare(const struct bb_version_parts *a, const struct bb_version_parts *b);
/* Compares the epochs and the first `count` numbers, padding with zeros. */
int bb_parts_compare_release(const struct bb_version_parts *a, const struct bb_version_parts *b,
                             size_t count);

/* 0 if the version meets the specifiers, and otherwise whether it is too low or too high. */
int bb_version_side(const char *version, const char *specifiers);
/* The kind of build that the local part names ("cpu", "cu121"): "" without a local part, and NULL
 * where it names a commit or a date instead. Points into the version. */
const char *bb_version_flavour(const char *version);
/* YYYYMMDD if these are the eight digits of a date, or 0. */
int bb_date_parse(const char *text, size_t len);
