/* A job's report in each format. The JSON holds all of it, so the others can be made again later.
 */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/model/report.h"

enum {
    BB_REPORT_SCHEMA = 1,
    /* GitHub takes 65,536 bytes. The rest is left for a hidden marker and a line or two. */
    BB_REPORT_MARKDOWN_MAX = 60000,
};

/* Zeroed options, or NULL, ask for every default. */
struct bb_render_options {
    struct bb_texts secrets; /* values to redact, beside whatever has the shape of a token */
    bool color;              /* terminal */
    const char *server_url;  /* Markdown: where `repo` is; default https://github.com */
    const char *repo;        /* Markdown: the OWNER/NAME that it is posted in, if known */
    /* In a thread, the command that continues a stopped job. Advice then names commands too, in
     * place of flags. */
    const char *resume;
};

const char *bb_report_json(struct bb_arena *arena, const struct bb_report *report);
/* Reads what bb_report_json wrote. */
int bb_report_parse(struct bb_arena *arena, const char *json, size_t len, struct bb_report *report,
                    struct bb_error *err);

/* A comment of at most BB_REPORT_MARKDOWN_MAX bytes. A running job gets the progress form. */
const char *bb_report_markdown(struct bb_arena *arena, const struct bb_report *report,
                               const struct bb_render_options *options);
const char *bb_report_terminal(struct bb_arena *arena, const struct bb_report *report,
                               const struct bb_render_options *options);
/* Markdown for the tracker of each project at fault, or NULL if the report blames none. Here
 * `options->repo` names the downstream. */
const char *bb_report_upstream_issue(struct bb_arena *arena, const struct bb_report *report,
                                     const struct bb_render_options *options);
/* The answer as one line of plain text, for titles and lists. */
const char *bb_report_headline(struct bb_arena *arena, const struct bb_report *report);
/* Plain sentences for a terminal, or NULL if there are none. */
const char *bb_statements_text(struct bb_arena *arena, const struct bb_statements *list);
