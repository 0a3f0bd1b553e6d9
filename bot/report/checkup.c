#include "bisectbot/report/checkup.h"

#include "bisectbot/report/escape.h"
#include "bisectbot/report/report.h"
#include "json.h"

static const char *const health_names[] = {
    [BB_HEALTH_OK] = "ok", [BB_HEALTH_WARNING] = "warning", [BB_HEALTH_FAILED] = "failed"};

size_t bb_checks_count(const struct bb_checks *checks, enum bb_health health)
{
    size_t count = 0;
    BB_EACH (const struct bb_check, check, checks)
        count += check->health == health;
    return count;
}

static const char *one_line(struct bb_arena *arena, const char *text)
{
    return bb_text_replace(arena, bb_text_trim(arena, text), "\n", " ");
}

const char *bb_check_terminal(struct bb_arena *arena, const struct bb_check *check)
{
    const char *text = bb_text_format(arena, "%-8s %-14s %s\n", health_names[check->health],
                                      check->subject, one_line(arena, check->detail));
    if (check->cure)
        text = bb_text_format(arena, "%s%23s cure: %s\n", text, "", one_line(arena, check->cure));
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
