#include "shell.h"

#include "expression.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

#define QUOTED "\"(?:[^\"\\\\]|\\\\.)*+\"|'[^']*+'"
#define EXPRESSION "\\$\\{\\{.*?\\}\\}"
#define LITERAL "[\"']?([\\w.+-]*)[\"']?"

/* A comment, a keyword that a command may follow, or a command as far as a newline, `;` or `&&`. A
 * test in brackets keeps what it guards, and a here-document stays with its command. */
static const char piece[] = "(?s)#[^\\n]*|\\b(?:then|do|else)(?=\\s)|\\[[^\\n;]*|(?![\\s&])"
                            "(?:<<-?\\s*[\"']?([A-Za-z]\\w*).*?\\n\\s*\\1\\b|" EXPRESSION "|" QUOTED
                            "|(\\((?:[^()]|(?2))*+\\))|\\\\.|(?!&&|[ \\t]#)[^\\n;])++";
static const char comparison[] =
    "^(?:el)?if \\[\\[? +(?:" LITERAL " +(==?|!=)|(-[nz])) +" LITERAL " +\\]\\]?$";

enum branch {
    UNDECIDED, /* or a loop, a `case` or a function */
    TAKEN,
    NOT_YET,
    PAST,
};

static const char *expand(struct bb_project *project, const struct bb_texts *variables,
                          const char *text)
{
    const struct bb_regex *use = bb_project_regex(project, "\\$(?|(\\w+)|\\{(\\w+)(?::?-)?\\})");
    struct bb_buf out = {.limit = 1 << 16};
    struct bb_match match;
    while (bb_regex_find(use, text, strlen(text), 0, &match)) {
        const char *value = bb_scope_get(variables, bb_match_text(project->arena, &match, 1));
        bb_buf_append(&out, text, value ? match.groups[0].start : match.groups[0].end);
        bb_buf_puts(&out, value ? value : "");
        text += match.groups[0].end;
    }
    bb_buf_puts(&out, text);
    return bb_buf_finish(&out, project->arena);
}

/* Once a matrix's values are put in, most conditions compare two literals. */
static enum branch decide(struct bb_project *project, const char *condition)
{
    struct bb_match match;
    if (!bb_regex_find(bb_project_regex(project, comparison), condition, strlen(condition), 0,
                       &match))
        return UNDECIDED;
    const char *left = bb_match_text(project->arena, &match, 1),
               *sign = bb_match_text(project->arena, &match, left ? 2 : 3),
               *right = bb_match_text(project->arena, &match, 4);
    bool wants_equal = sign[0] == '=' || bb_text_equal(sign, "-z");
    return bb_text_equal(left ? left : "", right) == wants_equal ? TAKEN : NOT_YET;
}

struct bb_shell_commands bb_shell_commands(struct bb_project *project, const char *script,
                                           const struct bb_texts *env)
{
    struct bb_arena *arena = project->arena;
    struct bb_shell_commands commands = {0};
    struct bb_texts variables = {0};
    BB_VEC(enum branch) open = {0};
    size_t block_start = 0, block_first = 0, block_depth = 0;
    struct bb_match match = {0};
    bb_texts_append(arena, &variables, *env);
    script = bb_regex_replace(arena, bb_project_regex(project, "[ \\t]*\\\\\\n\\s*"), script, " ");
    size_t len = strlen(script);
    while (
        bb_regex_find(bb_project_regex(project, piece), script, len, match.groups[0].end, &match)) {
        const char *text = bb_text_trim(arena, bb_match_text(arena, &match, 0));
        const char *expanded = expand(project, &variables, text);
        enum branch *inner = open.len ? &open.items[open.len - 1] : NULL;
        bool skipped = false;
        BB_EACH (const enum branch, branch, &open)
            skipped |= *branch == NOT_YET || *branch == PAST;
        if (bb_project_match(project, "^(?:if|for|while|until|case)\\s|\\{$", text)) {
            enum branch branch = block_depth ? UNDECIDED : decide(project, expanded);
            BB_PUSH(arena, &open, branch);
            if (branch == UNDECIDED && !block_depth) {
                block_depth = open.len;
                block_start = match.groups[0].start;
                block_first = commands.len;
            }
        } else if (inner && bb_project_match(project, "^(?:(?:fi|done|esac)\\b|\\})", text)) {
            if (open.len-- != block_depth)
                continue;
            const char *block =
                bb_text_slice(arena, script + block_start, match.groups[0].end - block_start);
            for (size_t i = block_first; i < commands.len; i++)
                commands.items[i].block = block;
            block_depth = 0;
        } else if (inner && bb_project_match(project, "^el(?:se$|if\\s)", text)) {
            if (*inner == TAKEN)
                *inner = PAST;
            else if (*inner == NOT_YET && (text[2] == 's' || decide(project, expanded) == TAKEN))
                *inner = TAKEN;
        } else if (!skipped && !bb_project_match(project, "^(?:#|then$|do$)", text)) {
            const char *set = bb_project_match(
                project, "^(?:export +)?(\\w+=(?:" QUOTED "|[^\\s\"']*))$", expanded);
            if (set && !block_depth)
                bb_texts_append(arena, &variables, bb_shell_words(project, set));
            BB_PUSH(arena, &commands, (struct bb_shell_command){text, expanded, NULL});
        }
    }
    return commands;
}

struct bb_texts bb_shell_words(struct bb_project *project, const char *command)
{
    struct bb_texts words =
        bb_project_matches(project, "(?:" EXPRESSION "|" QUOTED "|\\S)++", command);
    for (size_t i = 0; i < words.len; i++) {
        if (bb_project_match(project, "^(?:[|&]|\\d?>)", words.items[i]))
            words.len = i;
        else
            words.items[i] = bb_regex_replace(
                project->arena, bb_project_regex(project, strchr(words.items[i], '"') ? "\"" : "'"),
                words.items[i], "");
    }
    return words;
}

static const char takes_value[] =
    "^(?:-[rceiftpC]|--(?:requirement|constraint|editable|(?:extra-)?index-url|(?:default-)?index|"
    "find-links|config-settings|group|extra|python|target|prefix|(?:only|no)-binary|\\w+-strategy|"
    "(?:default-)?timeout|retries|progress-bar|prerelease|resolution|trusted-host|cache-dir|"
    "root-user-action|torch-backend))$";

static void read_arguments(struct bb_project *project, struct bb_texts words,
                           struct bb_install *install)
{
    struct bb_arena *arena = project->arena;
    for (size_t i = 0; i < words.len; i++) {
        const char *value = words.items[i], *option = "";
        if (value[0] == '-') {
            size_t len = value[1] == '-' ? strcspn(value, "=") : BB_MIN(strlen(value), 2);
            option = bb_text_slice(arena, value, len);
            value += len + (value[len] == '=');
            if (!*value && i + 1 < words.len && bb_project_match(project, takes_value, option))
                value = words.items[++i];
        }
        if (bb_project_match(project, "^(?:-r|--requirement)$", option)) {
            BB_PUSH(arena, &install->files, value);
        } else if (bb_project_match(project,
                                    "^(?:-[if]|--.*(?:index-url|links)|--(?:default-)?index)$",
                                    option)) {
            BB_PUSH(arena, &install->indexes, value);
            install->replaces_index |=
                bb_project_match(project, "^(?:-i|--index-url|--default-index)$", option) != NULL;
            bb_texts_append(arena, &install->options, BB_TEXTS(option, value));
        } else if (bb_project_match(project, "^--(?:pre|no-deps|no-build-isolation)$", option)) {
            BB_PUSH(arena, &install->options, option);
        } else if (bb_project_match(project, "^(?:-C|--config-settings|--group)$", option)) {
            bb_texts_append(arena, &install->options, BB_TEXTS(option, value));
        } else if (bb_project_match(project, "^(?:-e|--editable)$", option)) {
            bb_texts_append(arena, &install->folders, BB_TEXTS("-e", value));
        } else if (!*option) {
            bool folder = bb_project_match(
                project, "^(?:\\.|\\$\\{?GITHUB_WORKSPACE|[\\w-]+/)(?!.*\\.whl)", value);
            BB_PUSH(arena, folder ? &install->folders : &install->packages, value);
        }
    }
}

bool bb_install_from_command(struct bb_project *project, const char *command,
                             const struct bb_texts *env, struct bb_install *install)
{
    static const char *const variables[] = {"PIP_INDEX_URL",  "PIP_EXTRA_INDEX_URL",
                                            "PIP_FIND_LINKS", "UV_INDEX",
                                            "UV_INDEX_URL",   "UV_EXTRA_INDEX_URL"};
    const char *arguments = bb_project_match(
        project, "^(?!echo)[^|]*?\\bpip[\\d.]*(?: +-\\S+)* +install +(.*)", command);
    *install = (struct bb_install){0};
    if (!arguments)
        return false;
    read_arguments(project, bb_shell_words(project, arguments), install);
    for (size_t i = 0; i < BB_COUNT(variables); i++) {
        const char *value = bb_scope_get(env, variables[i]);
        bb_texts_append(project->arena, &install->indexes,
                        bb_shell_words(project, value ? value : ""));
    }
    return true;
}

struct bb_install bb_install_from_file(struct bb_project *project,
                                       const struct bb_project_file *file)
{
    struct bb_install install = {0};
    struct bb_texts lines =
        bb_project_matches(project, "(?m)^[ \\t]*\\K[^#\\s][^#\\n]*", file->text);
    BB_EACH (const char *, line, &lines) {
        if (**line == '-')
            read_arguments(project, bb_shell_words(project, *line), &install);
        else
            BB_PUSH(project->arena, &install.packages, *line);
    }
    return install;
}

const char *bb_requirement_package(struct bb_project *project, const char *requirement)
{
    const char *name =
        bb_project_match(project, "^([A-Za-z][\\w.-]*)(?:$|[\\s[<>=!~;@])", requirement);
    return name ? bb_package_normalize(project->arena, name) : NULL;
}
