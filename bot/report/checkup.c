#include "bisectbot/report/checkup.h"

#include "bisectbot/report/escape.h"
#include "bisectbot/report/report.h"
#include "bisectbot/report/wrap.h"
#include "json.h"

enum {
    DETAIL_COLUMN = 24
};

static const char *const health_names[] = {
    [BB_HEALTH_OK] = "ok", [BB_HEALTH_WARNING] = "warning", [BB_HEALTH_FAILED] = "failed"};

size_t bb_checks_count(const struct bb_checks *checks, enum bb_health health)
{
    size_t count = 0;
    BB_EACH (const struct bb_check, check, checks)
        count += check->health == health;
    return count;
}

static const char *wrapped(struct bb_arena *arena, const char *lead, const char *text,
                           const struct bb_texts *secrets)
{
    text = bb_escape_terminal(arena, bb_redact_values(arena, text, secrets));
    return bb_wrap(arena, lead, DETAIL_COLUMN,
                   bb_text_replace(arena, bb_text_trim(arena, text), "\n", " "));
}

const char *bb_check_terminal(struct bb_arena *arena, const struct bb_check *check,
                              const struct bb_texts *secrets)
{
    const char *lead =
        bb_text_format(arena, "%-8s %-14s ", health_names[check->health], check->subject);
    const char *text = wrapped(arena, lead, check->detail, secrets);
    if (check->cure) {
        lead = bb_text_format(arena, "%*shint: ", DETAIL_COLUMN, "");
        text = bb_text_format(arena, "%s%s", text, wrapped(arena, lead, check->cure, secrets));
    }
    return bb_escape_terminal(arena, text);
}

const char *bb_checks_json(struct bb_arena *arena, const struct bb_checks *checks)
{
    json_t *list = json_array();
    BB_EACH (const struct bb_check, check, checks)
        json_array_append_new(
            list, json_pack("{so ss so so}", "subject", bb_json_text(check->subject), "health",
                            health_names[check->health], "detail", bb_json_text(check->detail),
                            "cure", bb_json_text(check->cure)));
    return bb_json_finish(arena, json_pack("{si so}", "schema", BB_REPORT_SCHEMA, "checks", list));
}
