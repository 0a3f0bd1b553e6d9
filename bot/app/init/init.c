#include "bisectbot/app/init.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/embedded.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/git/program.h"
#include "survey.h"

#include <string.h>
#include <sys/stat.h>

static const char workflow_template[] = "config/workflows/bisectbot.yml";

struct writer {
    struct bb_arena *arena;
    struct bb_buf out;
};

static const char *scalar(struct bb_arena *arena, const char *text)
{
    if (bb_regex_capture(arena, "\\A(?!(?i:true|false|null)\\z)\\.?[A-Za-z/](?:[\\w./@+-]|://)*\\z",
                         text))
        return text;
    return bb_text_format(arena, "'%s'", bb_text_replace(arena, text, "'", "''"));
}

static const char *list(struct bb_arena *arena, const struct bb_texts *texts)
{
    struct bb_texts items = {0};
    BB_EACH (const char *, text, texts)
        BB_PUSH(arena, &items, scalar(arena, *text));
    return bb_text_format(arena, "[%s]", bb_texts_join(arena, &items, ", "));
}

static void put(struct writer *writer, const char *key, const char *value, const char *comment)
{
    if (comment)
        bb_buf_printf(&writer->out, "  # %s\n", comment);
    bb_buf_printf(&writer->out, "  %s: %s\n", key, value);
}

static void put_text(struct writer *writer, const char *key, const char *text, const char *comment)
{
    if (text)
        put(writer, key, scalar(writer->arena, text), comment);
}

static void put_list(struct writer *writer, const char *key, struct bb_texts texts,
                     const char *comment)
{
    if (texts.len)
        put(writer, key, list(writer->arena, &texts), comment);
}

static struct bb_texts words(struct bb_arena *arena, const char *text)
{
    return bb_text_split(arena, text ? text : "", ' ');
}

static void put_pin(struct writer *writer, const struct bb_survey *survey)
{
    if (!survey->pin_files.len) {
        bb_buf_puts(&writer->out,
                    "\n# No pin was found, so give `run` --good and --bad, or name it:\n"
                    "# pin:\n#   file: requirements.txt\n");
        return;
    }
    bb_buf_puts(&writer->out, "\npin:\n");
    put_list(writer, "file", survey->pin_files, NULL);
    put_text(writer, "pull_request_file", survey->pull_request_file,
             "Where pull requests here name the upstream one that they need.");
}

static void put_wheels(struct writer *writer, const struct bb_survey *survey)
{
    struct bb_texts siblings = {0};
    BB_EACH (const struct bb_sibling_pin, sibling, &survey->pin.siblings)
        BB_PUSH(writer->arena, &siblings, sibling->package);
    bb_buf_puts(&writer->out, "\nwheels:\n");
    put_text(writer, "package", survey->upstream.package, NULL);
    put_list(writer, "siblings", siblings, "Wheels that must match it.");
    put_list(writer, "index", survey->indexes, "As this project's scripts have it.");
    if (!survey->indexes.len)
        bb_buf_printf(&writer->out, "  # With no `index`, %s is used.\n",
                      survey->pin.indexes.len ? "the one in the pin file" : "pip's");
}

static void put_build(struct writer *writer, const struct bb_known_upstream *upstream)
{
    struct bb_arena *arena = writer->arena;
    bb_buf_printf(&writer->out, "\n%sbuild:\n",
                  upstream->package ? "# For the commits between two wheels.\n" : "");
    if (upstream->example)
        bb_buf_puts(&writer->out, bb_regex_capture(arena, "\\nbuild:\\n((?: .*\\n)+)",
                                                   bb_embedded(upstream->example)));
    put_text(writer, "run", upstream->build, NULL);
    put_list(writer, "overlay", words(arena, upstream->overlay),
             "Files that go into the wheel unchanged, and so need no build.");
    if (upstream->env)
        bb_buf_printf(&writer->out, "\nsteps:\n  env: %s\n", upstream->env);
}

static void put_test(struct writer *writer, const struct bb_survey *survey)
{
    bool python = survey->upstream.package || survey->upstream.build || survey->upstream.example;
    bb_buf_puts(&writer->out, "\ntest:\n");
    if (survey->requirements)
        put_list(writer, "requirements", BB_TEXTS(survey->requirements), NULL);
    bb_buf_printf(
        &writer->out,
        "  # FILL IN: what fails when a roll fails. `setup` builds this project, if need be.\n"
        "  # setup: %s\n  # run: %s\n",
        python ? "python -m pip install --no-deps --no-build-isolation ."
               : "make UPSTREAM=\"$BISECT_SOURCE\"",
        python ? "python -m pytest ${BISECT_TESTS:-test}" : "make test");
}

static const char *config_text(struct bb_arena *arena, const struct bb_survey *survey)
{
    const struct bb_known_upstream *upstream = &survey->upstream;
    struct writer writer = {arena, {0}};
    bb_buf_puts(&writer.out, "# Fill in test.run, and then check it all with `bisectbot doctor`.\n"
                             "upstream:\n");
    put_text(&writer, "repo", bb_git_public_url(arena, upstream->repo), NULL);
    put_list(&writer, "ignore", words(arena, upstream->ignore),
             "Paths that cannot change the result.");
    put_pin(&writer, survey);
    if (upstream->package)
        put_wheels(&writer, survey);
    if (upstream->build || upstream->example)
        put_build(&writer, upstream);
    put_test(&writer, survey);
    if (survey->workflows.len) {
        bb_buf_puts(&writer.out, "\ngithub:\n");
        put_list(&writer, "workflows", survey->workflows, "Their failures start a bisection.");
    }
    bb_buf_puts(&writer.out, "\ncache:\n");
    put(&writer, "max_size", "5G", "Actions' cache holds 10 GB, the upstream's mirror included.");
    return bb_buf_finish(&writer.out, arena);
}

/* A workflow_run trigger goes by the names of workflows, and not by their files. */
static const char *workflow_text(struct bb_arena *arena, const struct bb_survey *survey)
{
    const char *text = bb_embedded(workflow_template);
    const char *line = bb_regex_capture(arena, "(?m)^ +(workflows: \\[.*)$", text);
    if (!survey->workflow_names.len)
        return text;
    return bb_text_replace(
        arena, text, line,
        bb_text_format(arena, "workflows: %s", list(arena, &survey->workflow_names)));
}

static void add_found(struct bb_arena *arena, struct bb_texts *found, const char *what,
                      const struct bb_texts *values, const char *otherwise)
{
    BB_PUSH(arena, found,
            bb_text_format(arena, "%-9s %s", what,
                           values->len ? bb_texts_join(arena, values, ", ") : otherwise));
}

static struct bb_texts describe(struct bb_arena *arena, const struct bb_survey *survey)
{
    struct bb_texts found = {0};
    struct bb_texts values = {0};
    const char *pinned[] = {survey->pin.version, survey->pin.commit, survey->pin.ref};
    for (size_t i = 0; i < BB_COUNT(pinned); i++)
        if (pinned[i])
            BB_PUSH(arena, &values, pinned[i]);
    add_found(arena, &found, "upstream", &BB_TEXTS(bb_git_public_url(arena, survey->upstream.repo)),
              "");
    add_found(arena, &found, "pin", &values, "none found");
    if (survey->pin_files.len)
        add_found(arena, &found, "  in", &survey->pin_files, "");
    if (survey->upstream.package)
        add_found(arena, &found, "index",
                  survey->indexes.len ? &survey->indexes : &survey->pin.indexes, "pip's");
    add_found(arena, &found, "workflow", &survey->workflows,
              "none found; name yours in github.workflows and in the new workflow");
    return found;
}

/* lstat, since a link that leads nowhere is still someone's. */
static int create(struct bb_arena *arena, const struct bb_context *context, bool dry_run,
                  struct bb_init_file *file, struct bb_error *err)
{
    const char *path = bb_path_join(arena, context->dir, file->path);
    struct stat status;
    file->kept = lstat(path, &status) == 0;
    if (file->kept || dry_run)
        return 0;
    return bb_file_write(path, file->text, strlen(file->text), err);
}

int bb_init(struct bb_arena *arena, const struct bb_context *context,
            const struct bb_init_options *options, struct bb_init_result *result,
            struct bb_error *err)
{
    struct bb_survey survey;
    if (bb_survey_take(arena, context, options, &survey, err) < 0)
        return -1;
    const char *existing = bb_config_find(arena, context->dir);
    size_t dir_len = strlen(bb_path_join(arena, context->dir, ""));
    *result = (struct bb_init_result){
        .found = describe(arena, &survey),
        .config = {.path = existing ? existing + dir_len : "bisectbot.yml",
                   .text = config_text(arena, &survey)},
        .workflow = {.path = ".github/workflows/bisectbot.yml",
                     .text = workflow_text(arena, &survey)},
    };
    struct bb_config check;
    if (bb_config_parse(arena, result->config.path, result->config.text,
                        strlen(result->config.text), context->dir, &check, err) < 0)
        return bb_error_wrap(err,
                             "what was found makes no valid configuration, so none was written");
    if (create(arena, context, options->dry_run, &result->config, err) < 0)
        return -1;
    return create(arena, context, options->dry_run, &result->workflow, err);
}
