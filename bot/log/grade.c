#include "grade.h"

#include "traceback.h"

/* What Maven, Ant, npm and their like put before each line. */
#define TAG "^(?:\\d+ (?=\\[))?(?:\\[[\\w:]+\\]\\s*|npm (?:ERR!|error) *)*+"

#define EXCEPTION "((?:[\\w$]+(?:\\.|::))*[A-Z]\\w*(?:Error|Exception|Failure)(?: \\[\\w+\\])?"

/* A line made only of these words and of numbers cannot tell one failure from another. */
#define EMPTY_WORDS                                                                                \
    "(?i:errors?|err|fail(?:s|ed|ing|ures?)?|fatal|pass(?:es|ed|ing)?|skip(?:s|ped)?|ok|pending"   \
    "|warnings?|problems?|issues?|offenses?|found|generated|detected|occurred|encountered|total"   \
    "|tests?|specs?|suites?|examples?|scenarios?|steps?|checks?|cases?|files?|assertions?|runs?"   \
    "|ran|builds?|compilation|commands?|scripts?|process|jobs?|tasks?|completed?|finished|exit"    \
    "|exiting|abort(?:ed|ing)|terminated|stopp(?:ed|ing)|due|previous|following|above|results?"    \
    "|sec|seconds?|m?s|m|time|elapsed|summary|exception|expected|unexpected|known|unit|"           \
    "integration"                                                                                  \
    "|x(?:pass|fail)(?:ed)?|success(?:es|ful|fully)?|npm|rpm|code|errno|status|elifecycle|an?|the" \
    "|of|in|out|with|to|and|some|one|or|more|there|are|were|was|has|have|not|did|what|went|wrong"  \
    "|caused|by|is|during)"

/* One word of any kind may name what is counted, as in "3 containers failed". */
#define ONLY_EMPTY_WORDS                                                                           \
    "(?:\\W*+\\d+ [a-z]+s (?=fail|abort))?(?:[\\W\\d_]++|" EMPTY_WORDS "(?![A-Za-z]))*+$"
#define NONZERO_FAILURE                                                                            \
    "(?i:(?<!\\b0 |no |\\b0 tests |expected |known )"                                              \
    "\\b(?:err|fail|abort|fatal|problem|wrong)\\w*+(?! ?[:=] *0\\b))"

/* The first row that matches decides. */
static const struct {
    enum bb_grade grade;
    const char *pattern;
} grades[] = {
    {BB_GRADE_COMMAND, "^(?:\\++ ?(?=[a-z./'\\[:]|[A-Z_]+=)(?![\\w.-]+==\\d)|\\$ |\\[command\\]"
                       "|##\\[command\\])(?!expected\\b|actual\\b|\\w+:(?: |$))"},
    /* Frames of Java and Node, Python, Ruby, gdb, Rust and Go, and numbered lines of source. */
    {BB_GRADE_FRAME,
     TAG "(?:at \\S.*(?:\\)|:\\d+|\\])$|\\.\\.\\. \\d+ "
         "more|[\\w$.<>]+\\((?:\\w+\\.java:\\d+|Native Method)\\)$"
         "|File \".*\", line \\d|Traceback \\(most"
         "|(?:from |# )\\S+:\\d+:in "
         "|#\\d+ +(?:0x|/)|\\d+: +0x[\\da-f]+ - |(?:> *)?\\d+ +\\|(?: |$)"
         "|Error Trace:|goroutine \\d+ \\[|created by \\S+$|\\S+\\.(?:go|s):\\d+(?: \\+0x.*)?$"
         "|\\S+\\((?:0x.*)?\\)$)"},
    /* Rules, markers, downloads and tables. */
    {BB_GRADE_FILLER,
     TAG "(?:\\W*$|##\\[|>>> [A-Z_]+=|travis_|Download(?:ing|ed)|Progress \\(|.*\\|.*\\|.*\\|"
         "|\\S+(?: +\\d+){2,4} +[\\d.]+%|.* \\.{3,} ?(?:SKIPPED|SUCCESS \\[))"},
    /* Advice, what npm says about the machine, and an upload that fails no step. */
    {BB_GRADE_FILLER,
     TAG "(?:-> \\[Help|\\[Help \\d|(?:[>*] |info )?"
         "(?:To (?:see|fix|re|run|get|show|ignore)|Please |Re-?run |Run with|For (?:more|a full)"
         "|See |Use \"|Try[: ]|Visit |You can|After correcting|Get more|A complete log|Full log"
         "|This is (?:probably |most likely )?not|Make sure you|If you do|Tell the |Or if that"
         "|There is likely|not with npm|mvn <goals>|hint: |note: This error"
         "|(?:ERROR: )?[Uu]sage: ))"
         "|^\\[notice\\]|^\\$GITHUB_STEP_SUMMARY upload aborted"
         "|^npm (?:ERR!|error) +(?:(?:Linux|Darwin|argv|node|npm|code|file|path|syscall) |\\S+$)"},
    {BB_GRADE_PASS, TAG "(?:✓|✔|√|PASS\\b|ok\\b|--- PASS|\\[ +OK +\\]|XFAIL"
                        "|Tests run: \\d+, Failures: 0, (?:Errors|Aborted): 0)"
                        "|\\bPASSED\\b|\\.\\.\\. ?(?:ok|OK|Passed)\\b"},
    /* Progress that may name an error, and word that there was none. */
    {BB_GRADE_PLAIN,
     "^(?:-- (?!FAIL)|(?:Previous )?HEAD |Get:|Setting up |Unpacking |inflating:"
     "|Cache |\\[ *\\d+(?:/\\d+|%)\\] (?!.*FAIL)|E\\d{4} |checking |copying |note: )"
     "|(?i:\\b(?:0|no|without) (?:errors?|(?:\\w+s "
     ")?(?:fail|abort)\\w*)\\W*$|\\bignor(?:ed|ing)\\b)"
     "|^[A-Za-z ]+:? +0$|(?:code|status|with):? 0\\b|dependency resolver does not"
     "|No names found|No such container|(?<!not) ok$"
     "|^(?!.*\\b[1-9]\\d* (?i:error|fail)).*\\b0 (?i:errors|failures|failed)\\b"},
    {BB_GRADE_WRAPPER,
     "(?i:exit(?:ed|ing)?(?: with)?(?: a)?(?: non-?zero| error| failure| exit)* (?:code|status)"
     "|exited (?:with )?\\d|non-?zero (?:exit|code|status|return))"},
    /* Build tools and installers. After a colon, "failed to build" goes on with its reason. */
    {BB_GRADE_WRAPPER,
     "g?make\\S*: \\*\\*\\* (?!No rule)|g?make\\S*: Target .* not remade"
     "|recipe for target .* failed|^ninja: build stopped|collect2|subprocess-exited"
     "|could not compile|ResolutionImpossible|InvocationError|: commands failed"
     "|[Ff]ailed (?:building wheel|to build|to solve|at the .* script)(?!: )"
     "|did not run successfully|\\[end of output\\]|Execution failed for task"
     "|^(?:> Task )?:\\S+ FAILED$|^(?:rake|Build) aborted|\\.{3,} ?FAILURE \\["
     "|^npm ERR! \\S+@\\S+ [\\w:-]+: `|^FAILED: Build did NOT"
     "|failed to run custom build command"},
    {BB_GRADE_WRAPPER, "A failure occurred while executing|(?i:\\b(?:error|failed)\\W+see [a-z ]+ "
                       "for (?:more )?details)"},
    /* Test runners. */
    {BB_GRADE_WRAPPER,
     "Errors while running CTest|Failed to execute goal .*(?:test failures|Compilation failure)"
     "|There (?:were failing tests|are test failures)|Tests run: \\d+, Failures|^FAIL\\t\\S+\\t"},
    {BB_GRADE_WRAPPER, TAG "(?=.*" NONZERO_FAILURE ")" ONLY_EMPTY_WORDS},
    {BB_GRADE_PLAIN, TAG ONLY_EMPTY_WORDS},
    {BB_GRADE_FAILED_TEST,
     TAG "(?:(?:FAIL(?:ED|URE)?|\\[ *FAIL(?:ED)? *\\]):? +\\S|not ok\\b"
         "|(?:✕|✗|✘|✖|●) +(?!Console)\\w|(?:# +)?Failed test |\\S+#test\\S+(?: \\[.*\\])?:$"
         "|(?:\\w+\\.)+(?:Assertion\\w*Error|ComparisonFailure)\\b)"
         "|\\S (?:FAIL|FAILED|\\[FAIL(?:ED)?\\])(?: +[(\\[].*)?$|\\.{3,} ?(?:Failed|FAILED)$"
         "|<<< (?:FAILURE|ERROR)!|\\*\\*\\* FAILED \\*\\*\\*"},
    {BB_GRADE_EXCEPTION,
     TAG "(?:E +|=> |Caused by: |Uncaught |Exception in thread \".*\" )?" EXCEPTION "(?:[:;]|$))"},
    {BB_GRADE_HINT, "^\\S+:\\d+(?::\\d+)?:? +(?:WARNING|[A-Z]{1,3}\\d{3,4})\\b"},
    {BB_GRADE_PLAIN, "^\\[WARNING\\]|^(?!.*(?:\\berror|\\bERROR)\\b[:\\] "
                     "]).*(?i:\\bwarn(?:ing)?\\b|Warning: |deprecat)"},
    {BB_GRADE_ERROR,
     "(?:^|[\\s\\[(])(?:(?i:error|fatal(?: error)?|panic)(?:\\[\\w+\\]| [A-Z]+\\d+| \\d+)?[:\\]!]"
     "|ERROR\\b|FATAL\\b|ERR! |BUG\\])|^(?:E: |e: |error |Error |npm error |❌)|^\\d+:\\d+ +error "
     "|: (?:command )?not found$|: No such file or directory|: Permission denied|Check failed: "
     "|Failure/Error: |\\([\\w:]+Error\\)$"},
    {BB_GRADE_HINT,
     "(?i)(?<![\\w/.-])(?:errors?|fail(?:s|ed|ure)?|fatal|cannot|can't|could ?n[o']t|unable to"
     "|invalid|mismatch|(?:un)?expected|wrong|bad|differs?|not found|missing|undefined|denied"
     "|refused|died|broken|no such|does not|not met|timed "
     "out|unhealthy|unknown|unsupported|illegal)(?![\\w/\\[-])"
     "|^\\S+\\.\\w+:\\d+:(?:\\d+:)? \\S|^@@ -\\d"},
};

enum bb_grade bb_grade_of(struct bb_scan *scan, int offset)
{
    static const char excused[] = "^(?:\\+ (?:true|:)|\\.\\.\\.ignoring)$";
    const struct bb_line *line = bb_scan_line(scan, offset);
    enum bb_grade grade = BB_GRADE_PLAIN;
    size_t row = 0;
    if (!line || line->echoed)
        return BB_GRADE_FILLER;
    while (row < BB_COUNT(grades) && !bb_scan_match(scan, offset, grades[row].pattern, NULL))
        row++;
    if (row < BB_COUNT(grades))
        grade = grades[row].grade;
    if (grade < BB_GRADE_PLAIN)
        return grade;
    if (grade == BB_GRADE_EXCEPTION && bb_exception_is_wrapper(scan, line->body))
        return BB_GRADE_WRAPPER;
    if (line->indent && bb_scan_match(scan, offset - 1, "^File \".*\", line \\d", NULL))
        return BB_GRADE_FRAME;
    /* Gradle gives its reason under a heading. Ruff and others point from a finding to its place.
     */
    if (line->annotated ||
        (bb_scan_match(scan, offset + 1, "^--> \\S+:\\d+:\\d+$", NULL) &&
         !bb_scan_match(scan, offset, "(?i)^(?:warning|help|note)", NULL)) ||
        bb_scan_match(scan, offset - 1, "^Execution failed for task|What went wrong:$", NULL))
        grade = BB_MAX(grade, BB_GRADE_ERROR);
    /* A runner's closing list may be the only place that names its failed tests. */
    if (line->indent &&
        bb_scan_match(scan, offset - 1, "^(?:Failed tests|Tests in error|Failures):$", NULL))
        grade = BB_GRADE_FAILED_TEST;
    /* RSpec, Mocha, PHPUnit and others number their failed tests, and put the error below. */
    if (bb_scan_match(scan, offset, "^\\d+\\) +\\S", NULL))
        for (int at = offset + 1; at <= offset + 4; at++)
            if (bb_scan_match(scan, at, "Error\\b|Exception\\b|^Fail|(?i:expected)", NULL))
                grade = BB_GRADE_FAILED_TEST;
    if (grade > BB_GRADE_PLAIN &&
        (bb_scan_is_ignored(scan, line->body) || bb_scan_match(scan, offset + 1, excused, NULL)))
        return BB_GRADE_PLAIN;
    return grade;
}

void bb_grade_take_message(struct bb_scan *scan, int offset, struct bb_draft *draft)
{
    struct bb_match match;
    draft->focus = offset;
    draft->gist = NULL;
    draft->message = bb_scan_body(scan, offset);
    if (bb_scan_match(scan, offset, "^(?:E +)?" EXCEPTION ": .+)", &match)) {
        draft->message = bb_scan_group(scan, &match, 1);
        draft->kind = draft->test ? draft->kind : BB_KIND_EXCEPTION;
        bb_exception_scope(scan, draft);
    }
}
