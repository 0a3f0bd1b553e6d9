/* Starts a worker on each runner, as a job would. */
#include "exam.h"

#include "bisectbot/runner/pool.h"

static void check_sandbox(struct bb_exam *exam, const char *name,
                          const struct bb_runner_check *found)
{
    if (found->sandboxed)
        bb_exam_ok(exam, "sandbox", "%s: steps run in the sandbox", name);
    else if (exam->config->steps.sandbox == BB_SANDBOX_OFF)
        bb_exam_flag(exam, "sandbox", BB_HEALTH_WARNING, "remove `sandbox: off` from steps",
                     "%s: the sandbox is turned off, so steps can read this user's files", name);
    else
        bb_exam_flag(
            exam, "sandbox", BB_HEALTH_WARNING,
            exam->config->steps.image
                ? "correct the cause, since `github` and `serve` refuse to run without it"
                : "install bubblewrap and allow user namespaces; `github` and `serve` need them",
            "%s: steps run without the sandbox: %s", name,
            found->no_sandbox ? found->no_sandbox : "it does not start");
}

/* `*first_id` is the image of the first runner that answered. */
static void check_image(struct bb_exam *exam, const char *name, const char *id,
                        const char **first_id)
{
    const char *image = exam->config->steps.image;
    *first_id = *first_id ? *first_id : id;
    if (bb_text_equal(id, *first_id))
        bb_exam_ok(exam, "image", "%s: %s is image %.12s", name, image, id);
    else
        bb_exam_flag(exam, "image", BB_HEALTH_FAILED,
                     "pull the same image on every runner, or give steps.image with its digest",
                     "%s: %s is image %.12s there, and %.12s on another runner", name, image, id,
                     *first_id);
}

static void check_runner(struct bb_exam *exam, struct bb_pool *pool,
                         const struct bb_runner_config *runner, const char **image_id)
{
    struct bb_runner_check found = {0};
    if (bb_pool_check(exam->arena, pool, runner->name, &found, &exam->err) < 0) {
        bb_exam_fail(exam, "runner", "check its entry in runners");
        return;
    }
    if (exam->config->wheels.package && !found.python)
        bb_exam_flag(exam, "runner", BB_HEALTH_FAILED,
                     "install Python on that runner, or change test.python",
                     "%s: test.python does not start", runner->name);
    else if (exam->config->wheels.package && !found.installer)
        bb_exam_flag(exam, "runner", BB_HEALTH_FAILED, "install uv or python3-venv there",
                     "%s has neither uv nor pip", runner->name);
    else
        bb_exam_ok(exam, "runner", "%s: %zu slot%s, git %s, Python %s, installer %s", runner->name,
                   runner->slots, bb_text_plural(runner->slots), found.git,
                   found.python ? found.python : "none",
                   found.installer ? found.installer : "none");
    if (found.image)
        check_image(exam, runner->name, found.image, image_id);
    check_sandbox(exam, runner->name, &found);
}

void bb_exam_runners(struct bb_exam *exam)
{
    struct bb_pool_options options = bb_pool_options_of(exam->context);
    const char *image_id = NULL;
    struct bb_pool *pool = bb_pool_new(&options);
    BB_EACH (const struct bb_runner_config, runner, &exam->config->runners) {
        if (runner->kind == BB_RUNNER_WORKFLOW)
            bb_exam_workflow(exam, runner);
        else
            check_runner(exam, pool, runner, &image_id);
    }
    bb_pool_free(pool);
}
