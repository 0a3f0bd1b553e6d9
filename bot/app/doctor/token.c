/* What the token may do in the downstream's repository. Nothing is written there. */
#include "exam.h"

#include "bisectbot/github/repos.h"

static void judge(struct bb_exam *exam, const char *repo, const struct bb_token_abilities *may)
{
    const struct {
        enum bb_ability ability;
        enum bb_health without;
        const char *action, *cure;
    } needs[] = {
        {may->comment, BB_HEALTH_FAILED, "comment",
         "grant `issues: write` and `pull-requests: write`"},
        {may->read_runs, BB_HEALTH_WARNING, "read the logs of runs",
         "grant `actions: read`, or pass --log"},
        {may->push, BB_HEALTH_WARNING, "push", "grant `contents: write` if you use `roll --pr`"},
    };
    struct bb_texts able = {0}, unknown = {0};
    for (size_t i = 0; i < BB_COUNT(needs); i++) {
        if (needs[i].ability == BB_ABILITY_NO)
            bb_exam_flag(exam, "token", needs[i].without, needs[i].cure, "it cannot %s in %s",
                         needs[i].action, repo);
        else
            bb_texts_add(exam->arena, needs[i].ability == BB_ABILITY_YES ? &able : &unknown,
                         needs[i].action);
    }
    bb_exam_ok(exam, "token", "%s can see %s%s%s%s%s", may->login ? may->login : "it", repo,
               able.len ? ", " : "", bb_texts_join(exam->arena, &able, ", "),
               unknown.len ? "; only trying would show whether it may " : "",
               bb_texts_join(exam->arena, &unknown, " or "));
}

void bb_exam_token(struct bb_exam *exam)
{
    const char *repo = exam->options->github ? exam->options->github
                                             : bb_github_repo_of(exam->arena, exam->context->dir);
    struct bb_github_access access;
    struct bb_token_abilities abilities;
    if (bb_github_access_from_env(exam->arena, repo, &access, &exam->err) < 0 ||
        bb_github_check_app_key(&access, &exam->err) < 0) {
        bb_exam_fail(exam, "token", "check the GITHUB_ and BISECTBOT_APP_ variables");
    } else if (!bb_github_has_credentials(&access)) {
        bb_exam_flag(exam, "token", BB_HEALTH_WARNING, "set GH_TOKEN or GITHUB_TOKEN",
                     "there is none, so reports cannot be posted");
    } else if (!repo) {
        bb_exam_flag(exam, "token", BB_HEALTH_WARNING, "pass --repo OWNER/NAME",
                     "it was not checked, since the remote `origin` names no repository");
    } else {
        struct bb_github *github =
            bb_github_new(exam->context->loop, &exam->context->sink, &access);
        bb_github_set_patience(github, BB_PATIENCE_NONE);
        if (bb_github_abilities(exam->arena, github, repo, &abilities, &exam->err) < 0)
            bb_exam_fail(exam, "token", "check the token and GITHUB_API_URL");
        else
            judge(exam, repo, &abilities);
        bb_github_free(github);
    }
}
