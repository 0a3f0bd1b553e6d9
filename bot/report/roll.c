#include "bisectbot/report/roll.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/report/escape.h"
#include "bisectbot/report/wrap.h"
#include "json.h"

enum {
    LISTED_MAX = 10,
    LINE_MAX_BYTES = 400,
    NOTES_MAX = 5, /* with the two above, this leaves a comment's room to the report */
};

static const char *const status_names[] = {
    [BB_ROLL_CURRENT] = "current",
    [BB_ROLL_PLANNED] = "planned",
    [BB_ROLL_ROLLED] = "rolled",
    [BB_ROLL_BLOCKED] = "blocked",
};

static const char *end_name(struct bb_arena *arena, const struct bb_end *end)
{
    return end->version ? end->version
                        : bb_text_format(arena, "%.10s", end->commit ? end->commit : "its pin");
}

const char *bb_roll_title(struct bb_arena *arena, const struct bb_roll *roll)
{
    if (!roll->package)
        return bb_text_format(arena, "Update %zu package%s", roll->moved.len,
                              bb_text_plural(roll->moved.len));
    return bb_text_format(arena, "Roll %s to %s", roll->package, end_name(arena, &roll->to));
}

static json_t *json_end(const struct bb_end *end)
{
    if (!end->commit && !end->version)
        return json_null();
    return json_pack("{s:o, s:o}", "commit", bb_json_text(end->commit), "version",
                     bb_json_text(end->version));
}

static json_t *json_moved(const struct bb_roll *roll)
{
    json_t *list = json_array();
    BB_EACH (const struct bb_drift, move, &roll->moved)
        json_array_append_new(
            list, json_pack("{s:o, s:o, s:o}", "package", bb_json_text(move->name), "from",
                            bb_json_text(move->before), "to", bb_json_text(move->after)));
    return list;
}

static const char *constraint_of(struct bb_arena *arena, const struct bb_hold *hold)
{
    return hold->specifier ? bb_text_format(arena, "%s%s", hold->package, hold->specifier) : NULL;
}

static json_t *json_held(struct bb_arena *arena, const struct bb_roll *roll)
{
    json_t *list = json_array();
    BB_EACH (const struct bb_hold, hold, &roll->held) {
        const struct bb_finding *finding = hold->finding;
        json_array_append_new(
            list,
            json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "package", bb_json_text(hold->package),
                      "version", bb_json_text(hold->version), "newest", bb_json_text(hold->newest),
                      "constraint", bb_json_text(constraint_of(arena, hold)), "first_bad_version",
                      bb_json_text(finding ? finding->first_bad_version : NULL), "failure",
                      bb_json_text(finding ? finding->failure.summary : NULL)));
    }
    return list;
}

const char *bb_roll_json(struct bb_arena *arena, const struct bb_roll *roll)
{
    json_t *report = roll->report ? json_loads(bb_report_json(arena, roll->report), 0, NULL) : NULL;
    json_t *pull = roll->pull ? json_pack("{s:I, s:o}", "number", (json_int_t)roll->pull, "url",
                                          bb_json_text(roll->pull_url))
                              : NULL;
    return bb_json_finish(
        arena, json_pack("{s:i, s:s, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o?, s:o?}",
                         "schema", BB_REPORT_SCHEMA, "status", status_names[roll->status],
                         "package", bb_json_text(roll->package), "from", json_end(&roll->from),
                         "to", json_end(&roll->to), "newest", json_end(&roll->newest), "siblings",
                         bb_json_texts(&roll->siblings), "moved", json_moved(roll), "held",
                         json_held(arena, roll), "files", bb_json_texts(&roll->files), "exported",
                         bb_json_texts(&roll->exported), "notes", bb_json_texts(&roll->notes),
                         "pull_request", pull, "report", report));
}

static const char *packages_headline(struct bb_arena *arena, const struct bb_roll *roll)
{
    if (roll->status == BB_ROLL_CURRENT)
        return "No package has a newer version that the project allows";
    if (roll->status == BB_ROLL_BLOCKED)
        return roll->unexplained ? "No package moves: the newest versions fail, and no package "
                                   "could be held back to make them pass"
                                 : "No package moves: all that have newer versions are held back";
    return bb_text_format(
        arena, "%s %zu package%s%s",
        roll->status == BB_ROLL_PLANNED ? "Would try to update" : "Updated", roll->moved.len,
        bb_text_plural(roll->moved.len),
        roll->held.len ? bb_text_format(arena, ", and held back %zu", roll->held.len) : "");
}

static const char *headline(struct bb_arena *arena, const struct bb_roll *roll)
{
    if (!roll->package)
        return packages_headline(arena, roll);
    const char *from = end_name(arena, &roll->from);
    const char *newest = end_name(arena, &roll->newest);
    if (roll->status == BB_ROLL_CURRENT)
        return bb_text_format(arena, "%s stays at %s: there is nothing to roll to", roll->package,
                              from);
    if (roll->status == BB_ROLL_BLOCKED)
        return bb_text_format(arena, "%s stays at %s: the roll to %s is blocked", roll->package,
                              from, newest);
    return bb_text_format(arena, "%s %s from %s to %s%s",
                          roll->status == BB_ROLL_PLANNED ? "Would try to roll" : "Rolled",
                          roll->package, from, end_name(arena, &roll->to),
                          roll->newest_fails ? bb_text_format(arena, ", since %s fails", newest)
                                             : "");
}

static void add_list(struct bb_arena *arena, struct bb_texts *lines, const char *label,
                     const struct bb_texts *items)
{
    struct bb_texts shown = {items->items, BB_MIN(items->len, (size_t)LISTED_MAX), 0};
    size_t more = items->len - shown.len;
    if (shown.len)
        BB_PUSH(arena, lines,
                bb_text_format(arena, "%s: `%s`%s", label, bb_texts_join(arena, &shown, "`, `"),
                               more ? bb_text_format(arena, " and %zu more", more) : ""));
}

static const char *why_held(struct bb_arena *arena, const struct bb_hold *hold)
{
    const struct bb_finding *finding = hold->finding;
    const char *summary = finding->failure.summary;
    return bb_text_format(
        arena, "Held back with `%s`, because %s fails%s", constraint_of(arena, hold),
        finding->first_bad_version
            ? bb_text_format(arena, "%s %s", hold->package, finding->first_bad_version)
            : "a later version",
        summary ? bb_text_format(arena, ": `%s`", bb_text_replace(arena, summary, "`", "'")) : "");
}

static const char *describe_move(struct bb_arena *arena, const struct bb_drift *move)
{
    if (move->before && move->after)
        return bb_text_format(arena, "%s %s to %s", move->name, move->before, move->after);
    if (move->after)
        return bb_text_format(arena, "%s %s (new)", move->name, move->after);
    return move->before ? bb_text_format(arena, "%s (removed)", move->name) : move->name;
}

static struct bb_texts details(struct bb_arena *arena, const struct bb_roll *roll)
{
    struct bb_texts lines = {0}, behind = {0}, moves = {0};
    BB_EACH (const struct bb_hold, hold, &roll->held)
        if (!hold->finding)
            BB_PUSH(arena, &behind, hold->package);
        else if (lines.len < LISTED_MAX)
            BB_PUSH(arena, &lines, why_held(arena, hold));
    add_list(arena, &lines, "Held back as a result", &behind);
    BB_EACH (const struct bb_drift, move, &roll->moved)
        BB_PUSH(arena, &moves, describe_move(arena, move));
    add_list(arena, &lines, "Moved", &moves);
    if (roll->to.commit)
        BB_PUSH(arena, &lines, bb_text_format(arena, "Commit: `%s`", roll->to.commit));
    add_list(arena, &lines, "With", &roll->siblings);
    add_list(arena, &lines, "Files", &roll->files);
    add_list(arena, &lines, "Exported", &roll->exported);
    if (roll->pull_url)
        BB_PUSH(arena, &lines, bb_text_format(arena, "Pull request: %s", roll->pull_url));
    return lines;
}

static void put_wrapped(struct bb_arena *arena, struct bb_buf *out, const char *lead,
                        const char *text, const struct bb_render_options *options)
{
    text = bb_escape_terminal(arena, bb_redact_values(arena, text, &options->secrets));
    bb_buf_puts(out, bb_wrap(arena, lead, lead[0] ? 4 : 0, text));
}

const char *bb_roll_terminal(struct bb_arena *arena, const struct bb_roll *roll,
                             const struct bb_render_options *options)
{
    struct bb_buf out = {0};
    struct bb_texts lines = details(arena, roll);
    put_wrapped(arena, &out, "", headline(arena, roll), options);
    BB_EACH (const char *, line, &lines)
        put_wrapped(arena, &out, "  ", bb_text_replace(arena, *line, "`", ""), options);
    BB_EACH (const char *, note, &roll->notes)
        put_wrapped(arena, &out, "  Note: ", *note, options);
    const char *text = bb_buf_finish(&out, arena);
    if (!roll->report)
        return text;
    return bb_text_format(arena, "%s\n%s", text, bb_report_terminal(arena, roll->report, options));
}

const char *bb_roll_markdown(struct bb_arena *arena, const struct bb_roll *roll,
                             const struct bb_render_options *options)
{
    struct bb_buf out = {0};
    struct bb_texts lines = details(arena, roll);
    for (size_t i = 0; i < BB_MIN(roll->notes.len, (size_t)NOTES_MAX); i++)
        BB_PUSH(arena, &lines, roll->notes.items[i]);
    bb_buf_printf(&out, "### %s\n", bb_markdown_text(arena, headline(arena, roll)));
    BB_EACH (const char *, line, &lines)
        bb_buf_printf(
            &out, "- %s\n",
            bb_markdown_text(arena, bb_text_format(arena, "%.*s", LINE_MAX_BYTES, *line)));
    if (roll->report)
        bb_buf_printf(&out, "\n%s", bb_report_markdown(arena, roll->report, options));
    return bb_redact_values(arena, bb_buf_finish(&out, arena), &options->secrets);
}
