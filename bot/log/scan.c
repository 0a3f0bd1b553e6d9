#include "scan.h"

#include "bisectbot/base/buf.h"

enum {
    JOINED_BYTES_MAX = 4096
};

static const char boundary[] =
    "^(?:##\\[(?:group|endgroup|section)\\]|\\[Pipeline\\] |\\^\\^\\^ \\+"
    "|Post job cleanup|(?:Error: )?Process completed with exit code"
    "|The operation was canceled|The runner has received"
    "|The command \".*\" (?:failed and )?exited with|Bash exited with code|Exited with "
    "code|travis_(?:fold|time):)";

struct bb_arena *bb_scan_arena(struct bb_scan *scan)
{
    return bb_window_arena(scan->window);
}

const struct bb_line *bb_scan_line(struct bb_scan *scan, int offset)
{
    return bb_window_line(scan->window, offset);
}

const char *bb_scan_body(struct bb_scan *scan, int offset)
{
    const struct bb_line *line = bb_scan_line(scan, offset);
    return line ? line->body : "";
}

bool bb_scan_match(struct bb_scan *scan, int offset, const char *pattern, struct bb_match *match)
{
    const struct bb_line *line = bb_scan_line(scan, offset);
    return line && bb_patterns_find(&scan->patterns, pattern, line->body, match);
}

bool bb_scan_seek(struct bb_scan *scan, int from, int to, const char *pattern, int *found)
{
    int step = to < from ? -1 : 1;
    for (int at = from; at != to + step && bb_scan_line(scan, at); at += step) {
        if (bb_scan_match(scan, at, pattern, NULL)) {
            *found = at;
            return true;
        }
    }
    return false;
}

const char *bb_scan_group(struct bb_scan *scan, const struct bb_match *match, size_t group)
{
    return bb_match_text(bb_scan_arena(scan), match, group);
}

const char *bb_scan_own_group(struct bb_scan *scan, size_t group)
{
    return bb_scan_group(scan, &scan->match, group);
}

size_t bb_scan_number(struct bb_scan *scan, const struct bb_match *match, size_t group)
{
    return (size_t)bb_text_count_or_zero(bb_scan_group(scan, match, group));
}

bool bb_scan_is_boundary(struct bb_scan *scan, int offset)
{
    const struct bb_line *line = bb_scan_line(scan, offset);
    return !line || line->echoed || bb_scan_match(scan, offset, boundary, NULL);
}

int bb_scan_block(struct bb_scan *scan, int from, const char *end, int limit)
{
    int last = from;
    while (last - from < limit && !bb_scan_is_boundary(scan, last + 1) &&
           !bb_scan_match(scan, last + 1, end, NULL))
        last++;
    return last;
}

int bb_scan_indented(struct bb_scan *scan, int from, int limit)
{
    size_t indent = bb_scan_line(scan, from)->indent;
    int last = from;
    for (int at = from + 1; at - from <= limit && at - last <= 2; at++) {
        const struct bb_line *line = bb_scan_line(scan, at);
        if (!line || (*line->body && line->indent <= indent))
            break;
        if (*line->body)
            last = at;
    }
    return last;
}

const char *bb_scan_join(struct bb_scan *scan, int first, int last)
{
    struct bb_buf joined = {.limit = JOINED_BYTES_MAX};
    if (first > last)
        return NULL;
    for (int at = first; at <= last && !joined.overflowed; at++) {
        bb_buf_puts(&joined, bb_scan_body(scan, at));
        if (at < last)
            bb_buf_putc(&joined, '\n');
    }
    return bb_buf_finish(&joined, bb_scan_arena(scan));
}

bool bb_scan_is_ignored(struct bb_scan *scan, const char *text)
{
    for (size_t i = 0; i < scan->ignored.len; i++)
        if (bb_regex_matches(scan->ignored.items[i], text))
            return true;
    return false;
}

bool bb_scan_has_baseline(const struct bb_scan *scan)
{
    return scan->baseline.slots && !scan->reads_baseline;
}

bool bb_scan_in_baseline(const struct bb_scan *scan, uint64_t hash)
{
    return bb_scan_has_baseline(scan) && bb_baseline_holds(&scan->baseline, hash);
}

void bb_scan_end_test_run(struct bb_scan *scan, size_t executed)
{
    bb_tally_end_run(&scan->tally, executed);
    scan->ledger.now.phase += executed > 0;
}

void bb_scan_name_failed_test(struct bb_scan *scan, const char *id)
{
    struct bb_named_test test = {.id = id,
                                 .line_text = bb_scan_body(scan, 0),
                                 .line = bb_window_line_number(scan->window),
                                 .seen = scan->ledger.now};
    scan->ledger.omitted += !bb_tally_name(&scan->tally, test);
}
