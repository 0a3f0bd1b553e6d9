/* The CI service's own lines: where steps start, which one failed, and what ended the job. */
#include "../diagnose.h"
#include "../ending.h"
#include "../grade.h"
#include "../record.h"
#include "../signature.h"
#include "formats.h"

#include <stdio.h>
#include <string.h>

enum {
    SCRIPT_LINES_MAX = 500,
    UNWIND_LINES_MAX = 20,
    ANNOTATION_LINES = 12,
};

static void start_step(struct bb_scan *scan)
{
    bb_ledger_start_step(&scan->ledger, bb_window_line_number(scan->window));
}

/* Records the guess. A doubtful failure may not be the job's, so later ones count in full. */
static void fail_step(struct bb_scan *scan, struct bb_draft *guess, bool doubtful)
{
    /* A step that is allowed to fail does so in the baseline too, after the same last line. */
    uint64_t ending =
        bb_line_shape(bb_scan_body(scan, -1)) * 3 + bb_line_shape(bb_scan_body(scan, 0));
    bool is_allowed = bb_scan_in_baseline(scan, ending);
    bool failed_before = scan->ledger.job_failed;
    if (scan->reads_baseline)
        bb_baseline_add(&scan->baseline, ending);
    struct bb_entry *entry = bb_record(scan, guess);
    if (entry) {
        entry->doubtful = doubtful || is_allowed;
        entry->failure.in_baseline = is_allowed;
    }
    bb_ledger_fail_step(&scan->ledger, scan->ledger.now);
    if (doubtful || is_allowed)
        scan->ledger.job_failed = failed_before;
    start_step(scan);
}

/* An action that fails gives no exit code. It only annotates its last line as an error. */
void bb_steps_end_step(struct bb_scan *scan)
{
    size_t line = scan->annotation_line;
    if (line > scan->ledger.step_line &&
        bb_window_line_number(scan->window) - line <= ANNOTATION_LINES) {
        struct bb_step_end ending = bb_ending_read(scan, "The step failed");
        fail_step(scan, &ending.guess, true);
    } else {
        start_step(scan);
    }
}

/* Some actions mark all that a program writes to stderr as an error, even pip's advice. */
static int read_annotation(struct bb_scan *scan)
{
    if (bb_scan_line(scan, 0)->annotated && !bb_scan_is_ignored(scan, scan->match.subject) &&
        bb_grade_of(scan, 0) != BB_GRADE_FILLER)
        scan->annotation_line = bb_window_line_number(scan->window);
    return BB_NOT_MINE;
}

static int read_step(struct bb_scan *scan)
{
    bb_steps_end_step(scan);
    return 0;
}

static void note_command(struct bb_scan *scan, const char *prompt, const char *command)
{
    (void)snprintf(scan->command.text, sizeof(scan->command.text), "%s%s", prompt, command);
    scan->command.line = bb_window_line_number(scan->window);
    scan->command.phase = scan->ledger.now.phase;
}

/* GitHub quotes a step's script before it runs it. A script's own group may start with "Run" too.
 */
static int read_github_step(struct bb_scan *scan)
{
    int at = 1;
    while (
        at < SCRIPT_LINES_MAX && bb_scan_line(scan, at) &&
        !bb_scan_match(scan, at, "^(?:shell: |with:$|env:$|##\\[endgroup|##\\[group|Run )", NULL))
        at++;
    bool has_header = bb_scan_match(scan, at, "^(?:shell: |with:$|env:$)", NULL);
    bool is_echoed = bb_scan_line(scan, 1) && bb_scan_line(scan, 1)->echoed;
    if (!has_header && !is_echoed && !(scan->match.groups[1].set && at <= 2))
        return BB_NOT_MINE;
    bb_steps_end_step(scan);
    if (at <= 2 && bb_scan_match(scan, at, "^shell: ", NULL))
        note_command(scan, "$ ", bb_scan_own_group(scan, 2));
    if (!has_header)
        return 0;
    int last = bb_scan_block(scan, at, "^(?!(?:shell|with|env|[\\w-]+):(?: |$))", SCRIPT_LINES_MAX);
    last = bb_scan_match(scan, last + 1, "^##\\[endgroup", NULL) ? last : at;
    scan->ledger.step_line += (size_t)last;
    return last;
}

/* In one file with several jobs, each starts afresh. */
static int read_job_start(struct bb_scan *scan)
{
    bb_steps_end_step(scan);
    scan->ledger.job_failed = false;
    scan->ledger.job_end = BB_JOB_UNFINISHED;
    scan->commands_are_steps = scan->match.groups[1].set;
    return 0;
}

static int read_command(struct bb_scan *scan)
{
    if (bb_scan_line(scan, 0)->indent > 1) /* Jenkins puts two spaces after its clock */
        return BB_NOT_MINE;
    if (scan->commands_are_steps && scan->match.subject[0] == '$')
        start_step(scan);
    scan->ledger.now.phase++;
    note_command(scan, "", scan->match.subject);
    return 0;
}

static int skip_line(struct bb_scan *scan)
{
    (void)scan;
    return 0;
}

/* A fatal signal or a timeout says more than any guess but a likely one. */
static void apply_exit_code(struct bb_scan *scan, struct bb_draft *guess)
{
    struct bb_draft death = {.role = BB_ROLE_LIKELY, .message = scan->match.subject};
    bb_diagnose_exit(&death, bb_scan_number(scan, &scan->match, 1));
    if (!death.kind || guess->role == BB_ROLE_LIKELY)
        return;
    death.first = guess->first;
    death.unidentified = death.kind == BB_KIND_CRASH;
    *guess = death;
}

static int read_exit(struct bb_scan *scan)
{
    /* An action prints this for each attempt that it then repeats. */
    if (bb_text_starts(scan->match.subject, "The process") && !bb_scan_line(scan, 0)->annotated)
        return 0;
    struct bb_step_end ending = bb_ending_read(scan, scan->match.subject);
    apply_exit_code(scan, &ending.guess);
    fail_step(scan, &ending.guess, false);
    return 0;
}

static int read_annotated_exit(struct bb_scan *scan)
{
    return bb_scan_line(scan, 0)->annotated ? read_exit(scan) : BB_NOT_MINE;
}

/* Jenkins gives its verdict only after the steps that clean up, so the last step before those is
 * kept in mind until then. */
static int read_jenkins_unwind(struct bb_scan *scan)
{
    static const char cleanup[] = "^Post stage|Post Actions|End of Pipeline|skipped due to earlier";
    int last = 0;
    while (last < UNWIND_LINES_MAX &&
           bb_scan_match(scan, last + 1, "^\\[Pipeline\\] (?:\\}|//|stage$)", NULL))
        last++;
    bool skips = bb_scan_match(scan, last + 2, "skipped due to earlier", NULL);
    if (!scan->before_cleanup.step && (skips || bb_scan_match(scan, last + 1, cleanup, NULL))) {
        struct bb_step_end ending = bb_ending_read(scan, "The step failed");
        bb_record(scan, &ending.guess);
        scan->before_cleanup = scan->ledger.now;
    }
    return last;
}

/* A stage that passed has its post steps too, and then the next stage starts. */
static int read_jenkins_stage(struct bb_scan *scan)
{
    if (!bb_scan_match(scan, 1, "skipped due to", NULL))
        scan->before_cleanup = (struct bb_moment){0};
    return 0;
}

/* The verdict on a whole job matters only if no step has had one. */
static int read_job_failed(struct bb_scan *scan)
{
    if (scan->ledger.job_failed)
        return 0;
    if (!scan->before_cleanup.step)
        return read_exit(scan);
    struct bb_draft draft = {.role = BB_ROLE_SILENT};
    apply_exit_code(scan, &draft);
    struct bb_entry *death = draft.kind ? bb_record(scan, &draft) : NULL;
    if (death)
        death->seen = scan->before_cleanup;
    bb_ledger_fail_step(&scan->ledger, scan->before_cleanup);
    start_step(scan);
    return 0;
}

static int read_job_passed(struct bb_scan *scan)
{
    scan->ledger.job_end = BB_JOB_PASSED;
    return 0;
}

/* Only an error in its last words can show that such a job failed, if no step says so. */
static int read_cleanup(struct bb_scan *scan)
{
    if (!scan->ledger.job_end && !scan->ledger.job_failed &&
        scan->annotation_line <= scan->ledger.step_line) {
        struct bb_step_end ending = bb_ending_read(scan, "");
        struct bb_entry *entry = ending.has_wrapper && ending.guess.role == BB_ROLE_LIKELY
                                     ? bb_record(scan, &ending.guess)
                                     : NULL;
        if (entry)
            entry->last_words = true;
        scan->ledger.last_step = scan->ledger.now.step;
    }
    scan->ledger.job_end = BB_MAX(scan->ledger.job_end, BB_JOB_CLEANED_UP);
    return read_step(scan);
}

/* A job that was cut off: its last output shows where it hung, unless an error came first. */
static int read_cut_off(struct bb_scan *scan)
{
    struct bb_step_end ending = bb_ending_read(scan, scan->match.subject);
    struct bb_draft draft = {
        .kind = scan->format->kind, .message = scan->match.subject, .gist = "timeout"};
    draft.role = scan->match.groups[1].set ? BB_ROLE_CANCELLED : BB_ROLE_CAUSE;
    draft.first = ending.tail;
    fail_step(scan, &draft, false);
    return 0;
}

/* A worker cut a flood of output, or a runner left out a job. Any error may have been in it. */
static int read_gap(struct bb_scan *scan)
{
    scan->ledger.omitted++;
    return 0;
}

const struct bb_format bb_step_formats[] = {
    {"[bisectbot left out ", "^\\[bisectbot left out ", .read = read_gap},
    {"Run ", "^(##\\[group\\])?Run (\\S.*)", .read = read_github_step},
    {"Current runner version|Started by |Running with gitlab|Build language: ",
     "^(?:Current runner version|Started by |(Running with gitlab|Build language: ))",
     .read = read_job_start},
    {"[Pipeline] |]Starting: |section_start:|--- :|~~~ |+++ :|\" exited with 0",
     "^(?:\\[Pipeline\\] (?:sh|bat|powershell)$|##\\[section\\]Starting: |section_start:"
     "|(?:---|\\+\\+\\+) :\\w+:|~~~ [A-Z]|The command \".*\" exited with 0\\.$)",
     .read = read_step},
    {"Post job cleanup|Cleaning up orphan", "^(?:Post job cleanup|Cleaning up orphan processes)",
     .read = read_cleanup},
    {"[Pipeline] }", "^\\[Pipeline\\] \\}$", .read = read_jenkins_unwind},
    {"[Pipeline] { (", "^\\[Pipeline\\] \\{ \\((?!Declarative)", .read = read_jenkins_stage},
    {"+ |$ ", "^(?:\\++|\\$) (?!exit\\b|echo\\b|\\S+==\\d|\\w+\\.{3}\\w)\\S", .read = read_command},
    {"HEAD is now|HEAD position", "^(?:Previous )?HEAD ", .read = skip_line},
    {"with exit code|exited with|Exited with|Bad exit status",
     "^(?:Error: )?(?|Process completed with exit code (\\d+)|\\S+ exited with code '(\\d+)'"
     "|Exited with code (?:exit status )?(\\d+)"
     "|\\S* ?Error: The command exited with status (\\d+)"
     "|(?:The command \")?.*\" (?:failed and )?exited with ([1-9]\\d*)(?: during .*)?\\.$"
     "|The process '.*' failed with exit code (\\d+)|error: Bad exit status from )",
     .read = read_exit},
    {"with exit code", "failed with exit code '?(\\d+)", .read = read_annotated_exit},
    {"script returned exit|Finished: FAILURE|Finished: UNSTABLE|marked build as failure|Job failed"
     "|Your build exited|Your build has been",
     "^(?|ERROR: script returned exit code (\\d+)|Finished: (?:FAILURE|UNSTABLE)"
     "|Build step .* marked build as|ERROR: Job failed: (?:exit \\w+|command terminated with exit"
     " code) (\\d+)|Done\\. Your build exited with [1-9]|Your build has been stopped)",
     .read = read_job_failed},
    {"Finished: SUCCESS|Job succeeded|Your build exited",
     "^(?:Finished: SUCCESS|Job succeeded|Done\\. Your build exited with 0\\.)$",
     .read = read_job_passed},
    {"was canceled|maximum execution time|timed out after|Too long with no|No output has been"
     "|maximum time|Timeout has been|Cancelling nested|took longer than|Build timed out|TIME LIMIT"
     "|Finished: ABORTED|ms hit",
     "^(?:Error: )?(?:(The operation was canceled|Finished: ABORTED)"
     "|The job .*(?:exceeded|longer than) the maximum"
     "|The action .*has timed out after|Too long with no output|No output has been received"
     "|Timeout has been exceeded|Cancelling nested steps due to timeout|Build timed out"
     "|ERROR: Job failed: execution took longer|slurmstepd.*DUE TO TIME LIMIT"
     "|Timeout of \\d+ms hit$)",
     read_cut_off, .kind = BB_KIND_TIMEOUT},
    {"##[error]", "", .read = read_annotation},
    {0},
};
