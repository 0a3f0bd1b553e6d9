#include "parts.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/regex.h"

#include <string.h>
#include <strings.h>

static const char digits[] = "0123456789";
static const char blanks[] = " \t\r\n\f\v";
static const char local_bytes[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/* A longer spelling comes before its prefixes. */
static const struct label {
    const char *word;
    char kind;
} labels[] = {
    {"alpha", 'a'}, {"a", 'a'}, {"beta", 'b'}, {"b", 'b'},   {"preview", 'r'}, {"pre", 'r'},
    {"rc", 'r'},    {"c", 'r'}, {"post", 'p'}, {"rev", 'p'}, {"r", 'p'},       {"dev", 'd'},
};

static bool is_separator(char byte)
{
    return byte == '.' || byte == '-' || byte == '_';
}

static struct bb_span read_number(const char **at)
{
    *at += strspn(*at, "0");
    struct bb_span number = {*at, strspn(*at, digits)};
    *at += number.len;
    return number;
}

/* Reads ".rc1" and the like if its kind is among `kinds`, and returns the kind or 0. */
static char read_label(const char **at, const char *kinds, struct bb_span *number)
{
    const char *word = *at + is_separator(**at);
    for (size_t i = 0; i < BB_COUNT(labels); i++) {
        size_t len = strlen(labels[i].word);
        if (strchr(kinds, labels[i].kind) && strncasecmp(word, labels[i].word, len) == 0) {
            *at = word + len + is_separator(word[len]);
            *number = read_number(at);
            return labels[i].kind;
        }
    }
    return 0;
}

static bool read_release(const char **at, struct bb_version_parts *parts)
{
    if (bb_is_digit(**at) && (*at)[strspn(*at, digits)] == '!') {
        parts->epoch = read_number(at);
        ++*at;
    }
    while (bb_is_digit(**at) && parts->release_len < BB_RELEASE_PARTS_MAX) {
        parts->release[parts->release_len++] = read_number(at);
        if (**at != '.' || !bb_is_digit((*at)[1]))
            return true;
        ++*at;
    }
    return false;
}

static bool read_local(const char **at, struct bb_span *local)
{
    local->start = *at + 1;
    do {
        size_t len = strspn(++*at, local_bytes);
        if (!len)
            return false;
        *at += len;
    } while (is_separator(**at));
    local->len = (size_t)(*at - local->start);
    return true;
}

bool bb_version_parse(const char *text, struct bb_version_parts *parts)
{
    *parts = (struct bb_version_parts){0};
    const char *at = text + strspn(text, blanks);
    at += *at == 'v' || *at == 'V';
    if (strnlen(text, BB_VERSION_BYTES_MAX + 1) > BB_VERSION_BYTES_MAX || !read_release(&at, parts))
        return false;
    parts->pre_kind = read_label(&at, "abr", &parts->pre);
    parts->has_post = at[0] == '-' && bb_is_digit(at[1]);
    if (parts->has_post) {
        at++;
        parts->post = read_number(&at);
    } else {
        parts->has_post = read_label(&at, "p", &parts->post) != 0;
    }
    parts->has_dev = read_label(&at, "d", &parts->dev) != 0;
    if (*at == '+' && !read_local(&at, &parts->local))
        return false;
    return !at[strspn(at, blanks)];
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_numbers(struct bb_span a, struct bb_span b)
{
    return a.len != b.len || !a.len ? compare_sizes(a.len, b.len) : memcmp(a.start, b.start, a.len);
}

int bb_parts_compare_release(const struct bb_version_parts *a, const struct bb_version_parts *b,
                             size_t count)
{
    int order = compare_numbers(a->epoch, b->epoch);
    for (size_t i = 0; !order && i < count; i++)
        order = compare_numbers(a->release[i], b->release[i]);
    return order;
}

struct segment {
    struct bb_span text;
    bool numeric;
};

static struct segment next_segment(struct bb_span *local)
{
    size_t len = strspn(local->start, local_bytes), step = BB_MIN(len + 1, local->len);
    const char *start = local->start;
    struct segment segment = {{start, len}, strspn(start, digits) == len};
    if (segment.numeric)
        segment.text = read_number(&start);
    local->start += step;
    local->len -= step;
    return segment;
}

static int compare_segments(struct segment a, struct segment b)
{
    if (a.numeric || b.numeric)
        return a.numeric == b.numeric ? compare_numbers(a.text, b.text) : a.numeric - b.numeric;
    int order = strncasecmp(a.text.start, b.text.start, BB_MIN(a.text.len, b.text.len));
    return order ? order : compare_sizes(a.text.len, b.text.len);
}

static int compare_locals(struct bb_span a, struct bb_span b)
{
    int order = 0;
    while (!order && a.len && b.len)
        order = compare_segments(next_segment(&a), next_segment(&b));
    return order ? order : compare_sizes(a.len, b.len);
}

/* 1.0.dev1 < 1.0a1 < 1.0b1 < 1.0rc1 < 1.0 */
static int stage(const struct bb_version_parts *parts)
{
    if (parts->pre_kind)
        return parts->pre_kind;
    return parts->has_dev && !parts->has_post ? 0 : 'z';
}

int bb_parts_compare(const struct bb_version_parts *a, const struct bb_version_parts *b)
{
    int orders[] = {
        bb_parts_compare_release(a, b, BB_MAX(a->release_len, b->release_len)),
        stage(a) - stage(b),
        compare_numbers(a->pre, b->pre),
        a->has_post - b->has_post,
        compare_numbers(a->post, b->post),
        b->has_dev - a->has_dev,
        compare_numbers(a->dev, b->dev),
    };
    for (size_t i = 0; i < BB_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return compare_locals(a->local, b->local);
}

bool bb_version_valid(const char *version)
{
    struct bb_version_parts parts;
    return bb_version_parse(version, &parts);
}

int bb_version_compare(const char *a, const char *b)
{
    struct bb_version_parts left, right;
    bool left_valid = bb_version_parse(a, &left), right_valid = bb_version_parse(b, &right);
    if (left_valid != right_valid)
        return left_valid - right_valid;
    return left_valid ? bb_parts_compare(&left, &right) : strcmp(a, b);
}

static void put_number(struct bb_buf *text, const char *before, struct bb_span number)
{
    bb_buf_puts(text, before);
    bb_buf_append(text, number.len ? number.start : "0", BB_MAX(number.len, 1));
}

const char *bb_version_normalize(struct bb_arena *arena, const char *version)
{
    struct bb_version_parts parts;
    struct bb_buf text = {0};
    if (!bb_version_parse(version, &parts))
        return NULL;
    if (parts.epoch.len)
        put_number(&text, "", parts.epoch);
    put_number(&text, parts.epoch.len ? "!" : "", parts.release[0]);
    for (size_t i = 1; i < parts.release_len; i++)
        put_number(&text, ".", parts.release[i]);
    if (parts.pre_kind)
        put_number(&text, parts.pre_kind == 'r' ? "rc" : (char[]){parts.pre_kind, 0}, parts.pre);
    if (parts.has_post)
        put_number(&text, ".post", parts.post);
    if (parts.has_dev)
        put_number(&text, ".dev", parts.dev);
    for (const char *before = "+"; parts.local.len; before = ".")
        put_number(&text, before, next_segment(&parts.local).text);
    return bb_text_lower(arena, bb_buf_finish(&text, arena));
}

const char *bb_version_public(struct bb_arena *arena, const char *version)
{
    return bb_text_slice(arena, version, strcspn(version, "+"));
}

bool bb_version_is_prerelease(const char *version)
{
    struct bb_version_parts parts;
    return bb_version_parse(version, &parts) && (parts.pre_kind || parts.has_dev);
}

int bb_date_parse(const char *text, size_t len)
{
    int date = 0;
    if (len != 8 || strspn(text, digits) < len)
        return 0;
    for (size_t i = 0; i < len; i++)
        date = date * 10 + (text[i] - '0');
    int month = date / 100 % 100, day = date % 100;
    return date / 1000000 == 20 && month >= 1 && month <= 12 && day >= 1 && day <= 31 ? date : 0;
}

int bb_version_date(const char *version)
{
    for (const char *at = version; *at;) {
        at += strcspn(at, digits);
        size_t len = strspn(at, digits);
        /* Some nightlies add the hour, the minute or the second. */
        int date = len >= 8 && len <= 14 && len % 2 == 0 ? bb_date_parse(at, 8) : 0;
        /* Digits beside a hex letter are part of a commit. */
        bool in_hash = strchr(version, '+') && at > strchr(version, '+') &&
                       (strspn(at - 1, "abcdef") || strspn(at + len, "abcdef"));
        if (date && !in_hash)
            return date;
        at += len;
    }
    return 0;
}

const char *bb_version_flavour(const char *version)
{
    const char *plus = strchr(version, '+');
    for (const char *at = plus; at && *at; at++)
        if (strspn(at, "0123456789abcdef") >= 7)
            return NULL;
    return plus ? plus + 1 : "";
}

bool bb_version_is_reused(const char *version)
{
    struct bb_version_parts parts;
    return bb_version_parse(version, &parts) && parts.has_dev && !parts.dev.len && !parts.local.len;
}

/* A bare date is no commit. */
const char *bb_version_commit(struct bb_arena *arena, const char *version)
{
    return bb_regex_capture(
        arena, "\\+(?:git20\\d{6}\\.|(?:\\w+\\.)?(?:git|g))(?!20\\d{6}$)([0-9a-f]{7,40})$",
        version);
}
