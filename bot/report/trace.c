#include "bisectbot/report/trace.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/units.h"
#include "bisectbot/report/escape.h"
#include "bisectbot/report/report.h"
#include "bisectbot/report/wrap.h"
#include "json.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

static const char *const event_names[] = {
    [BB_LANDING_LAND] = "land",
    [BB_LANDING_REVERT] = "revert",
    [BB_LANDING_RELAND] = "reland",
};

const char *bb_trace_json(struct bb_arena *arena, const struct bb_trace *trace)
{
    json_t *events = json_array();
    BB_EACH (const struct bb_landing, landing, &trace->landings) {
        json_t *event = json_pack("{s:s, s:s}", "event", event_names[landing->kind], "time",
                                  bb_time_text(arena, landing->time));
        json_object_update_new(event, bb_json_change(&landing->change));
        json_array_append_new(events, event);
    }
    json_t *companions = json_array();
    BB_EACH (const struct bb_companion, companion, &trace->companions)
        json_array_append_new(companions, bb_json_companion(companion));
    return bb_json_finish(arena, json_pack("{s:i, s:o, s:o, s:o, s:o}", "schema", BB_REPORT_SCHEMA,
                                           "asked", bb_json_change(&trace->asked), "events", events,
                                           "companions", companions, "upstream_error",
                                           bb_json_text(trace->unreachable)));
}

static const char *headline(struct bb_arena *arena, const struct bb_trace *trace)
{
    const struct bb_change *asked = &trace->asked;
    const char *name = asked->commit ? bb_text_format(arena, "%.10s", asked->commit)
                                     : bb_text_format(arena, "%s#%" PRId64,
                                                      asked->repo ? asked->repo : "", asked->pr);
    if (trace->unreachable)
        return bb_text_format(arena, "The landings of %s are unknown: %s", name,
                              trace->unreachable);
    if (!trace->landings.len)
        return bb_text_format(arena, "%s has not landed on %s", name, trace->branch);
    static const char *const states[] = {
        [BB_LANDING_LAND] = "landed, and has not been reverted",
        [BB_LANDING_REVERT] = "was reverted, and has not relanded",
        [BB_LANDING_RELAND] = "was reverted, and has relanded",
    };
    return bb_text_format(arena, "The change of %s %s", name,
                          states[trace->landings.items[trace->landings.len - 1].kind]);
}

static const char *companion_name(struct bb_arena *arena, const struct bb_companion *companion)
{
    const struct bb_change *change = &companion->change;
    struct bb_texts parts = {0};
    if (change->pr)
        BB_PUSH(arena, &parts, bb_text_format(arena, "#%" PRId64, change->pr));
    if (companion->open)
        BB_PUSH(arena, &parts, "(open)");
    else
        BB_PUSH(arena, &parts, bb_text_format(arena, "%.10s", change->commit));
    if (change->subject)
        BB_PUSH(arena, &parts, change->subject);
    return bb_texts_join(arena, &parts, " ");
}

static const char *companions_heading(const struct bb_trace *trace)
{
    return trace->companions.len ? "Changes in this project that are tied to it, likeliest first:"
                                 : "No change in this project is tied to it.";
}

static void put_wrapped(struct bb_arena *arena, struct bb_buf *out, const char *lead,
                        const char *text)
{
    bb_buf_puts(out, bb_wrap(arena, lead, strlen(lead), bb_escape_terminal(arena, text)));
}

const char *bb_trace_terminal(struct bb_arena *arena, const struct bb_trace *trace)
{
    struct bb_buf out = {0};
    put_wrapped(arena, &out, "", headline(arena, trace));
    BB_EACH (const struct bb_landing, landing, &trace->landings)
        put_wrapped(arena, &out,
                    bb_text_format(arena, "  %.10s  %-6s  %.10s ",
                                   bb_time_text(arena, landing->time), event_names[landing->kind],
                                   landing->change.commit),
                    landing->change.subject);
    bb_buf_printf(&out, "\n%s\n", companions_heading(trace));
    BB_EACH (const struct bb_companion, companion, &trace->companions) {
        put_wrapped(arena, &out, "  ", companion_name(arena, companion));
        put_wrapped(arena, &out, "      ", companion->evidence);
    }
    return bb_buf_finish(&out, arena);
}

const char *bb_trace_markdown(struct bb_arena *arena, const struct bb_trace *trace)
{
    struct bb_buf out = {0};
    bb_buf_printf(&out, "### %s\n", bb_markdown_text(arena, headline(arena, trace)));
    BB_EACH (const struct bb_landing, landing, &trace->landings)
        bb_buf_printf(&out, "- %.10s **%s** `%.10s` %s\n", bb_time_text(arena, landing->time),
                      event_names[landing->kind], landing->change.commit,
                      bb_markdown_code(arena, landing->change.subject));
    bb_buf_printf(&out, "\n%s\n", companions_heading(trace));
    BB_EACH (const struct bb_companion, companion, &trace->companions)
        bb_buf_printf(&out, "- %s: %s\n", bb_markdown_code(arena, companion_name(arena, companion)),
                      bb_markdown_text(arena, companion->evidence));
    return bb_buf_finish(&out, arena);
}
