#include "record.h"

#include "clues.h"
#include "diagnose.h"
#include "excerpt.h"
#include "signature.h"
#include "traceback.h"

#include <string.h>

enum {
    SUMMARY_BYTES_MAX = 300,
    PLAIN_ERROR_LINES = 40,
    FRAMES_MAX = 24,
    FRAME_TEXT_BYTES_MAX = 300,
};

static const char *keep(struct bb_arena *arena, const char *text, size_t limit)
{
    if (!text)
        return NULL;
    size_t len = strnlen(text, limit);
    while (len && (text[len] & 0xc0) == 0x80)
        len--;
    const char *kept = bb_text_utf8(arena, text, len);
    return text[len] ? bb_text_format(arena, "%s...", kept) : kept;
}

static void keep_frames(struct bb_arena *arena, const struct bb_frames *frames,
                        struct bb_failure *failure)
{
    for (size_t i = 0; i < BB_MIN(frames->len, (size_t)FRAMES_MAX); i++) {
        const struct bb_frame *frame = &frames->items[i];
        BB_PUSH(arena, &failure->frames,
                (struct bb_frame){keep(arena, frame->path, FRAME_TEXT_BYTES_MAX),
                                  keep(arena, frame->function, FRAME_TEXT_BYTES_MAX),
                                  keep(arena, frame->code, FRAME_TEXT_BYTES_MAX), frame->line});
    }
}

/* Without source text, only the line's number tells places apart. */
static const char *frame_place(struct bb_scan *scan, const struct bb_frame *frame)
{
    static const char literal[] =
        "\\b[rbfRBF]{1,2}(?=[\"'])|\"(?:\\\\.|[^\"\\\\])*\"|'(?:\\\\.|[^'\\\\])*'"
        "|-?\\b\\d[\\w.]*|\\s+#\\s.*|\\s";
    struct bb_arena *arena = bb_scan_arena(scan);
    const char *file = frame->path + strlen(frame->path);
    while (file > frame->path && !strchr("/\\", file[-1]))
        file--;
    const char *text =
        frame->code
            ? bb_regex_replace(arena, bb_patterns_get(&scan->patterns, literal), frame->code, "")
            : bb_text_format(arena, "%zu", frame->line);
    return bb_text_format(arena, "%s:%s:%s", file, frame->function ? frame->function : "", text);
}

/* Every failed comparison passes through the same line of numpy.testing or torch.testing, so the
 * place is that of its caller. */
static const char *place_of(struct bb_scan *scan, const struct bb_draft *draft)
{
    struct bb_arena *arena = bb_scan_arena(scan);
    const struct bb_frame *raiser = NULL;
    if (draft->kind == BB_KIND_INFRA || draft->kind == BB_KIND_TIMEOUT)
        return NULL;
    BB_EACH (const struct bb_frame, frame, &draft->frames) {
        if (bb_frame_is_harness(scan, frame))
            continue;
        bool compares =
            bb_patterns_find(&scan->patterns, "[/\\\\]_?testing[/\\\\]", frame->path, NULL) &&
            !(frame->function && bb_text_starts(frame->function, "test"));
        if (!raiser || !compares)
            raiser = frame;
        if (!compares)
            break;
    }
    if (!raiser || (!raiser->code && !raiser->line))
        return NULL;
    /* A test's checks may all go through one helper, so its own line is part of the place. */
    const struct bb_frame *test = raiser;
    BB_EACH (const struct bb_frame, frame, &draft->frames)
        if (frame > raiser && frame->function && bb_text_starts(frame->function, "test"))
            test = frame;
    return bb_text_format(arena, "%s %s", frame_place(scan, raiser), frame_place(scan, test));
}

/* Settles the draft's kind and gist, and returns its signature. */
static uint64_t identify(struct bb_scan *scan, struct bb_draft *draft)
{
    struct bb_arena *arena = bb_scan_arena(scan);
    if (!draft->declared)
        bb_diagnose_failure(scan, draft);
    if (!draft->gist)
        draft->gist = bb_gist_of(arena, draft->message);
    bool by_test = draft->test && (draft->per_test || !*draft->gist);
    return bb_signature_key(arena, draft->gist, draft->qualifier,
                            by_test ? bb_test_name(arena, draft->test) : NULL);
}

static void fill(struct bb_scan *scan, const struct bb_draft *draft, uint64_t key,
                 struct bb_arena *arena, struct bb_failure *failure)
{
    size_t here = bb_window_line_number(scan->window);
    *failure = (struct bb_failure){
        .kind = draft->kind,
        .summary = keep(arena, draft->message, SUMMARY_BYTES_MAX),
        .excerpt = bb_excerpt_of(scan, draft, arena),
        .signature = bb_signature_text(arena, key),
        .gist = keep(arena, draft->gist, BB_LINE_MAX),
        .unidentified = !*draft->gist || draft->unidentified,
        .in_baseline = bb_scan_in_baseline(scan, key ^ bb_line_shape(draft->message)),
        .guess = draft->guess,
        .place = keep(arena, place_of(scan, draft), BB_LINE_MAX),
        .note = keep(arena, draft->note, BB_LINE_MAX),
        .clues = bb_clues_of(scan, draft, arena),
        .first_line = BB_MAX(here + (size_t)BB_MIN(draft->first, draft->last), 1),
        .last_line = BB_MAX(here + (size_t)draft->last, 1),
        .runs_before = scan->tally.ended,
    };
    failure->guess.others = bb_texts_copy(arena, &draft->guess.others);
    keep_frames(arena, &draft->frames, failure);
}

void bb_record_describe(struct bb_scan *scan, struct bb_draft *draft, struct bb_arena *arena,
                        struct bb_failure *failure)
{
    fill(scan, draft, identify(scan, draft), arena, failure);
}

struct bb_entry *bb_record(struct bb_scan *scan, struct bb_draft *draft)
{
    struct bb_ledger *ledger = &scan->ledger;
    size_t here = bb_window_line_number(scan->window);
    struct bb_span span = {here + (size_t)draft->first, here + (size_t)draft->last};
    bool by_format = draft->role == BB_ROLE_CAUSE || draft->role == BB_ROLE_MINOR;
    /* A test that is only named explains nothing, so the step's ending may look past it. */
    bool only_named = draft->test && draft->gist && !*draft->gist && draft->first == draft->last;
    if (by_format && !only_named)
        ledger->spans[ledger->span_count++ % BB_SPANS_MAX] = span;
    if ((by_format || draft->role == BB_ROLE_WRAPPER) &&
        (bb_scan_is_ignored(scan, bb_scan_body(scan, draft->focus)) ||
         bb_scan_is_ignored(scan, draft->message)))
        return NULL;
    uint64_t key = identify(scan, draft);
    /* All faults of the network have one key, so the message counts too. */
    if (scan->reads_baseline)
        bb_baseline_add(&scan->baseline, key ^ bb_line_shape(draft->message));
    struct bb_entry *entry = bb_ledger_enter(ledger, draft, key);
    if (entry && !entry->failure.signature) {
        fill(scan, draft, key, &entry->arena, &entry->failure);
        entry->line = draft->guess.made ? here + (size_t)draft->focus : here;
    }
    if (entry && !entry->ended_step)
        entry->latest_line = span.last;
    if (draft->test) {
        bb_tally_explain(&scan->tally, draft->test);
        if (entry)
            bb_ledger_add_test(ledger, entry, draft->test);
    }
    return entry;
}

int bb_record_plain_error(struct bb_scan *scan)
{
    struct bb_draft draft = {.kind = scan->format->kind, .message = bb_scan_own_group(scan, 1)};
    if (!draft.message)
        draft.message = bb_scan_body(scan, 0);
    draft.last = scan->format->end ? bb_scan_block(scan, 0, scan->format->end, PLAIN_ERROR_LINES)
                                   : bb_scan_indented(scan, 0, PLAIN_ERROR_LINES);
    draft.detail = bb_scan_join(scan, 1, draft.last);
    bb_record(scan, &draft);
    return draft.last;
}
