#include "bisectbot/base/regex.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/text.h"

#include <assert.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

struct bb_regex {
    pcre2_code *code;
    pcre2_match_data *data;
};

struct bb_regex *bb_regex_new(const char *pattern, struct bb_error *err)
{
    int problem = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_NEVER_UTF,
                                     &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR reason[256];
        pcre2_get_error_message(problem, reason, sizeof(reason));
        bb_fail_usage(err, "'%s' is not a valid pattern", pattern);
        bb_error_cause(err, "%s, at character %zu", (const char *)reason, offset);
        bb_error_hint(err, "patterns use PCRE2's syntax; in YAML, put them in single quotes");
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    struct bb_regex *regex = bb_alloc(1, sizeof(*regex));
    regex->code = code;
    regex->data = pcre2_match_data_create(BB_MATCH_GROUPS, NULL);
    if (!regex->data)
        abort();
    return regex;
}

struct bb_regex *bb_regex_must(const char *pattern)
{
    struct bb_error err;
    struct bb_regex *regex = bb_regex_new(pattern, &err);
    assert(regex);
    return regex;
}

void bb_regex_free(struct bb_regex *regex)
{
    if (!regex)
        return;
    pcre2_match_data_free(regex->data);
    pcre2_code_free(regex->code);
    free(regex);
}

size_t bb_regex_group_count(const struct bb_regex *regex)
{
    uint32_t count = 0;
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &count);
    return count;
}

bool bb_regex_find(const struct bb_regex *regex, const char *subject, size_t len, size_t from,
                   struct bb_match *match)
{
    int found = pcre2_match(regex->code, (PCRE2_SPTR)subject, len, from, 0, regex->data, NULL);
    if (found < 0 || !match)
        return found >= 0;
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(regex->data);
    size_t count = found ? (size_t)found : BB_MATCH_GROUPS;
    *match = (struct bb_match){.subject = subject};
    for (size_t i = 0; i < count; i++) {
        if (offsets[2 * i] == PCRE2_UNSET || offsets[2 * i] > offsets[2 * i + 1])
            continue;
        match->groups[i].set = true;
        match->groups[i].start = offsets[2 * i];
        match->groups[i].end = offsets[2 * i + 1];
    }
    return true;
}

bool bb_regex_matches(const struct bb_regex *regex, const char *text)
{
    return bb_regex_find(regex, text, strlen(text), 0, NULL);
}

char *bb_match_text(struct bb_arena *arena, const struct bb_match *match, size_t group)
{
    if (!match->groups[group].set)
        return NULL;
    size_t start = match->groups[group].start;
    return bb_text_slice(arena, match->subject + start, match->groups[group].end - start);
}

char *bb_regex_replace(struct bb_arena *arena, const struct bb_regex *regex, const char *subject,
                       const char *new_text)
{
    struct bb_buf kept = {0};
    struct bb_match match;
    size_t len = strlen(subject), at = 0;
    for (; bb_regex_find(regex, subject, len, at, &match) && match.groups[0].end > at;
         at = match.groups[0].end) {
        bb_buf_append(&kept, subject + at, match.groups[0].start - at);
        bb_buf_puts(&kept, new_text);
    }
    bb_buf_puts(&kept, subject + at);
    return bb_buf_finish(&kept, arena);
}

char *bb_regex_capture(struct bb_arena *arena, const char *pattern, const char *subject)
{
    struct bb_regex *regex = bb_regex_must(pattern);
    struct bb_match match;
    char *text = NULL;
    if (bb_regex_find(regex, subject, strlen(subject), 0, &match))
        text = bb_match_text(arena, &match, bb_regex_group_count(regex) ? 1 : 0);
    bb_regex_free(regex);
    return text;
}
