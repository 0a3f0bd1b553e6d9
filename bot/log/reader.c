#include "bisectbot/log/reader.h"

#include "decoder.h"
#include "diagnose.h"
#include "ending.h"
#include "formats/formats.h"
#include "keywords.h"
#include "rank.h"
#include "record.h"
#include "signature.h"

#include <stdlib.h>
#include <string.h>

enum {
    USER_CONTEXT_LINES = 3
};

static const struct bb_format *const tables[] = {
    bb_step_formats,  bb_pytest_formats,  bb_runner_formats,  bb_python_formats, bb_crash_formats,
    bb_build_formats, bb_install_formats, bb_version_formats, bb_fault_formats,
};

struct user_format {
    struct bb_regex *regex;
    enum bb_failure_kind kind;
};

struct bb_reader {
    struct bb_arena arena;
    struct bb_decoder decoder;
    struct bb_keywords *keywords;
    const struct bb_format *formats[BB_KEYWORD_OWNERS];
    BB_VEC(struct user_format) user_formats;
    struct bb_scan scan;
    char uncoloured[BB_LINE_MAX + 1];
};

static bool read_user_format(struct bb_reader *reader)
{
    struct bb_scan *scan = &reader->scan;
    BB_EACH (const struct user_format, format, &reader->user_formats) {
        const struct bb_line *line = bb_scan_line(scan, 0);
        if (line->echoed || !bb_regex_matches(format->regex, line->text))
            continue;
        struct bb_draft draft = {.kind = format->kind, .message = line->body, .declared = true};
        draft.last = bb_scan_indented(scan, 0, BB_NEARBY_LINES);
        while (draft.first > -USER_CONTEXT_LINES && !bb_scan_is_boundary(scan, draft.first - 1))
            draft.first--;
        bb_record(scan, &draft);
        return true;
    }
    return false;
}

static int read_format(struct bb_reader *reader, struct bb_keyword_hits *hits)
{
    struct bb_scan *scan = &reader->scan;
    if (bb_scan_line(scan, 0)->echoed)
        return 0;
    for (size_t owner; (owner = bb_keyword_hits_take(hits)) < BB_KEYWORD_OWNERS;) {
        scan->format = reader->formats[owner];
        if (!bb_scan_match(scan, 0, scan->format->pattern, &scan->match))
            continue;
        int taken = scan->format->read(scan);
        if (taken != BB_NOT_MINE)
            return taken;
    }
    return 0;
}

static int read_line(struct bb_reader *reader, const char *raw, size_t len)
{
    struct bb_keyword_hits hits;
    if (read_user_format(reader))
        return 0;
    /* A colour may change in the middle of a keyword. */
    if (len > BB_LINE_MAX || memchr(raw, '\033', len)) {
        len = bb_clean_controls(raw, len, reader->uncoloured);
        raw = reader->uncoloured;
    }
    return bb_keywords_find(reader->keywords, raw, len, &hits) ? read_format(reader, &hits) : 0;
}

static int visit(void *context, const char *raw, size_t len)
{
    struct bb_reader *reader = context;
    struct bb_scan *scan = &reader->scan;
    int taken = read_line(reader, raw, len);
    for (int at = 0; scan->reads_baseline && at <= taken; at++)
        bb_baseline_add(&scan->baseline, bb_line_shape(bb_scan_body(scan, at)));
    return taken;
}

static void take_decoded(void *context, const char *data, size_t len)
{
    bb_window_feed(context, data, len);
}

static int add_user_pattern(struct bb_reader *reader, const struct bb_log_pattern *pattern,
                            struct bb_error *err)
{
    struct bb_regex *regex = bb_regex_new(pattern->match, err);
    if (!regex)
        return -1;
    if (pattern->ignore)
        BB_PUSH(&reader->arena, &reader->scan.ignored, regex);
    else
        BB_PUSH(&reader->arena, &reader->user_formats, (struct user_format){regex, pattern->kind});
    return 0;
}

struct bb_reader *bb_reader_new(const struct bb_log_patterns *patterns, struct bb_error *err)
{
    struct bb_reader *reader = bb_alloc(1, sizeof(*reader));
    size_t count = 0;
    reader->keywords = bb_keywords_new();
    for (size_t i = 0; i < BB_COUNT(tables); i++) {
        for (const struct bb_format *format = tables[i]; format->keywords; format++) {
            bb_keywords_add(reader->keywords, format->keywords, count);
            if (format == bb_fault_formats)
                bb_diagnose_add_keywords(reader->keywords, count);
            reader->formats[count++] = format;
        }
    }
    reader->scan.window = bb_window_new(&reader->scan.patterns, visit, reader);
    reader->decoder = (struct bb_decoder){.take = take_decoded, .context = reader->scan.window};
    for (size_t i = 0; patterns && i < patterns->len; i++) {
        if (add_user_pattern(reader, &patterns->items[i], err) != 0) {
            bb_reader_free(reader);
            return NULL;
        }
    }
    return reader;
}

void bb_reader_feed(struct bb_reader *reader, const char *data, size_t len)
{
    bb_decoder_feed(&reader->decoder, data, len);
}

void bb_reader_next_file(struct bb_reader *reader, bool next_job)
{
    struct bb_window *window = reader->scan.window;
    bb_decoder_finish(&reader->decoder);
    bb_window_flush(window);
    bb_steps_end_step(&reader->scan);
    bb_window_restart(window, bb_window_line_number(window));
    reader->scan.ledger.step_line--;
    if (next_job) {
        reader->scan.ledger.job_failed = false;
        reader->scan.ledger.job_end = BB_JOB_UNFINISHED;
    }
}

void bb_reader_start_baseline(struct bb_reader *reader)
{
    bb_baseline_release(&reader->scan.baseline);
    reader->scan.reads_baseline = true;
}

/* A log that ends in an error has failed, though nothing says so. */
static void read_ending(struct bb_scan *scan, struct bb_arena *arena, struct bb_reading *reading)
{
    if (scan->annotation_line > scan->ledger.step_line)
        bb_steps_end_step(scan);
    struct bb_step_end ending = bb_ending_read(scan, "The step failed without a message");
    bb_record_describe(scan, &ending.guess, arena, &reading->ending);
    if ((ending.has_error || ending.has_wrapper) && !scan->ledger.any_failed &&
        !scan->ledger.job_end)
        bb_record(scan, &ending.guess);
}

static void forget_log(struct bb_scan *scan)
{
    bb_window_restart(scan->window, 1);
    bb_ledger_release(&scan->ledger);
    bb_inventory_release(&scan->inventory);
    bb_tally_release(&scan->tally);
    if (!scan->reads_baseline)
        bb_baseline_release(&scan->baseline);
    scan->reads_baseline = scan->commands_are_steps = false;
    scan->command.line = scan->annotation_line = scan->looked_until = 0;
    scan->before_cleanup = (struct bb_moment){0};
}

void bb_reader_finish(struct bb_reader *reader, struct bb_arena *arena, struct bb_reading *reading)
{
    struct bb_scan *scan = &reader->scan;
    bb_decoder_finish(&reader->decoder);
    bb_window_flush(scan->window);
    *reading = (struct bb_reading){.lines = bb_window_line_number(scan->window) - 1};
    read_ending(scan, arena, reading);
    const char *running = bb_running_test(scan, -1, &(struct bb_draft){0});
    bb_tally_finish(&scan->tally, &scan->ledger, arena, &reading->tests);
    reading->tests.running = running ? bb_text_utf8(arena, running, strlen(running)) : NULL;
    bb_rank_errors(&scan->ledger, arena, reading);
    bb_tally_mark_sole(&scan->tally, &reading->failures);
    bb_inventory_finish(&scan->inventory, arena, reading);
    forget_log(scan);
}

void bb_reader_free(struct bb_reader *reader)
{
    if (!reader)
        return;
    bb_decoder_finish(&reader->decoder);
    forget_log(&reader->scan);
    bb_baseline_release(&reader->scan.baseline);
    BB_EACH (struct user_format, format, &reader->user_formats)
        bb_regex_free(format->regex);
    for (size_t i = 0; i < reader->scan.ignored.len; i++)
        bb_regex_free(reader->scan.ignored.items[i]);
    bb_window_free(reader->scan.window);
    bb_patterns_release(&reader->scan.patterns);
    bb_keywords_free(reader->keywords);
    bb_arena_release(&reader->arena);
    free(reader);
}
