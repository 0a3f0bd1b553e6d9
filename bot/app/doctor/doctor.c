#include "exam.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/base/units.h"
#include "bisectbot/config/tree.h"
#include "bisectbot/git/program.h"
#include "bisectbot/store/store.h"

#include <sys/statvfs.h>
#include <unistd.h>

enum {
    UPSTREAM_TIMEOUT_MS = 120000
};

static void add(struct bb_exam *exam, struct bb_check check)
{
    /* What an interruption broke off has not been shown to be wrong. */
    if (bb_loop_interrupted(exam->context->loop))
        return;
    BB_PUSH(exam->arena, exam->checks, check);
    if (exam->options->on_check)
        exam->options->on_check(exam->options->check_context, &check);
}

void bb_exam_ok(struct bb_exam *exam, const char *subject, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *detail = bb_text_vformat(exam->arena, format, arguments);
    va_end(arguments);
    add(exam, (struct bb_check){subject, detail, BB_HEALTH_OK, NULL});
}

void bb_exam_flag(struct bb_exam *exam, const char *subject, enum bb_health health,
                  const char *cure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *detail = bb_text_vformat(exam->arena, format, arguments);
    va_end(arguments);
    add(exam, (struct bb_check){subject, detail, health, bb_text_copy(exam->arena, cure)});
}

void bb_exam_fail(struct bb_exam *exam, const char *subject, const char *cure)
{
    bb_exam_flag(exam, subject, BB_HEALTH_FAILED, exam->err.hint[0] ? exam->err.hint : cure, "%s",
                 bb_error_line(exam->arena, &exam->err));
}

bool bb_exam_has_upstream(const struct bb_exam *exam)
{
    return exam->config->upstream.repo || exam->config->wheels.package;
}

/* `init` writes a key that it cannot fill in as a comment, under another that says so. */
static void check_config(struct bb_exam *exam)
{
    const char *path = exam->config->path, *key = NULL;
    struct bb_bytes bytes;
    if (bb_file_read(exam->arena, path, BB_CONFIG_BYTES_MAX, &bytes, &exam->err) == 0)
        key = bb_regex_capture(exam->arena, "# FILL IN\\..*\\n *# (\\w+):", bytes.data);
    if (key)
        bb_exam_flag(exam, "configuration", BB_HEALTH_WARNING,
                     "complete each key that is marked FILL IN, or delete it",
                     "`%s` is still to be filled in, in %s", key, path);
    else
        bb_exam_ok(exam, "configuration", "%s", path);
}

static void check_state(struct bb_exam *exam)
{
    static const char cure[] = "name a folder that you can write to with --state";
    const char *dir = exam->context->state_dir;
    struct statvfs disk;
    struct bb_store *store = bb_store_open(dir, &exam->context->sink, &exam->err);
    if (!store) {
        bb_exam_fail(exam, "state", cure);
        return;
    }
    bb_store_close(store);
    if (access(dir, W_OK) < 0 || statvfs(dir, &disk) < 0) {
        bb_fail_errno(&exam->err, "cannot write to '%s'", dir);
        bb_exam_fail(exam, "state", cure);
        return;
    }
    int64_t free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    const char *detail =
        bb_text_format(exam->arena, "%s, with %s free", dir, bb_size_text(exam->arena, free_bytes));
    if (free_bytes < INT64_C(1) << 30)
        bb_exam_flag(exam, "state", BB_HEALTH_WARNING,
                     "free some space with `bisectbot gc --idle`, or use --state", "%s", detail);
    else
        bb_exam_ok(exam, "state", "%s", detail);
}

static void check_pin(struct bb_exam *exam)
{
    struct bb_pin *pin = &exam->pin;
    if (!bb_exam_has_upstream(exam))
        return;
    if (bb_pins_read(exam->arena, exam->context, NULL, pin, &exam->err) < 0) {
        *pin = (struct bb_pin){0};
        bb_exam_fail(exam, "pin", "check pin.file");
    } else if (!bb_pin_name(pin)) {
        bb_exam_flag(exam, "pin", BB_HEALTH_WARNING, "set pin.file, if the project has a pin",
                     "there is none, so a search starts from the last passing log, or from --good");
    } else if (pin->values.conflicts.len) {
        bb_exam_flag(exam, "pin", BB_HEALTH_WARNING, "make the files of pin.file agree", "%s",
                     bb_texts_join(exam->arena, &pin->values.conflicts, "; "));
    } else {
        bb_exam_ok(exam, "pin", "%s, in %s", bb_pin_name(pin), bb_pin_file(pin));
    }
}

/* It asks for one ref and fetches nothing: a first mirror of a large upstream takes minutes. */
static void check_repository(struct bb_exam *exam, const char *subject, const char *url,
                             const char *branch)
{
    struct bb_arena *arena = exam->arena;
    const char *ref = branch ? bb_text_format(arena, "refs/heads/%s", branch) : "HEAD";
    const char *shown = bb_git_public_url(arena, url), *out = NULL;
    struct bb_git_call call = {.args = BB_TEXTS("ls-remote", "--", url, ref),
                               .timeout_ms = UPSTREAM_TIMEOUT_MS,
                               .user_config = true};
    if (bb_git_run(arena, exam->context->loop, &call, &out, &exam->err) < 0) {
        bb_error_wrap(&exam->err, "cannot read %s", shown);
        bb_exam_fail(exam, subject,
                     "check the address, and that `git ls-remote` can read it here "
                     "without asking for anything");
    } else if (!out[0]) {
        bb_exam_flag(exam, subject, BB_HEALTH_FAILED, "set `branch` to one of its branches",
                     "%s has no %s", shown,
                     branch ? bb_text_format(arena, "branch '%s'", branch) : "default branch");
    } else {
        bb_exam_ok(exam, subject, "%s, with %s at %.7s", shown, branch ? branch : "HEAD", out);
    }
}

static void check_repositories(struct bb_exam *exam)
{
    const struct bb_repo_config *upstream = &exam->config->upstream;
    if (upstream->repo)
        check_repository(exam, "upstream", upstream->repo, upstream->branch);
    else if (exam->config->wheels.package)
        bb_exam_flag(exam, "upstream", BB_HEALTH_WARNING, "set upstream.repo",
                     "there is no repository, so a search ends at a version and not at a commit");
    BB_EACH (const struct bb_dependency_config, dependency, &exam->config->dependencies)
        if (dependency->source.repo)
            check_repository(exam, "dependency", dependency->source.repo,
                             dependency->source.branch);
    BB_EACH (const struct bb_sibling_config, sibling, &exam->config->wheels.siblings)
        if (sibling->repo)
            check_repository(exam, "sibling", sibling->repo, NULL);
}

static void check_by_running(struct bb_exam *exam)
{
    const struct bb_doctor_options *options = exam->options;
    /* The builds go first, since a trial may make one of them and leave nothing to time. */
    if (options->build)
        bb_exam_builds(exam);
    if (options->trial && !bb_loop_interrupted(exam->context->loop))
        bb_exam_trial(exam);
}

int bb_doctor(struct bb_arena *arena, const struct bb_context *context,
              const struct bb_doctor_options *options, struct bb_checks *checks,
              struct bb_error *err)
{
    static void (*const parts[])(struct bb_exam * exam) = {
        check_config,   bb_exam_steps,   check_state,   check_pin,        check_repositories,
        bb_exam_wheels, bb_exam_runners, bb_exam_token, check_by_running,
    };
    struct bb_exam exam = {.arena = arena,
                           .context = context,
                           .config = context->config,
                           .options = options,
                           .checks = checks};
    *checks = (struct bb_checks){0};

    for (size_t i = 0; i < BB_COUNT(parts); i++) {
        parts[i](&exam);
        if (bb_loop_sleep(context->loop, 0, err) < 0)
            return -1;
    }
    return 0;
}
