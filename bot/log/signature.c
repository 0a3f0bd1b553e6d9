#include "signature.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/map.h"

#include <inttypes.h>
#include <string.h>

#define DIGITS "0123456789"
#define PATH_ENDS " \t'\"`()[]{}<>,;:="

enum {
    GIST_BYTES_MAX = 400,
    ID_DIGITS_MIN = 5, /* shorter numbers are counts and sizes, which tell failures apart */
    HASH_DIGITS_MIN = 7,
    NAME_HASH_LEN_MIN = 28, /* as caches name their files */
};

/* A number after one of these belongs to the run. */
static const char *const counters[] = {
    "line ", "pid ",  "pid=",  "pid: ",    "PID ",    "process ", "rank ",
    "Rank ", "port ", "port=", "thread ",  "Thread-", "worker ",  "seed ",
    "seed=", "%",     "#",     "Process-", "cuda:",   "GPU ",
};
static const char *const units[] = {"s",     "ms", "us", "ns", "sec", "seconds", "minutes",
                                    "bytes", "KB", "MB", "GB", "KiB", "MiB",     "GiB"};

static bool is_word(char byte)
{
    return bb_is_digit(byte) || byte == '_' || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static size_t word_len(const char *text)
{
    size_t len = 0;
    while (is_word(text[len]))
        len++;
    return len;
}

static bool ends_with(const struct bb_buf *gist, const char *suffix)
{
    size_t len = strlen(suffix);
    return gist->len >= len && memcmp(gist->data + gist->len - len, suffix, len) == 0;
}

static bool follows_counter(const struct bb_buf *gist)
{
    for (size_t i = 0; i < BB_COUNT(counters); i++)
        if (ends_with(gist, counters[i]))
            return true;
    /* As in file.cpp:12 and file.cpp(12). */
    size_t at = gist->len;
    if (!ends_with(gist, ":") && !ends_with(gist, "("))
        return false;
    for (at--; at && gist->len - at < 10 && is_word(gist->data[at - 1]);)
        at--;
    return ends_with(gist, "?:") || (at && gist->data[at - 1] == '.' && ends_with(gist, ":"));
}

static bool is_unit(const char *text)
{
    text += *text == ' ';
    for (size_t i = 0; i < BB_COUNT(units); i++)
        if (word_len(text) == strlen(units[i]) && bb_text_starts(text, units[i]))
            return true;
    return false;
}

/* A list of numbers that vary, with their signs, becomes one mark. */
static void put_mark(struct bb_buf *gist)
{
    size_t len = gist->len;
    while (len && strchr("-+, ", gist->data[len - 1]))
        len--;
    if (len && gist->data[len - 1] == '?') {
        bb_buf_truncate(gist, len);
        return;
    }
    if (ends_with(gist, "-"))
        bb_buf_truncate(gist, gist->len - 1);
    if (ends_with(gist, "[ "))
        bb_buf_truncate(gist, gist->len - 1);
    bb_buf_putc(gist, '?');
}

/* The length of the fraction, version, time or exponent at `text`, or 0. */
static size_t fraction_len(const char *text)
{
    size_t len = strspn(text, DIGITS);
    bool exponent = text[len] == 'e' && (text[len + 1] == '-' || text[len + 1] == '+');
    bool point = text[len] == '.' && (bb_is_digit(text[len + 1]) || strchr(",]).", text[len + 1]));
    bool clock = len == 2 && text[2] == ':' && bb_is_digit(text[3]) && bb_is_digit(text[4]);
    bool date = len == 4 && text[4] == '-' && strspn(text + 5, DIGITS) == 2 && text[7] == '-';
    if (!len || (text[len] == '.' && !text[len + 1]) || !(exponent || point || clock || date))
        return 0;
    while (is_word(text[len]) || (text[len] == '.' && text[len + 1]) ||
           (text[len] && strchr("+-:", text[len]) && is_word(text[len + 1])))
        len++;
    return len;
}

static bool is_id(const char *word, size_t len)
{
    size_t digits = 0;
    for (size_t i = 0; i < len; i++)
        digits += bb_is_digit(word[i]);
    if (digits == len)
        return len >= ID_DIGITS_MIN;
    if (len >= HASH_DIGITS_MIN && digits && strspn(word, DIGITS "abcdefABCDEF") == len)
        return true;
    if (len >= NAME_HASH_LEN_MIN && digits &&
        strspn(word, DIGITS "abcdefghijklmnopqrstuvwxyz") == len)
        return true;
    /* An address, a temporary name, or a worker of pytest-xdist. */
    return bb_text_starts(word, "0x") || (len >= 9 && bb_text_starts(word, "tmp")) ||
           (bb_text_starts(word, "gw") && digits == len - 2);
}

static size_t uuid_len(const char *text)
{
    enum {
        UUID_LEN = 36
    };
    bool shaped = strspn(text, DIGITS "abcdef-") >= UUID_LEN && text[8] == '-' && text[13] == '-';
    return shaped ? UUID_LEN : 0;
}

static size_t put_word(struct bb_buf *gist, const char *text)
{
    size_t len = BB_MAX(uuid_len(text), fraction_len(text));
    size_t digits = strspn(text, DIGITS);
    if (!len && digits && (follows_counter(gist) || is_unit(text + digits)))
        len = digits;
    if (!len && is_id(text, word_len(text)))
        len = word_len(text);
    if (len)
        put_mark(gist);
    else
        bb_buf_append(gist, text, len = word_len(text));
    return len;
}

/* The length of the folders that start a path at `text`, or 0. */
static size_t folders_len(const char *text)
{
    size_t len = 0;
    size_t separators = 0;
    size_t at = is_word(text[0]) && text[1] == ':' && text[2] && strchr("/\\", text[2]) ? 2 : 0;
    for (; text[at] && !strchr(PATH_ENDS, text[at]); at++) {
        if (text[at] == '/' || text[at] == '\\') {
            len = at + 1;
            separators++;
        }
    }
    /* "3/100" and "and/or" are no paths. */
    bool has_suffix = len && !bb_is_digit(text[len]) && memchr(text + len, '.', at - len);
    if (!has_suffix && separators == 2 && bb_text_starts(text, "/tmp/"))
        return at; /* a temporary folder's own name is random */
    return has_suffix || separators > 1 || (text[0] == '/' && at > 1) ? len : 0;
}

/* What a path or a word drops: its folders, or a Python extension's platform tag. */
static size_t dropped_len(const char *message, const char *at)
{
    if (bb_text_starts(at, ".cpython-"))
        return 1 + strcspn(at + 1, ". ");
    return at == message || strchr(" \t'\"`([{<,=:", at[-1]) ? folders_len(at) : 0;
}

/* A set of strings prints in another order in each process. */
static const char *with_sets_sorted(struct bb_arena *arena, const char *message)
{
    struct bb_buf sorted = {0};
    for (const char *open; (open = strchr(message, '{'));) {
        size_t len = strcspn(open + 1, "{}");
        struct bb_texts items = bb_text_split(arena, bb_text_slice(arena, open + 1, len), ',');
        for (size_t i = 0; i < items.len; i++)
            items.items[i] += strspn(items.items[i], " ");
        if (open[1 + len] == '}')
            bb_texts_sort(&items);
        bb_buf_append(&sorted, message, (size_t)(open + 1 - message));
        bb_buf_puts(&sorted, bb_texts_join(arena, &items, ", "));
        message = open + 1 + len;
    }
    bb_buf_puts(&sorted, message);
    return bb_buf_finish(&sorted, arena);
}

const char *bb_gist_of(struct bb_arena *arena, const char *message)
{
    if (strchr(message, '{'))
        message = with_sets_sorted(arena, message);
    struct bb_buf gist = {.limit = GIST_BYTES_MAX};
    for (const char *at = message; *at && !gist.overflowed;) {
        size_t len = dropped_len(message, at);
        if (len) {
            at += len;
        } else if (is_word(*at)) {
            at += put_word(&gist, at);
        } else if (bb_text_starts(at, "\xe2\x80\x98") || bb_text_starts(at, "\xe2\x80\x99")) {
            bb_buf_putc(&gist, '\''); /* gcc's quotes follow the locale */
            at += 3;
        } else if (*at == ' ' || *at == '\t' || *at == '\n') {
            if (gist.len && !ends_with(&gist, " "))
                bb_buf_putc(&gist, ' ');
            at++;
        } else {
            bb_buf_putc(&gist, *at++);
        }
    }
    const char *text = bb_text_utf8(arena, bb_buf_text(&gist), gist.len - ends_with(&gist, " "));
    bb_buf_release(&gist);
    return text;
}

uint64_t bb_line_shape(const char *line)
{
    static const uint64_t prime = 0x100000001b3U;
    uint64_t hash = 1;
    uint64_t before_path = hash;
    for (const char *at = line; *at;) {
        if (is_word(*at)) {
            uint64_t word = 0;
            bool varies = at[0] == 't' && at[1] == 'm' && at[2] == 'p';
            for (; is_word(*at); at++) {
                varies |= bb_is_digit(*at);
                word = (word ^ (unsigned char)*at) * prime;
            }
            hash = varies ? hash : (hash ^ word ^ word >> 32) * prime;
        } else if ((*at == '/' || *at == '\\') && is_word(at[1])) {
            hash = before_path;
            at++;
        } else if (strchr(" \t.-+,~", *at)) { /* these vary with the numbers around them */
            before_path = *at == ' ' || *at == '\t' || *at == ',' ? hash : before_path;
            at++;
        } else {
            hash = before_path = (hash ^ (unsigned char)*at++) * prime;
        }
    }
    return hash;
}

uint64_t bb_signature_key(struct bb_arena *arena, const char *gist, const char *qualifier,
                          const char *test)
{
    const char *whole =
        bb_text_format(arena, "%s\n%s\n%s", gist, qualifier ? qualifier : "", test ? test : "");
    return bb_hash(whole, strlen(whole));
}

const char *bb_signature_text(struct bb_arena *arena, uint64_t key)
{
    return bb_text_format(arena, "%016" PRIx64, key);
}

const char *bb_test_name(struct bb_arena *arena, const char *id)
{
    size_t end = strcspn(id, "[");
    size_t start = end;
    if (memchr(id, ' ', end) || (memchr(id, '/', end) && !strstr(id, "::")))
        return id;
    while (start && id[start - 1] != ':' && id[start - 1] != '.')
        start--;
    return bb_text_slice(arena, id + start, end - start);
}

const char *bb_test_function(const struct bb_failure *failure)
{
    for (size_t i = failure->frames.len; i-- > 0;) {
        const char *function = failure->frames.items[i].function;
        if (function && bb_text_starts(function, "test"))
            return function;
    }
    return NULL;
}
