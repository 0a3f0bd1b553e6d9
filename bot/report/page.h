/* A report is told once, onto a page that is either Markdown or a terminal's text. */
#pragma once

#include "bisectbot/base/buf.h"
#include "bisectbot/report/report.h"

/* How much is shown. A comment that is too long is told again with less. */
struct bb_page_limits {
    size_t findings, items, block_lines, line_bytes;
};

struct bb_page {
    struct bb_arena *arena;
    const struct bb_report *report;
    struct bb_render_options options;
    bool markdown;
    struct bb_page_limits limits;
    struct bb_buf out;
    bool in_list;
};

/* words.c: these turn outside text into markup, which is safe to join with spaces or punctuation.
 */

const char *bb_page_text(const struct bb_page *page, const char *text);
const char *bb_page_code(const struct bb_page *page, const char *text);
/* Short, and a link if `repo` is known. */
const char *bb_page_commit(const struct bb_page *page, const char *commit, const char *repo);
/* Its commit, subject and pull request, as far as they are known. */
const char *bb_page_change(const struct bb_page *page, const struct bb_change *change);
/* "3 commits". */
const char *bb_page_count(const struct bb_page *page, size_t count, const char *noun);
/* Redacted, free of control codes and cut to the limit, but not yet markup. */
const char *bb_page_clip(const struct bb_page *page, const char *line);
const char *bb_page_strong(const struct bb_page *page, const char *markup);

/* statements.c */

const char *bb_page_statements(const struct bb_page *page, const struct bb_statements *list);
/* The name of a piece of advice, or NULL for any other statement. */
const char *bb_statement_name(const struct bb_statement *statement);

/* page.c: these take markup, except for blocks. */

void bb_page_heading(struct bb_page *page, int level, const char *markup);
void bb_page_paragraph(struct bb_page *page, const char *markup);
BB_PRINTF(3, 4) void bb_page_fact(struct bb_page *page, const char *label, const char *format, ...);
/* A fact that is never wrapped, so that it can be copied. */
void bb_page_command(struct bb_page *page, const char *label, const char *command);
BB_PRINTF(2, 3) void bb_page_item(struct bb_page *page, const char *format, ...);
/* Whether item `index` of `count` is within `limit`. At the first that is not, says how many are
 * left. */
bool bb_page_has_room(struct bb_page *page, size_t index, size_t count, size_t limit);
void bb_page_block(struct bb_page *page, const char *language, const char *text);
/* A section that is folded away in Markdown. Its title holds no outside text. */
void bb_page_open(struct bb_page *page, const char *title);
void bb_page_close(struct bb_page *page);

/* headline.c */

const char *bb_page_headline(const struct bb_page *page);
/* A finding's own heading, where there are several. */
const char *bb_page_finding_title(const struct bb_page *page, const struct bb_finding *finding);

/* finding.c */

/* Whether it has yet to name the commit that its cause calls for. */
bool bb_finding_is_open(const struct bb_finding *finding);
/* What to do, in plain text; or NULL. */
const char *bb_finding_advice(struct bb_arena *arena, const struct bb_finding *finding);
/* The tests of all its failures, once each. */
struct bb_texts bb_finding_tests(struct bb_arena *arena, const struct bb_finding *finding);
/* Its three parts: the cause and what to do, the error, and what is folded away. */
void bb_page_verdict(struct bb_page *page, const struct bb_finding *finding);
void bb_page_failure(struct bb_page *page, const struct bb_finding *finding);
void bb_page_details(struct bb_page *page, const struct bb_finding *finding);

/* evidence.c */

void bb_page_range(struct bb_page *page);
void bb_page_suspects(struct bb_page *page);
void bb_page_drifts(struct bb_page *page, const char *title, const struct bb_drifts *all);
void bb_page_moved(struct bb_page *page);
void bb_page_evidence(struct bb_page *page);
