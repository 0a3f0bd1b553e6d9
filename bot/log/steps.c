/* The CI service's own lines: where steps start, which one failed, and what ended the job. */
#include "diagnose.h"
#include "fallback.h"

#include <string.h>

enum {
    SCRIPT_LINES_MAX = 500,
    LAST_OUTPUT_LINES = 8,
};

static int read_step(struct bb_scan *scan, const struct bb_format *format,
                     const struct bb_match *match)
{
    (void)format, (void)match;
    bb_ledger_start_step(&scan->ledger);
    return 0;
}

/* GitHub quotes a step's script before it runs it. A script's own group may start with "Run" too.
 */
static int read_github_step(struct bb_scan *scan, const struct bb_format *format,
                            const struct bb_match *match)
{
    (void)format;
    int at = 1;
    while (
        at < SCRIPT_LINES_MAX && bb_scan_line(scan, at) &&
        !bb_scan_match(scan, at, "^(?:shell: |with:$|env:$|##\\[endgroup|##\\[group|Run )", NULL))
        at++;
    bool has_header = bb_scan_match(scan, at, "^(?:shell: |with:$|env:$)", NULL);
    bool is_echoed = bb_scan_line(scan, 1) && bb_scan_line(scan, 1)->echoed;
    if (!has_header && !is_echoed && !(match->groups[1].set && at <= 2))
        return BB_NOT_MINE;
    bb_ledger_start_step(&scan->ledger);
    return has_header ? at : 0;
}

/* In one file with several jobs, each starts afresh. */
static int read_job_start(struct bb_scan *scan, const struct bb_format *format,
                          const struct bb_match *match)
{
    scan->ledger.job_failed = false;
    return read_step(scan, format, match);
}

static int read_command(struct bb_scan *scan, const struct bb_format *format,
                        const struct bb_match *match)
{
    (void)format, (void)match;
    if (bb_scan_line(scan, 0)->indent)
        return BB_NOT_MINE;
    scan->ledger.phase++;
    return 0;
}

static int skip_line(struct bb_scan *scan, const struct bb_format *format,
                     const struct bb_match *match)
{
    (void)scan, (void)format, (void)match;
    return 0;
}

static void fail_step(struct bb_scan *scan, const char *message, size_t exit_code, int last)
{
    struct bb_draft draft = {.message = message, .last = last};
    if (bb_signal_of_exit(exit_code))
        bb_diagnose_signal(&draft, bb_signal_of_exit(exit_code));
    bb_fallback_record(scan, &draft);
    bb_ledger_fail_step(&scan->ledger);
}

static int read_exit(struct bb_scan *scan, const struct bb_format *format,
                     const struct bb_match *match)
{
    (void)format;
    /* An action prints this for each attempt that it then repeats. */
    if (bb_text_starts(match->subject, "The process") && !bb_scan_line(scan, 0)->annotated)
        return 0;
    fail_step(scan, match->subject, bb_scan_number(scan, match, 1), 0);
    return 0;
}

/* Jenkins gives its verdict only after the steps that clean up. */
static int read_jenkins_unwind(struct bb_scan *scan, const struct bb_format *format,
                               const struct bb_match *match)
{
    static const char verdict[] = "^(?:ERROR: script returned exit code (\\d+)|Finished: \\w+)";
    (void)format, (void)match;
    struct bb_match found;
    int at = 0;
    if (scan->ledger.job_failed ||
        !bb_scan_match(scan, 1, "Post stage|Post Actions|Pipeline", NULL))
        return 0;
    int end = 0;
    while (end < 12 && bb_scan_match(scan, end + 1, "^\\[Pipeline\\] (?:\\}|//|stage$)", NULL))
        end++;
    if (!bb_scan_match(scan, end + 1,
                       "^Post stage|Post Actions|End of Pipeline|skipped due to earlier", NULL) ||
        !bb_scan_seek(scan, end, 2000, verdict, &at) || !bb_scan_match(scan, at, verdict, &found) ||
        strstr(found.subject, "SUCCESS"))
        return 0;
    /* A stage that passed has its post steps too, and then the next stage starts. */
    int next = 0;
    if (bb_scan_seek(scan, end + 2, at, "^\\[Pipeline\\] \\{ \\((?!Declarative)", &next) &&
        !bb_scan_seek(scan, next, next + 3, "skipped due to earlier", &next))
        return 0;
    fail_step(scan, found.subject, bb_scan_number(scan, &found, 1), -1);
    return 0;
}

static int read_verdict(struct bb_scan *scan, const struct bb_format *format,
                        const struct bb_match *match)
{
    return scan->ledger.job_failed ? 0 : read_exit(scan, format, match);
}

/* A job that was cut off: its last output shows where it hung, unless an error came first. */
static int read_cut_off(struct bb_scan *scan, const struct bb_format *format,
                        const struct bb_match *match)
{
    struct bb_draft draft = {.kind = format->kind, .message = match->subject, .gist = "timeout"};
    draft.role = match->groups[1].set ? BB_ROLE_WRAPPER : BB_ROLE_CAUSE;
    while (draft.first > -LAST_OUTPUT_LINES && !bb_scan_is_boundary(scan, draft.first - 1))
        draft.first--;
    bb_scan_record(scan, &draft);
    bb_ledger_fail_step(&scan->ledger);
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
    {"+ |$ ", "^(?:\\++|\\$) (?!exit\\b|echo\\b|\\S+==\\d)\\S", read_command, 0},
    {"HEAD is now|HEAD position", "^(?:Previous )?HEAD ", skip_line, 0},
    {"with exit code|exited with|Exited with|Job failed",
     "^(?:Error: )?(?|Process completed with exit code (\\d+)|\\S+ exited with code '(\\d+)'"
     "|Exited with code (?:exit status )?(\\d+)|\\S* ?Error: The command exited with status (\\d+)"
     "|The command \".*\" (?:failed and )?exited with ([1-9]\\d*)|ERROR: Job failed: exit \\w+ "
     "(\\d+)"
     "|The process '.*' failed with exit code (\\d+))",
     read_exit, 0},
    {"script returned exit|Finished: FAILURE|marked build as failure",
     "^(?:ERROR: script returned exit code (\\d+)|Finished: FAILURE|Build step .* marked build as)",
     read_verdict, 0},
    {"was canceled|maximum execution time|timed out after|Too long with no|No output has been"
     "|maximum time|Timeout has been|Cancelling nested|took longer than|Build timed out|TIME LIMIT",
     "^(?:Error: )?(?:(The operation was canceled)|The job .*(?:exceeded|longer than) the maximum"
     "|The action .*has timed out after|Too long with no output|No output has been received"
     "|Timeout has been exceeded|Cancelling nested steps due to timeout|Build timed out"
     "|ERROR: Job failed: execution took longer|slurmstepd.*DUE TO TIME LIMIT)",
     read_cut_off, BB_KIND_TIMEOUT},
    {0},
};
