/* The CI service's own lines: where steps start, which one failed, and what ended the job. */
#include "diagnose.h"
#include "fallback.h"

#include <string.h>

enum {
    SCRIPT_LINES_MAX = 500,
    UNWIND_LINES_MAX = 20,
    LAST_OUTPUT_LINES = 8,
};

static int read_step(struct bb_scan *scan)
{
    bb_ledger_start_step(&scan->ledger);
    return 0;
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
    bb_ledger_start_step(&scan->ledger);
    return has_header ? at : 0;
}

/* In one file with several jobs, each starts afresh. */
static int read_job_start(struct bb_scan *scan)
{
    scan->ledger.job_failed = false;
    return read_step(scan);
}

static int read_command(struct bb_scan *scan)
{
    if (bb_scan_line(scan, 0)->indent > 1) /* Jenkins puts two spaces after its clock */
        return BB_NOT_MINE;
    scan->ledger.now.phase++;
    return 0;
}

static int skip_line(struct bb_scan *scan)
{
    (void)scan;
    return 0;
}

static struct bb_draft describe_exit(struct bb_scan *scan)
{
    struct bb_draft draft = {.message = scan->match.subject, .role = BB_ROLE_WRAPPER};
    bb_diagnose_exit(&draft, bb_scan_number(scan, &scan->match, 1));
    return draft;
}

static int read_exit(struct bb_scan *scan)
{
    struct bb_draft draft = describe_exit(scan);
    /* An action prints this for each attempt that it then repeats. */
    if (bb_text_starts(draft.message, "The process") && !bb_scan_line(scan, 0)->annotated)
        return 0;
    bb_fallback_record(scan, &draft);
    bb_ledger_fail_step(&scan->ledger, scan->ledger.now);
    return 0;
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
        bb_fallback_record(scan, &(struct bb_draft){.message = "The step failed", .last = -1});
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

static int read_jenkins_verdict(struct bb_scan *scan)
{
    if (scan->ledger.job_failed)
        return 0;
    if (!scan->before_cleanup.step)
        return read_exit(scan);
    struct bb_draft draft = describe_exit(scan);
    struct bb_entry *death = draft.kind ? bb_scan_record(scan, &draft) : NULL;
    if (death)
        death->seen = scan->before_cleanup;
    bb_ledger_fail_step(&scan->ledger, scan->before_cleanup);
    return 0;
}

/* A job that was cut off: its last output shows where it hung, unless an error came first. */
static int read_cut_off(struct bb_scan *scan)
{
    struct bb_draft draft = {
        .kind = scan->format->kind, .message = scan->match.subject, .gist = "timeout"};
    draft.role = scan->match.groups[1].set ? BB_ROLE_WRAPPER : BB_ROLE_CAUSE;
    while (draft.first > -LAST_OUTPUT_LINES && !bb_scan_is_boundary(scan, draft.first - 1))
        draft.first--;
    bb_scan_record(scan, &draft);
    bb_ledger_fail_step(&scan->ledger, scan->ledger.now);
    return 0;
}

const struct bb_format bb_step_formats[] = {
    {"Run ", "^(##\\[group\\])?Run \\S", read_github_step, 0},
    {"Current runner version|Started by |Running with gitlab",
     "^(?:Current runner version|Started by |Running with gitlab)", read_job_start, 0},
    {"[Pipeline] |]Starting: |Post job cleanup|section_start:|--- :|~~~ |+++ :",
     "^(?:\\[Pipeline\\] (?:sh|bat|powershell)$|##\\[section\\]Starting: |Post job cleanup"
     "|section_start:|(?:---|\\+\\+\\+) :\\w+:|~~~ [A-Z])",
     read_step, 0},
    {"[Pipeline] }", "^\\[Pipeline\\] \\}$", read_jenkins_unwind, 0},
    {"[Pipeline] { (", "^\\[Pipeline\\] \\{ \\((?!Declarative)", read_jenkins_stage, 0},
    {"+ |$ ", "^(?:\\++|\\$) (?!exit\\b|echo\\b|\\S+==\\d)\\S", read_command, 0},
    {"HEAD is now|HEAD position", "^(?:Previous )?HEAD ", skip_line, 0},
    {"with exit code|exited with|Exited with|Job failed",
     "^(?:Error: )?(?|Process completed with exit code (\\d+)|\\S+ exited with code '(\\d+)'"
     "|Exited with code (?:exit status )?(\\d+)"
     "|\\S* ?Error: The command exited with status (\\d+)"
     "|The command \".*\" (?:failed and )?exited with ([1-9]\\d*)"
     "|ERROR: Job failed: exit \\w+ (\\d+)|The process '.*' failed with exit code (\\d+))",
     read_exit, 0},
    {"script returned exit|Finished: FAILURE|marked build as failure",
     "^(?:ERROR: script returned exit code (\\d+)|Finished: FAILURE|Build step .* marked build as)",
     read_jenkins_verdict, 0},
    {"was canceled|maximum execution time|timed out after|Too long with no|No output has been"
     "|maximum time|Timeout has been|Cancelling nested|took longer than|Build timed out|TIME LIMIT",
     "^(?:Error: )?(?:(The operation was canceled)|The job .*(?:exceeded|longer than) the maximum"
     "|The action .*has timed out after|Too long with no output|No output has been received"
     "|Timeout has been exceeded|Cancelling nested steps due to timeout|Build timed out"
     "|ERROR: Job failed: execution took longer|slurmstepd.*DUE TO TIME LIMIT)",
     read_cut_off, BB_KIND_TIMEOUT},
    {0},
};
