#include "excerpt.h"

#include "bisectbot/base/buf.h"
#include "grade.h"
#include "signature.h"
#include "traceback.h"

#include <string.h>

enum {
    FIRST_PART_LINES = 26, /* at least, where there is a second */
    APPENDED_LINES = 12,
    AFTER_FOCUS_LINES = 8,
    BEFORE_FOCUS_LINES = 3,
    END_LINES = 2,
    REPEATS_SHOWN = 2,
    NOTES_SHOWN = 4,
    STACK_FRAMES_SHOWN = 5,
    WIDE_LINE_BYTES = 1000,
    NARROW_LINE_BYTES = 200, /* once the excerpt is large */
    LARGE_EXCERPT_BYTES = 8000,
};

/* What a line is worth where there is no room for all. */
enum worth {
    WORTH_NOTHING, /* a repeat, advice, or a frame of the test runner */
    WORTH_CONTEXT,
    WORTH_EVIDENCE,  /* an error, or a frame in the user's or the upstream's code */
    WORTH_EXCEPTION, /* one of a chain, which no number of frames may crowd out */
    WORTH_SHOWN,
};

/* Lines `first` to `first + count - 1`, of which some are chosen. */
struct part {
    struct bb_scan *scan;
    int first, count;
    enum worth *worths;
    int room; /* in lines; each gap takes one */
};

static size_t character_start(const char *text, size_t at)
{
    while (at && (text[at] & 0xc0) == 0x80)
        at--;
    return at;
}

static void put_line(struct bb_buf *out, const char *text, size_t limit)
{
    size_t len = strlen(text);
    if (out->len)
        bb_buf_putc(out, '\n');
    if (len > limit) {
        bb_buf_append(out, text, character_start(text, limit * 2 / 3));
        bb_buf_puts(out, " ... ");
        text += character_start(text, len - limit / 3);
    }
    bb_buf_puts(out, text);
}

static void weigh_lines(struct part *part)
{
    static const char python_frame[] = "^(?|File \"([^\"]+)\", line \\d|(\\S+\\.py):\\d+:(?: |$))";
    static const char foreign[] =
        "^(?:\\[\\w+\\]\\s*)?at (?:org\\.(?:junit|gradle|apache\\.maven)|java[.x]|jdk\\.|sun\\.)"
        "|^at .*(?:node_modules|\\(?node:|\\(internal/)";
    struct bb_scan *scan = part->scan;
    struct bb_map shapes = {0};
    int notes = 0;
    int frames = 0;
    bool in_harness = false;
    for (int i = 0; i < part->count; i++) {
        int at = part->first + i;
        const char *body = bb_scan_body(scan, at);
        enum bb_grade grade = bb_grade_of(scan, at);
        enum worth worth = grade >= BB_GRADE_ERROR ? WORTH_EVIDENCE : WORTH_CONTEXT;
        struct bb_match match;
        frames = grade == BB_GRADE_FRAME ? frames + 1 : 0;
        if (bb_scan_match(scan, at, python_frame, &match)) {
            in_harness = bb_frame_is_harness(
                scan, &(struct bb_frame){.path = bb_scan_group(scan, &match, 1)});
            worth = in_harness ? WORTH_NOTHING : WORTH_EVIDENCE;
            frames = 0;
        } else if (grade == BB_GRADE_FRAME && bb_scan_match(scan, at - 1, python_frame, NULL)) {
            worth = in_harness ? WORTH_NOTHING : WORTH_EVIDENCE;
        } else if (bb_scan_match(scan, at, "^[E>]  |: +required from here", NULL)) {
            worth = WORTH_EVIDENCE;
        } else if (bb_scan_match(scan, at, ": note: ", NULL)) {
            notes++;
        }
        notes = grade >= BB_GRADE_ERROR ? 0 : notes;
        uint64_t shape = bb_line_shape(body);
        size_t *seen = bb_map_insert(bb_scan_arena(scan), &shapes, &shape, sizeof(shape));
        bool is_advice =
            grade == BB_GRADE_FILLER && bb_scan_match(scan, at, "^[^|]*[a-z] [a-z]", NULL);
        if (!*body || (++*seen > REPEATS_SHOWN && worth != WORTH_EVIDENCE) || is_advice ||
            (notes > NOTES_SHOWN && worth != WORTH_EVIDENCE) || frames > STACK_FRAMES_SHOWN ||
            bb_scan_match(scan, at, foreign, NULL))
            worth = WORTH_NOTHING;
        else if (*seen > REPEATS_SHOWN)
            worth = WORTH_CONTEXT;
        else if (*seen == 1 && grade == BB_GRADE_EXCEPTION)
            worth = WORTH_EXCEPTION;
        part->worths[i] = worth;
    }
}

static bool is_hidden(const struct part *part, int i)
{
    return i >= 0 && i < part->count && part->worths[i] != WORTH_SHOWN;
}

/* A line in the middle of a gap makes two gaps, and a gap's last line takes the gap's own room. */
static void show(struct part *part, int i, enum worth least)
{
    int cost = is_hidden(part, i - 1) + is_hidden(part, i + 1);
    if (is_hidden(part, i) && part->worths[i] >= least && cost <= part->room) {
        part->worths[i] = WORTH_SHOWN;
        part->room -= cost;
    }
}

static void choose_lines(struct part *part, int focus)
{
    weigh_lines(part);
    part->room--;
    show(part, focus, WORTH_NOTHING);
    show(part, focus - 1, WORTH_NOTHING);
    show(part, 0, WORTH_NOTHING);
    for (int i = 1; i <= AFTER_FOCUS_LINES; i++) {
        show(part, focus + i, i <= BEFORE_FOCUS_LINES ? WORTH_NOTHING : WORTH_CONTEXT);
        if (i <= BEFORE_FOCUS_LINES)
            show(part, focus - i, WORTH_CONTEXT);
    }
    /* The outermost frame is the test's own, and the last lines end a chain of exceptions. */
    for (int i = 1, taken = 0; i < focus && taken < END_LINES; i++)
        if (part->worths[i] == WORTH_EVIDENCE && ++taken)
            show(part, i, WORTH_EVIDENCE);
    for (int i = 1; i <= END_LINES; i++)
        show(part, part->count - i, WORTH_CONTEXT);
    /* What a step complains of last may be why it failed, in however mild words. */
    for (int i = part->count - 1, taken = 0; i > focus && taken < END_LINES; i--)
        if (bb_grade_of(part->scan, part->first + i) >= BB_GRADE_HINT && ++taken)
            show(part, i, WORTH_NOTHING);
    for (enum worth least = WORTH_EXCEPTION; least >= WORTH_CONTEXT; least--) {
        for (int i = 1; i < part->count; i++) {
            show(part, focus + i, least);
            show(part, focus - i, least);
        }
    }
    for (int i = 0; i < part->count; i++)
        if (!is_hidden(part, i - 1) && !is_hidden(part, i + 1))
            show(part, i, WORTH_NOTHING);
}

/* Puts at most `room` lines, and returns how many. */
static int put_part(struct bb_scan *scan, struct bb_buf *out, struct bb_lines lines, int focus,
                    int room)
{
    struct part part = {scan, lines.first, lines.count, NULL, room};
    size_t margin = SIZE_MAX; /* the indentation that every line has */
    int put = 0;
    while (part.count > 1 && !*bb_scan_body(scan, part.first + part.count - 1))
        part.count--;
    for (int at = part.first; at < part.first + part.count && margin; at++)
        if (*bb_scan_body(scan, at))
            margin = BB_MIN(margin, bb_scan_line(scan, at)->indent);
    if (part.count > room) {
        part.worths = bb_arena_alloc(bb_scan_arena(scan), (size_t)part.count, sizeof(*part.worths));
        choose_lines(&part, BB_MAX(BB_MIN(focus - part.first, part.count - 1), 0));
    }
    for (int i = 0; i < part.count; i++, put++) {
        const struct bb_line *line = bb_scan_line(scan, part.first + i);
        bool wide = part.first + i == focus || out->len < LARGE_EXCERPT_BYTES;
        int gap = 0;
        bool is_blank = true;
        for (; part.worths && is_hidden(&part, i + gap); gap++)
            is_blank &= !*bb_scan_body(scan, part.first + i + gap);
        if (gap) {
            put_line(out,
                     is_blank ? "" : bb_text_format(bb_scan_arena(scan), "[... %d lines ...]", gap),
                     WIDE_LINE_BYTES);
            i += gap - 1;
        } else if (line) {
            put_line(out, line->text + BB_MIN(margin, line->indent),
                     wide ? WIDE_LINE_BYTES : NARROW_LINE_BYTES);
        }
    }
    return put;
}

const char *bb_excerpt_of(struct bb_scan *scan, const struct bb_draft *draft,
                          struct bb_arena *arena)
{
    struct bb_buf text = {0};
    struct bb_buf second = {0};
    struct bb_lines lines = {draft->first, draft->last - draft->first + 1};
    bool second_leads = draft->also.first < draft->first;
    size_t first_line = bb_window_line_number(scan->window) + (size_t)draft->first;
    int room = BB_EXCERPT_LINES;
    if (!draft->test && scan->command.line > 0 && scan->command.line < first_line &&
        scan->command.phase == scan->ledger.now.phase) {
        put_line(&text, scan->command.text, NARROW_LINE_BYTES);
        room--;
    }
    if (draft->also.count > 0) {
        int focus = draft->also.first + (second_leads ? 0 : draft->also.count - 1);
        room -= 1 + put_part(scan, &second, draft->also, focus,
                             room - 1 - BB_MIN(lines.count, (int)FIRST_PART_LINES));
    }
    if (second.len && second_leads)
        bb_buf_printf(&text, "%s%s\n[...]", text.len ? "\n" : "", second.data);
    put_part(scan, &text, lines, draft->focus, room);
    if (second.len && !second_leads)
        bb_buf_printf(&text, "\n[...]\n%s", second.data);
    const char *excerpt = bb_text_utf8(arena, bb_buf_text(&text), text.len);
    bb_buf_release(&text);
    bb_buf_release(&second);
    return excerpt;
}

const char *bb_excerpt_append(struct bb_arena *arena, const char *excerpt, const char *more)
{
    struct bb_texts lines = bb_text_split(arena, excerpt, '\n');
    struct bb_texts added = bb_text_split(arena, bb_text_utf8(arena, more, strlen(more)), '\n');
    size_t room = BB_EXCERPT_LINES - BB_MIN(lines.len + 1, (size_t)BB_EXCERPT_LINES);
    size_t count = BB_MIN(added.len, BB_MAX(room, (size_t)APPENDED_LINES));
    /* A traceback has its error at the end, so the room comes from the middle. */
    if (lines.len + 1 + count > BB_EXCERPT_LINES) {
        size_t half = (BB_EXCERPT_LINES - 2 - count) / 2;
        memmove(lines.items + half + 1, lines.items + lines.len - half, half * sizeof(char *));
        lines.items[half] = "[...]";
        lines.len = 2 * half + 1;
    }
    BB_PUSH(arena, &lines, "[...]");
    for (size_t i = added.len - count; i < added.len; i++)
        BB_PUSH(arena, &lines, added.items[i]);
    return bb_texts_join(arena, &lines, "\n");
}
