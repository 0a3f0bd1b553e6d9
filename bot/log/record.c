/* From a draft to a failure. */
#include "clues.h"
#include "diagnose.h"
#include "excerpt.h"
#include "signature.h"
#include "traceback.h"

#include <string.h>

enum {
    SUMMARY_BYTES_MAX = 300,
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

/* Every failed comparison passes through the same line of numpy.testing or torch.testing, so the
 * place is that of its caller. Without source text, only the line's number tells places apart. */
static const char *place_of(struct bb_scan *scan, const struct bb_draft *draft)
{
    static const char literal[] =
        "\\b[rbfRBF]{1,2}(?=[\"'])|\"(?:\\\\.|[^\"\\\\])*\"|'(?:\\\\.|[^'\\\\])*'"
        "|-?\\b\\d[\\w.]*|\\s+#\\s.*|\\s";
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
    const char *file = raiser->path + strlen(raiser->path);
    while (file > raiser->path && !strchr("/\\", file[-1]))
        file--;
    const char *text =
        raiser->code
            ? bb_regex_replace(arena, bb_patterns_get(&scan->patterns, literal), raiser->code, "")
            : bb_text_format(arena, "%zu", raiser->line);
    return bb_text_format(arena, "%s:%s:%s", file, raiser->function ? raiser->function : "", text);
}

/* Settles the draft's kind and gist, and returns its signature. */
static uint64_t identify(struct bb_scan *scan, struct bb_draft *draft)
{
    struct bb_arena *arena = bb_scan_arena(scan);
    if (!draft->declared)
        bb_diagnose(scan, draft);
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
        .unidentified = !*draft->gist,
        .place = keep(arena, place_of(scan, draft), BB_LINE_MAX),
        .note = keep(arena, draft->note, BB_LINE_MAX),
        .clues = bb_clues_of(scan, draft, arena),
        .first_line = BB_MAX(here + (size_t)BB_MIN(draft->first, draft->last), 1),
        .last_line = BB_MAX(here + (size_t)draft->last, 1),
        .runs_before = scan->tally.ended,
    };
    keep_frames(arena, &draft->frames, failure);
}

void bb_scan_describe(struct bb_scan *scan, struct bb_draft *draft, struct bb_arena *arena,
                      struct bb_failure *failure)
{
    fill(scan, draft, identify(scan, draft), arena, failure);
}

struct bb_entry *bb_scan_record(struct bb_scan *scan, struct bb_draft *draft)
{
    if (bb_scan_is_ignored(scan, bb_scan_body(scan, draft->focus)) ||
        bb_scan_is_ignored(scan, draft->message))
        return NULL;
    uint64_t key = identify(scan, draft);
    struct bb_entry *entry = bb_ledger_enter(&scan->ledger, draft, key);
    if (entry && !entry->failure.signature) {
        fill(scan, draft, key, &entry->arena, &entry->failure);
        entry->line = bb_window_line_number(scan->window);
    }
    if (draft->test) {
        bb_tally_explain(&scan->tally, draft->test);
        if (entry)
            bb_ledger_add_test(&scan->ledger, entry, draft->test);
    }
    return entry;
}
