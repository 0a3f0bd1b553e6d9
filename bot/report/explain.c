#include "bisectbot/report/explain.h"

#include "bisectbot/log/judge.h"
#include "json.h"
#include "page.h"

#include <string.h>

enum {
    CLUES_SHOWN = 8,
    TESTS_SHOWN = 5,
    VERSIONS_SHOWN = 12,
};

static const struct bb_page_limits limits = {
    .findings = 5, .items = 20, .block_lines = 40, .line_bytes = 400};

static json_t *mentions_json(const struct bb_mentions *mentions)
{
    json_t *object = json_object();
    BB_EACH (const struct bb_mention, mention, mentions)
        json_object_set_new(object, mention->name, bb_json_text(mention->value));
    return object;
}

static json_t *failures_json(const struct bb_failures *failures)
{
    json_t *array = json_array();
    BB_EACH (const struct bb_failure, failure, failures)
        json_array_append_new(array, bb_json_failure(failure));
    return array;
}

const char *bb_explanation_json(struct bb_arena *arena, const struct bb_explanation *explanation)
{
    const struct bb_reading *reading = &explanation->reading;
    json_t *drifted = json_array();
    BB_EACH (const struct bb_drift, drift, &explanation->drifted)
        json_array_append_new(drifted, bb_json_drift(drift));
    json_t *all = json_pack("{s:i, s:o}", "schema", BB_REPORT_SCHEMA, "failures",
                            failures_json(&reading->failures));
    json_object_set_new(all, "swallowed", failures_json(&reading->swallowed));
    json_object_set_new(all, "omitted", json_integer((json_int_t)reading->omitted));
    json_object_set_new(all, "versions", mentions_json(&reading->versions));
    json_object_set_new(all, "missing", mentions_json(&reading->missing));
    json_object_set_new(all, "commits", mentions_json(&reading->commits));
    json_object_set_new(all, "drifted", drifted);
    return bb_json_finish(arena, all);
}

static void put_list(struct bb_page *page, const char *label, const struct bb_texts *texts,
                     size_t limit)
{
    struct bb_texts shown = {0};
    for (size_t i = 0; i < BB_MIN(texts->len, limit); i++)
        BB_PUSH(page->arena, &shown, bb_page_code(page, texts->items[i]));
    if (texts->len > limit)
        BB_PUSH(page->arena, &shown,
                bb_text_format(page->arena, "and %zu more", texts->len - limit));
    if (shown.len)
        bb_page_fact(page, label, "%s", bb_texts_join(page->arena, &shown, ", "));
}

static void put_shadow(struct bb_page *page, const struct bb_reading *reading,
                       const struct bb_failure *failure)
{
    BB_EACH (const struct bb_mention, package, &reading->versions) {
        const char *folder = bb_reading_shadow(page->arena, reading, failure, package->name);
        if (!folder)
            continue;
        bb_page_fact(page, "Shadowed",
                     "this ran a copy of %s in %s, not the one that the job set up",
                     bb_page_code(page, package->name), bb_page_code(page, folder));
        return;
    }
}

static void put_failure(struct bb_page *page, const struct bb_reading *reading, size_t index)
{
    const struct bb_failure *failure = &reading->failures.items[index];
    struct bb_texts clues = failure->clues;
    clues.len = BB_MIN(clues.len, (size_t)CLUES_SHOWN);
    const char *label = failure->unidentified ? "Cause not identified" : "Root cause";
    bb_page_heading(page, index ? 2 : 1,
                    bb_text_format(page->arena, "%s: %s", index ? "Also" : label,
                                   bb_page_code(page, failure->summary)));
    bb_page_fact(page, "Kind", "%s, at line %zu%s", bb_failure_kind_name(failure->kind),
                 failure->first_line, failure->in_baseline ? "; the baseline has it too" : "");
    put_list(page, "Tests", &failure->tests, TESTS_SHOWN);
    put_list(page, "Clues", &clues, CLUES_SHOWN);
    if (failure->note)
        bb_page_fact(page, "Note", "%s", bb_page_text(page, failure->note));
    put_shadow(page, reading, failure);
    bb_page_block(page, NULL, failure->excerpt);
}

static void put_summaries(struct bb_page *page, const char *title,
                          const struct bb_failures *failures, size_t from)
{
    if (failures->len <= from)
        return;
    bb_page_open(page, title);
    for (size_t i = 0; bb_page_has_room(page, i, failures->len - from, limits.items); i++)
        bb_page_item(page, "line %zu: %s", failures->items[from + i].first_line,
                     bb_page_code(page, failures->items[from + i].summary));
    bb_page_close(page);
}

/* Nightlies and source builds come first: they are what a roll moves. */
static void put_mentions(struct bb_page *page, const char *label,
                         const struct bb_mentions *mentions)
{
    struct bb_texts texts = {0};
    for (int moving = 1; moving >= 0; moving--)
        BB_EACH (const struct bb_mention, mention, mentions)
            if ((mention->value[strspn(mention->value, "0123456789.")] != '\0') == moving)
                BB_PUSH(page->arena, &texts,
                        bb_text_format(page->arena, "%s %s", mention->name, mention->value));
    put_list(page, label, &texts, VERSIONS_SHOWN);
}

static const char *render(struct bb_page page, const struct bb_explanation *explanation)
{
    const struct bb_reading *reading = &explanation->reading;
    if (!reading->failures.len)
        bb_page_heading(&page, 1,
                        bb_text_format(page.arena, "Nothing fails in this log of %s",
                                       bb_page_count(&page, reading->lines, "line")));
    for (size_t i = 0; i < BB_MIN(reading->failures.len, limits.findings); i++)
        put_failure(&page, reading, i);
    put_summaries(&page, "More failures", &reading->failures, limits.findings);
    if (reading->omitted)
        bb_page_paragraph(&page, "Some errors may be missing, because the log has a gap or holds "
                                 "more distinct errors than bisectbot keeps.");
    put_summaries(&page, "Errors that the job went past", &reading->swallowed, 0);
    bb_page_drifts(&page, "What changed since the baseline", &explanation->drifted);
    put_mentions(&page, "Versions", &reading->versions);
    put_mentions(&page, "Not found", &reading->missing);
    put_mentions(&page, "Commits", &reading->commits);
    return bb_buf_finish(&page.out, page.arena);
}

const char *bb_explanation_terminal(struct bb_arena *arena,
                                    const struct bb_explanation *explanation,
                                    const struct bb_render_options *options)
{
    struct bb_report none = {0};
    return render(
        (struct bb_page){.arena = arena, .report = &none, .options = *options, .limits = limits},
        explanation);
}

const char *bb_explanation_markdown(struct bb_arena *arena,
                                    const struct bb_explanation *explanation,
                                    const struct bb_render_options *options)
{
    struct bb_report none = {0};
    return render((struct bb_page){.arena = arena,
                                   .report = &none,
                                   .options = *options,
                                   .limits = limits,
                                   .markdown = true},
                  explanation);
}
