/* The words for each statement. In a template:
 *
 *   {0}       is the first argument
 *   {1 run}   is the second with a noun, as in "3 runs"
 *   [: {2}]   is left out if that argument is missing
 *   {fresh}   is an option, spelled for the terminal or for a comment
 *   `...`     is code */
#include "page.h"

#include <string.h>

static const struct {
    const char *name, *flag, *command;
} options[] = {
    {"fresh", "--fresh", "/bisect fresh"},
    {"find-fix", "--find fix", "/bisect find=fix"},
    {"last-green", "--last-green COMMIT", "/bisect last-green=COMMIT"},
    {"good", "--good REF", "/bisect good=REF"},
};

static const char *const templates[BB_SAYS_COUNT] = {
    [BB_SAY_PROOF] = "The two sides ran in turn, each from a clean start: {0} showed the failure "
                     "in {1} of {2 run}, and {3} in 0 of {4}.",
    [BB_SAY_SAME_FILES] = "{0} ran in place of {1}, which has the same files.",
    [BB_SAY_SAME_BUT_IGNORED] =
        "{0} ran in place of {1}, which differs only in files that the search ignores.",
    [BB_SAY_UNFINISHED] = "The search has not finished.",
    [BB_SAY_BUDGET_SPENT] = "The budget of builds ran out.",
    [BB_SAY_NO_RECIPE] = "Narrowing this down needs a build, and `build.run` is not set.",
    [BB_SAY_DO_NOT_BUILD] =
        "The search cannot go further, because commits there do not build[: {0}].",
    [BB_SAY_CANNOT_TELL_APART] = "These commits cannot be told apart. They are skipped, cannot be "
                                 "tested, or fail for another reason first.",
    [BB_SAY_CANNOT_PROVE] = "The experiment that would prove the cause could not be run.",
    [BB_SAY_RELEASES_UNTESTED] = "Any releases between those two could not be tested.",
    [BB_SAY_CONTRADICTORY] = "The trials contradict each other, even from a clean start.",
    [BB_SAY_BRANCH_UNTESTABLE] = "The search could not go inside the branch that it merges: those "
                                 "commits cannot be tested, or fail from the start.",
    [BB_SAY_ONLY_BUILDS_FAIL] =
        "The failure shows in source builds, and not with the bad end's published wheel.",
    [BB_SAY_SAME_COMMIT] = "No commit lies between the two wheels: the newer was built from {0}, "
                           "which the older holds.",
    [BB_SAY_ABI_DIFFERS] = "{0} was built with `_GLIBCXX_USE_CXX11_ABI={1}`, and {2} with `{3}`.",
    [BB_SAY_SIBLING_UNPUBLISHED] =
        "The index has no {0} for {1}, and the nearest one does not load beside it.",
    [BB_SAY_SEARCHED_FROM] = "The good end fails too ({0}), so the search began at {1}.",
    [BB_SAY_SEARCHED_BEFORE_BRANCH] =
        "The good end lies on a branch that began after this commit, at a point that fails ({0}). "
        "So the search began at {1}.",
    [BB_SAY_ONLY_SOME_TESTS] = "It showed in only {0} of the {1} tests that have this error, so "
                               "the others may have another cause.",
    [BB_SAY_OTHER_MESSAGE] = "In those runs, the same line failed with another message: `{0}`.",
    [BB_SAY_FEWER_TESTS] = "The passing side ran {0 test}, and the failing side {1}. If it "
                           "skipped the failing test, its pass means little.",
    [BB_SAY_HIDDEN_AT_BAD_END] = "The bad end itself does not show this failure. Another one may "
                                 "hide it there, or it may have been mended.",
    [BB_SAY_FIX_FAILS_OTHERWISE] =
        "This failure is gone with {0}, but that fails in another way: `{1}`.",
    [BB_SAY_EARLIER_BREAK] = "Before this commit, {0} made the same line fail, but the bad end "
                             "needs only this commit reverted.",
    [BB_SAY_FOLLOWS_REVERTED] = "That commit refers to an upstream change which {0} reverted.",
    [BB_SAY_NEEDS_PARTNER] = "It also takes {0} {1}: with {0} {2} the failure is gone.",
    [BB_SAY_GOOD_END_FAILS] = "The good end shows the same failure from a clean start: {0}.",
    [BB_SAY_PASSED_IN_CI] =
        "What last passed in CI now shows the same failure from a clean start: {0}.",
    [BB_SAY_PASSED_IN_EARLIER_JOB] = "{0} did not show this failure in an earlier job. It now "
                                     "does, unchanged and from a clean start.",
    [BB_SAY_PASSED_EARLIER] = "{0} did not show this failure earlier in this job, and has since "
                              "shown it in every run from a clean start. So has the good end.",
    [BB_SAY_BRANCH_POINT_FAILS] = "The failure shows at {0}, where the good end's branch began, "
                                  "so it is older than the range.",
    [BB_SAY_FLAKY_AT_GOOD_END] = "Before the range, {0} showed the failure in {1} of {2 run}.",
    [BB_SAY_BAD_END_NEVER_PASSES] =
        "The bad end showed it in all of {0 run}, so the roll may have made it worse.",
    [BB_SAY_TEST_IS_NEW] = "The test fails at the good end too, and did not yet exist at {0}.",
    [BB_SAY_STILL_FAILS] = "The failure is still there with {0}.",
    [BB_SAY_HEAD_UNTESTABLE] = "At the good end, the failure shows with the checkout as it is, "
                               "and not with the last green commit. HEAD gave no steady answer.",
    [BB_SAY_OLD_VERSIONS_FAIL] =
        "It fails with the old versions too, so going back to them will not help: {0}.",
    [BB_SAY_DRIFTED] = "These changed since the last passing log: {0}.",
    [BB_SAY_WHEEL_UNLISTED] = "The installer could not find {0} {1}. The index does not list it.",
    [BB_SAY_WHEEL_YANKED] = "The installer could not find {0} {1}. It was yanked.",
    [BB_SAY_WHEEL_FOR_OTHERS] = "The installer could not find {0} {1}. The index has it only for "
                                "other platforms or Pythons.",
    [BB_SAY_WHEEL_LISTED_NOW] =
        "The installer could not find {0} {1}. The index has it now for this machine.",
    [BB_SAY_MISFIT] = "The log has {0} {1}, which was made for `{2}{3}`.",
    [BB_SAY_SHADOWED] =
        "The log's traceback runs through a preinstalled copy of {0} in `{1}`, which shadows the "
        "intended one. In a clean environment this error did not occur.",
    [BB_SAY_FAILED_ONCE] = "{0} showed this failure only once in {1 run} here.",
    [BB_SAY_FAULT_IN_LOG] = "The log shows a fault of the machine or the network, and {0} ran {1 "
                            "time} here without it.",
    [BB_SAY_DID_NOT_FAIL] = "{0} ran {1 time} here without this failure.",
    [BB_SAY_STOPPED_FAILING] =
        "{0} failed at first, and then ran {1 time} from a clean start without this failure.",
    [BB_SAY_STOPS_EARLIER] = "{0} did not get as far as this failure[: {1}].",

    [BB_DO_ADAPT] =
        "Adapt this project to the change. If the break was not meant, report it to {0}.",
    [BB_DO_ROLL_TO_VERSION] = "Roll to {0} or later. The failure is gone in that version.",
    [BB_DO_ROLL_TO_COMMIT] = "Roll to a version that holds {0}.",
    [BB_DO_TRY_FIX] = "Try a version that holds {0}, which undoes the culprit. No test has shown "
                      "that this helps.",
    [BB_DO_MERGE_PULL] = "Merge pull request {0} with the roll, since it refers to this change.",
    [BB_DO_WAIT_OR_REVERT] = "Wait for the reland, or revert {0} here along with the roll.",
    [BB_DO_WAIT_FOR_RELAND] = "Wait for the reland, or stop relying on what was reverted.",
    [BB_DO_FIX_HERE] = "Fix or revert that commit here. It fails without the roll too.",
    [BB_DO_CHECK_UNCOMMITTED] = "Look at the uncommitted changes. They fail without the roll too.",
    [BB_DO_COMMIT_TESTS] = "Commit what the tests need, and bisect again.",
    [BB_DO_HOLD_BACK] =
        "Hold it back with `{0}<={1}` until this project is adapted or {0} is fixed.",
    [BB_DO_SKIP_VERSIONS] =
        "Move on to `{0}>={1}`, where the failure is gone, or hold it back with `{0}<={2}`.",
    [BB_DO_REQUIRE_NEWER] = "Require `{0}>={1}`, and find out what moved it down to {2}.",
    [BB_DO_ADD_DEPENDENCY] =
        "To find the commit, add this to `dependencies`: `{package: {0}, repo: \"{1}\", build: "
        "{run: 'pip wheel --no-deps -w \"$BISECT_OUT\" .'}}`",
    [BB_DO_ADD_REPO] = "To find the commit, set `upstream.repo` and `build.run`.",
    [BB_DO_STAY_ON] = "Stay on {0} for now.",
    [BB_DO_CONTINUE] = "Continue the job to narrow this down.",
    [BB_DO_FIX_RECIPE] = "Fix `build.run` or the machine, then bisect again with `{fresh}`.",
    [BB_DO_ADD_RECIPE] = "Set `build.run` to find the commit, or read the suspects' diffs.",
    [BB_DO_READ_DIFFS] = "Read these commits' diffs. If a known break hides the failure there, "
                         "`test.patches` can bridge it.",
    [BB_DO_BUILD_SIBLING] = "The parent cannot be tested beside this commit's sibling wheel. Give "
                            "the sibling a `repo` and a `build`.",
    [BB_DO_CHECK_PATCH] = "Check `{0}`. `test.patches` applies it from this commit on, so the "
                          "cause is either the commit or that patch.",
    [BB_DO_CHECK_VERSION_TEST] =
        "Look for a check of the version number: the same code passes as {0} and fails as {1}.",
    [BB_DO_MATCH_ABI] = "Build this project with `_GLIBCXX_USE_CXX11_ABI={0}`.",
    [BB_DO_GUESS_ABI] = "Check whether `_GLIBCXX_USE_CXX11_ABI` changed. This is a guess, since "
                        "the wheels do not show their C++ ABI.",
    [BB_DO_REPORT_WHEEL] = "Report the wheel to those who publish it.",
    [BB_DO_COMPARE_RECIPE] = "Use the published wheel, or compare `build.run`, its flags and the "
                             "toolchain with those of the upstream's own builds.",
    [BB_DO_COMPARE_ENVIRONMENT] =
        "Compare the image, the tools, the services and any unpinned packages with those of the "
        "last passing run. Restore what changed, then bisect again with `{fresh}`.",
    [BB_DO_STEADY_MACHINE] =
        "Find out what the tests depend on outside their environment, such as a service, a driver "
        "or a shared folder. Then bisect again with `{fresh}`.",
    [BB_DO_GIVE_OLDER_GOOD] = "Name an older good end with `{good}`.",
    [BB_DO_GIVE_LAST_GREEN] = "To search this project's own commits and the packages that they "
                              "moved, name the commit that last passed with `{last-green}`.",
    [BB_DO_FIX_FLAKE] = "Run the roll again, and fix or quarantine the test.",
    [BB_DO_FIND_FIX] = "It may need a newer upstream than this roll's. Use `{find-fix}` to look "
                       "for the change that makes it pass.",
    [BB_DO_WAIT_FOR_FIX] = "Try again when there is a newer version.",
    [BB_DO_RERUN_FOR_WHEEL] = "Run the roll again. If it fails in the same way, that job's "
                              "platform or Python has no wheel.",
    [BB_DO_ROLL_TO_NEAREST] = "Roll to {0} {1}, the nearest that is published.",
    [BB_DO_CHECK_INDEX] = "Check the index's address: it has no wheel of this package at all.",
    [BB_DO_INSTALL_MATCHING] =
        "Install `{0}=={1}` with {2}. Choose siblings by what they require, not by their dates.",
    [BB_DO_REMOVE_COPY] = "Uninstall the copy in `{0}` from the CI image, or run the job in a "
                          "fresh virtual environment.",
    [BB_DO_RERUN_ROLL] = "Run the roll again. If it fails again, make `test.run`, its image and "
                         "its hardware match the CI job's, and bisect with `{fresh}`.",
    [BB_DO_FIX_MACHINE] = "Fix the CI machine if need be, and run the roll again.",
    [BB_DO_CLEAR_OBSTACLE] = "Deal with what stops it first, then bisect again.",

    [BB_NOTE_STARTED_OVER] = "Trials contradicted each other, so the search began again, with a "
                             "clean start for every trial.",
    [BB_NOTE_KEPT_BUILDS] = "Builds disagreed, so the later ones were made from scratch, with no "
                            "folder of `build.keep`.",
    [BB_NOTE_OVERLAY_IS_FALSE] = "A wheel or a real build disagreed with the overlay that stood "
                                 "in for it, so `build.overlay` was not "
                                 "used after that. Some file that it matches may feed the build.",
    [BB_NOTE_IGNORE_IS_FALSE] = "Two commits that differ only in the paths of `upstream.ignore` "
                                "gave different results, so those paths were searched too.",
    [BB_NOTE_FETCH_DIFFERS] = "A fetched build disagreed with another way of getting the same "
                              "commit, so none was used after that.",
    [BB_NOTE_SHARED_HOME] = "There was no sandbox, so the proof ran with your own home folder. A "
                            "cache in it could have misled the result.",
    [BB_NOTE_TOO_MANY_FAILURES] = "Only the first {0} failures were followed.",
    [BB_NOTE_NO_SUCH_TEST_HERE] = "No test that was asked for fails at the bad end. Check the "
                                  "spelling: one that does is {0}.",
    [BB_NOTE_NO_SUCH_TEST_LOGGED] =
        "No test that was asked for fails in the log. Check the spelling: one that does is {0}.",
    [BB_NOTE_CANNOT_BE_TESTED] = "{0} cannot be tested[: {1}].",
    [BB_NOTE_RUNNERS_DISAGREE] = "{0} showed the failure on {1} and not on {2}, in {3 run} on "
                                 "each. Only the trials on {4} count.",
    [BB_NOTE_ONLY_IN_LOG] = "The log also has this failure, which did not show here: {0}",
    [BB_NOTE_HAPPENED_ONCE] = "This failed once and not again, so it was not followed: {0}",
    [BB_NOTE_FAILS_BEFORE] = "This fails before the range too: {0}",
    [BB_NOTE_UNIDENTIFIED] =
        "The output does not identify the failure, so another failure of that step could have "
        "been taken for it. Make the tests print more, as with `-v`.",
    [BB_NOTE_CANNOT_BUILD] = "`build.run` fails even at the good end[: {0}].",
    [BB_NOTE_NOT_A_FIX] =
        "{0} looks like a fix for {1}, but the failure is there in a version that holds it.",
    [BB_NOTE_NEWEST_UNTESTABLE] =
        "The newest revision, {0}, does not show whether this failure is gone[: {1}].",
    [BB_NOTE_LOG_IS_EMPTY] = "The log is empty, so what fails at the bad end is traced.",
    [BB_NOTE_LOG_SHOWS_NO_FAILURE] =
        "The log shows no failure, so what fails at the bad end is traced.",
    [BB_NOTE_WHEEL_FROM_OTHER_COMMIT] =
        "{0} {1} was built from {2}, not from {3} as {4} says. The wheel counts.",
    [BB_NOTE_OTHER_FLAVOUR] =
        "The failed job had {0} {1}, but the trials used {2}. A failure of that flavour alone "
        "cannot show here: point `wheels.index` or a variant at it.",
    [BB_NOTE_PACKAGE_NOT_ON_INDEX] =
        "{0} moved too, but is private or local[ ({1})], so it was not varied.",
    [BB_NOTE_VERSION_NOT_ON_INDEX] =
        "{0} moved too, but the index does not have {0} {1}, so it was not varied.",
    [BB_NOTE_PACKAGES_NOT_VARIED] = "Other packages moved too, but a workflow can be told only "
                                    "the upstream's version, so they were not varied.",
    [BB_NOTE_CANNOT_ENTER_SUBMODULE] =
        "The culprit only moves the submodule {0}, which was not searched[: {1}].",
    [BB_NOTE_STEP_SKIPPED] = "A step that the answer does not need was left out: {0}",
    [BB_NOTE_WORKFLOW_MOVED] =
        "The branch that '{0}' runs moved during the job, so its trials tested more than one "
        "commit of it. To prevent that, set runners.workflow.ref to a tag.",
    [BB_NOTE_OUT_OF_TIME] = "The time budget ran out[ before {0}].",
    [BB_NOTE_INTERRUPTED] = "The job was interrupted.",
    [BB_NOTE_STOPPED_BY_FAULT] = "The job stopped: {0}",
    [BB_NOTE_PLAIN] = "{0}",
};

/* The JSON report lists advice under these names. */
static const char *const action_names[BB_SAYS_COUNT] = {
    [BB_DO_ADAPT] = "adapt",
    [BB_DO_ROLL_TO_VERSION] = "roll_to_version",
    [BB_DO_ROLL_TO_COMMIT] = "roll_to_commit",
    [BB_DO_TRY_FIX] = "try_fix",
    [BB_DO_MERGE_PULL] = "merge_pull_request",
    [BB_DO_WAIT_OR_REVERT] = "wait_or_revert",
    [BB_DO_WAIT_FOR_RELAND] = "wait_for_reland",
    [BB_DO_FIX_HERE] = "fix_downstream",
    [BB_DO_CHECK_UNCOMMITTED] = "check_uncommitted",
    [BB_DO_COMMIT_TESTS] = "commit_tests",
    [BB_DO_HOLD_BACK] = "hold_back",
    [BB_DO_SKIP_VERSIONS] = "move_on",
    [BB_DO_REQUIRE_NEWER] = "require_newer",
    [BB_DO_ADD_DEPENDENCY] = "add_dependency",
    [BB_DO_ADD_REPO] = "add_repo",
    [BB_DO_STAY_ON] = "stay_on",
    [BB_DO_CONTINUE] = "continue",
    [BB_DO_FIX_RECIPE] = "fix_recipe",
    [BB_DO_ADD_RECIPE] = "add_recipe",
    [BB_DO_READ_DIFFS] = "read_diffs",
    [BB_DO_BUILD_SIBLING] = "build_sibling",
    [BB_DO_CHECK_PATCH] = "check_patch",
    [BB_DO_CHECK_VERSION_TEST] = "check_version_test",
    [BB_DO_MATCH_ABI] = "match_abi",
    [BB_DO_GUESS_ABI] = "guess_abi",
    [BB_DO_REPORT_WHEEL] = "report_wheel",
    [BB_DO_COMPARE_RECIPE] = "compare_recipe",
    [BB_DO_COMPARE_ENVIRONMENT] = "compare_environment",
    [BB_DO_STEADY_MACHINE] = "steady_machine",
    [BB_DO_GIVE_OLDER_GOOD] = "give_older_good",
    [BB_DO_GIVE_LAST_GREEN] = "give_last_green",
    [BB_DO_FIX_FLAKE] = "fix_flake",
    [BB_DO_FIND_FIX] = "find_fix",
    [BB_DO_WAIT_FOR_FIX] = "wait_for_fix",
    [BB_DO_RERUN_FOR_WHEEL] = "rerun_for_wheel",
    [BB_DO_ROLL_TO_NEAREST] = "roll_to_nearest",
    [BB_DO_CHECK_INDEX] = "check_index",
    [BB_DO_INSTALL_MATCHING] = "install_matching",
    [BB_DO_REMOVE_COPY] = "remove_copy",
    [BB_DO_RERUN_ROLL] = "rerun_roll",
    [BB_DO_FIX_MACHINE] = "fix_machine",
    [BB_DO_CLEAR_OBSTACLE] = "clear_obstacle",
};

const char *bb_statement_name(const struct bb_statement *statement)
{
    return action_names[statement->what];
}

/* Writes the field that starts at `at`, and returns how long it is in the template; 0 if it is
 * none.
 */
static size_t put_field(struct bb_buf *out, const char *at, const struct bb_statement *statement,
                        bool in_comment)
{
    size_t len = strcspn(at, "}") + 1;
    if (bb_is_digit(at[1])) {
        size_t index = (size_t)(at[1] - '0');
        const char *argument = index < statement->args.len ? statement->args.items[index] : "?";
        bb_buf_printf(out, "%s%.*s%s", argument, (int)len - 3, at + 2,
                      len > 3 && !bb_text_equal(argument, "1") ? "s" : "");
        return len;
    }
    for (size_t i = 0; i < BB_COUNT(options); i++) {
        if (strlen(options[i].name) + 2 == len && bb_text_starts(at + 1, options[i].name)) {
            bb_buf_puts(out, in_comment ? options[i].command : options[i].flag);
            return len;
        }
    }
    return 0;
}

/* Prose and code in turn, as plain text. An argument's own backticks mean nothing. */
static struct bb_texts expand(struct bb_arena *arena, const struct bb_statement *statement,
                              bool in_comment)
{
    struct bb_texts pieces = {0};
    struct bb_buf piece = {0};
    for (const char *at = templates[statement->what]; *at; at++) {
        size_t len = *at == '{' ? put_field(&piece, at, statement, in_comment) : 0;
        if (len)
            at += len - 1;
        else if (*at == '[' && (size_t)(strchr(at, '{')[1] - '0') >= statement->args.len)
            at = strchr(at, ']');
        else if (*at == '`')
            BB_PUSH(arena, &pieces, bb_buf_finish(&piece, arena));
        else if (*at != '[' && *at != ']')
            bb_buf_putc(&piece, *at);
    }
    BB_PUSH(arena, &pieces, bb_buf_finish(&piece, arena));
    /* A sentence may begin with a name such as "a build of 9be1d20", or with a package's. */
    if (bb_text_starts(pieces.items[0], "a ") || bb_text_starts(pieces.items[0], "the "))
        pieces.items[0] =
            bb_text_format(arena, "%c%s", pieces.items[0][0] - 'a' + 'A', pieces.items[0] + 1);
    return pieces;
}

const char *bb_statements_text(struct bb_arena *arena, const struct bb_statements *list)
{
    struct bb_texts sentences = {0};
    BB_EACH (const struct bb_statement, statement, list) {
        struct bb_texts pieces = expand(arena, statement, false);
        BB_PUSH(arena, &sentences, bb_texts_join(arena, &pieces, "`"));
    }
    return sentences.len ? bb_texts_join(arena, &sentences, " ") : NULL;
}

const char *bb_page_statements(const struct bb_page *page, const struct bb_statements *list)
{
    struct bb_texts sentences = {0};
    BB_EACH (const struct bb_statement, statement, list) {
        struct bb_texts pieces = expand(page->arena, statement, page->options.resume != NULL);
        struct bb_buf sentence = {0};
        for (size_t i = 0; i < pieces.len; i++) {
            const char *piece = pieces.items[i];
            if (i % 2)
                bb_buf_printf(&sentence, page->markdown ? "%s" : "`%s`", bb_page_code(page, piece));
            else
                bb_buf_printf(&sentence, "%s%s%s", piece[0] == ' ' ? " " : "",
                              bb_page_text(page, bb_text_trim(page->arena, piece)),
                              piece[0] && piece[1] && bb_text_ends(piece, " ") ? " " : "");
        }
        BB_PUSH(page->arena, &sentences, bb_buf_finish(&sentence, page->arena));
    }
    return bb_texts_join(page->arena, &sentences, " ");
}
