#include "settings.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/embedded.h"

#include <string.h>

enum {
    SUMMARY_VALUE_MAX = 100
};

/* Without the characters that would end a line, or that YAML refuses. */
static const char *printable(struct bb_arena *arena, const char *text)
{
    struct bb_regex *others = bb_regex_must("[\\x00-\\x08\\n-\\x1f\\x7f]|\\xc2[\\x80-\\xa0]|"
                                            "\\xe2\\x80[\\xa8\\xa9]|\\xef\\xbf[\\xbd-\\xbf]");
    text = bb_regex_replace(arena, others, bb_text_utf8(arena, text, strlen(text)), " ");
    bb_regex_free(others);
    return text;
}

static const char *scalar(struct bb_arena *arena, const char *text)
{
    if (bb_regex_capture(arena,
                         "\\A(?!(?i:true|false|null|yes|no|on|off)\\z)\\.?[A-Za-z/](?:[\\w./"
                         "@+-]|:(?=[\\w/]))*\\z",
                         text))
        return text;
    return bb_text_format(arena, "'%s'", bb_text_replace(arena, printable(arena, text), "'", "''"));
}

static const char *flow(struct bb_arena *arena, enum bb_setting_shape shape,
                        const struct bb_texts *values)
{
    struct bb_texts items = {0};
    for (size_t i = 0; i < values->len; i++) {
        const char *value = values->items[i];
        size_t len = strcspn(value, "=");
        bool set_again = false;
        for (size_t j = i + 1; shape == BB_SHAPE_MAP && j < values->len; j++)
            set_again |= strncmp(value, values->items[j], len + 1) == 0;
        if (shape == BB_SHAPE_LIST)
            BB_PUSH(arena, &items, scalar(arena, value));
        else if (!set_again)
            BB_PUSH(
                arena, &items,
                bb_text_format(arena, "%.*s: %s", (int)len, value, scalar(arena, value + len + 1)));
    }
    return bb_text_format(arena, shape == BB_SHAPE_LIST ? "[%s]" : "{%s}",
                          bb_texts_join(arena, &items, ", "));
}

/* What follows the key's colon, as lines. */
static struct bb_texts value_lines(struct bb_arena *arena, const struct bb_setting *setting)
{
    const char *text = bb_texts_join(arena, &setting->values, "\n");
    struct bb_texts lines = {0}, script = bb_text_split(arena, text, '\n');
    if (setting->shape == BB_SHAPE_LIST || setting->shape == BB_SHAPE_MAP) {
        BB_PUSH(arena, &lines, flow(arena, setting->shape, &setting->values));
    } else if (setting->shape == BB_SHAPE_RAW || !strpbrk(text, " \n")) {
        BB_PUSH(arena, &lines, setting->shape == BB_SHAPE_RAW ? text : scalar(arena, text));
    } else {
        BB_PUSH(arena, &lines, "|");
        BB_EACH (const char *, line, &script)
            BB_PUSH(arena, &lines, bb_text_format(arena, "  %s", printable(arena, *line)));
    }
    return lines;
}

const char *bb_settings_file(struct bb_arena *arena, const struct bb_settings *settings)
{
    static const char *const marks[] = {"", "", "A guess. ", "FILL IN. "};
    struct bb_buf out = {0};
    const char *section = "";
    bb_buf_puts(&out, "# Written by `bisectbot init`. Complete each key that is marked to be "
                      "filled in, look over\n"
                      "# the guesses, and then run `bisectbot doctor --trial`.\n");
    BB_EACH (const struct bb_setting, setting, settings) {
        const char *name = strchr(setting->key, '.') + 1;
        if (!*section || !bb_text_starts(setting->key, section)) {
            section = bb_text_slice(arena, setting->key, (size_t)(name - setting->key));
            bb_buf_printf(&out, "\n%.*s:\n", (int)strlen(section) - 1, section);
        }
        bool starts_item = bb_text_equal(setting->key, "variants.name");
        const char *indent = bb_text_equal(section, "variants.") && !starts_item ? "    " : "  ";
        bool comment =
            setting->certainty == BB_SETTING_MISSING || setting->certainty == BB_SETTING_IMPLIED;
        struct bb_texts lines = value_lines(arena, setting);
        bb_buf_printf(&out, "%s# %s%s\n", indent, marks[setting->certainty],
                      printable(arena, setting->reason));
        for (size_t i = 0; i < lines.len; i++)
            bb_buf_printf(&out, "%s%s%s%s%s%s\n", indent, comment ? "# " : "",
                          starts_item ? "- " : "", i ? "" : name, i ? "" : ": ", lines.items[i]);
    }
    return bb_buf_finish(&out, arena);
}

struct bb_texts bb_settings_summary(struct bb_arena *arena, const struct bb_settings *settings,
                                    bool missing)
{
    struct bb_texts lines = {0};
    BB_EACH (const struct bb_setting, setting, settings) {
        if ((setting->certainty == BB_SETTING_MISSING) != missing)
            continue;
        const char *value =
            printable(arena, bb_texts_join(arena, &setting->values,
                                           setting->shape == BB_SHAPE_TEXT ? "; " : ", "));
        if (missing)
            value = printable(arena, setting->reason);
        else if (strlen(value) > SUMMARY_VALUE_MAX)
            value = bb_text_format(arena, "%s...", bb_text_utf8(arena, value, SUMMARY_VALUE_MAX));
        BB_PUSH(arena, &lines,
                bb_text_format(arena, "%-18s %s%s", setting->key, value,
                               setting->certainty == BB_SETTING_GUESSED ? " (a guess)" : ""));
    }
    return lines;
}

static const char *replace_line(struct bb_project *project, const char *text, const char *pattern,
                                const char *line)
{
    return bb_regex_replace(project->arena, bb_project_regex(project, pattern), text, line);
}

const char *bb_settings_workflow(struct bb_project *project, const struct bb_ci *ci,
                                 const struct bb_settings *settings)
{
    struct bb_arena *arena = project->arena;
    const char *text = bb_embedded("config/workflows/bisectbot.yml");
    if (!ci->job)
        return text;
    /* A workflow_run trigger goes by the names of workflows, and not by their files. */
    struct bb_texts names = {0};
    BB_EACH (const struct bb_workflow *, roll, &ci->rolls)
        bb_texts_add(arena, &names, (*roll)->name);
    bb_texts_add(arena, &names, ci->job->workflow->name);
    text = replace_line(project, text, "(?m)^ +workflows: \\K\\[.*",
                        flow(arena, BB_SHAPE_LIST, &names));
    const char *runner = bb_project_match(project, "^\\w[\\w., =/-]*\\z", ci->job->runner);
    if (runner)
        text = replace_line(project, text, "(?m)^ +runs-on: \\K.+",
                            strchr(runner, ',') ? bb_text_format(arena, "[%s]", runner) : runner);
    BB_EACH (const struct bb_setting, setting, settings)
        if (bb_text_equal(setting->key, "test.python"))
            text =
                replace_line(project, text, "(?m)^    steps:\\n",
                             bb_text_format(arena,
                                            "    steps:\n      - uses: actions/setup-python@v5\n   "
                                            "     with:\n          python-version: '%s'\n",
                                            setting->values.items[0] + strlen("python")));
    return text;
}
