#include "ending.h"

#include "grade.h"
#include "signature.h"

#include <string.h>

/* Distances count ordinary lines: not errors, stack frames, tallies or advice. */
enum {
    LAST_WORDS_DISTANCE = 2,
    PASS_DISTANCE = 4,    /* a passing test shows more than another line that the job went on */
    COMMAND_DISTANCE = 8, /* and so does another command */
    REPEATS_PER_LINE = 4, /* lines of a shape just seen count for less */
    RECENT_SHAPES = 31,
    CLUSTER_GAP_LINES = 6, /* errors this close together have one cause, which comes first */
    TEST_GAP_LINES = 30,
    DETAIL_LINES = 8,
    BEFORE_LINES = 4,
    TAIL_LINES = 32,
    SECOND_PART_LINES = 12,
    NEW_BLOCK_LINES = 10,
    OTHERS_MAX = 32,
};

struct row {
    enum bb_grade grade;
    bool explained;                /* a format has read it */
    bool known;                    /* the baseline has it too */
    bool is_last;                  /* next to nothing follows it */
    size_t distance, new_distance; /* to the step's epilogue; the second leaves out known lines */
};

/* Row i is the line at offset -i, so a higher row is an earlier line. Row 0 is unused. */
struct step {
    struct bb_scan *scan;
    struct row *rows;
    int count;
    int cleanup; /* the first command of the epilogue, or 0 */
};

static bool is_evidence(const struct row *row)
{
    return row->grade >= BB_GRADE_HINT && !row->explained && !row->known;
}

static bool is_ordinary(const struct row *row)
{
    return !row->explained && row->grade >= BB_GRADE_PASS && row->grade <= BB_GRADE_HINT;
}

/* The epilogue starts at the step's last tally or wrapper. Whatever follows, such as a cache's
 * statistics, puts no more distance between an error and the end. */
static void measure_rows(struct step *step)
{
    uint64_t recent[RECENT_SHAPES] = {0};
    size_t distance = 0;
    size_t new_distance = 0;
    size_t repeats = 0;
    bool has_output = false; /* since the last command */
    bool in_epilogue = true;
    int command = 0;
    for (int i = 1; i <= step->count; i++) {
        struct row *row = &step->rows[i];
        uint64_t shape = bb_line_shape(bb_scan_body(step->scan, -i));
        row->grade =
            bb_scan_is_boundary(step->scan, -i) ? BB_GRADE_FILLER : bb_grade_of(step->scan, -i);
        row->known = bb_scan_in_baseline(step->scan, shape);
        row->is_last = distance <= LAST_WORDS_DISTANCE && (i == 1 || row[-1].is_last);
        if (in_epilogue && row->grade == BB_GRADE_WRAPPER && !row->known && !row->explained) {
            in_epilogue = false;
            step->cleanup = command;
            distance = BB_MIN(distance, (size_t)COMMAND_DISTANCE);
            new_distance = BB_MIN(new_distance, distance);
        }
        row->distance = distance;
        row->new_distance = new_distance;

        size_t length = is_ordinary(row);
        if (row->grade == BB_GRADE_COMMAND)
            length = has_output ? COMMAND_DISTANCE : 0;
        else if (row->grade == BB_GRADE_PASS)
            length *= PASS_DISTANCE;
        else if (length && recent[shape % RECENT_SHAPES] == shape)
            length = ++repeats % REPEATS_PER_LINE == 0;
        recent[shape % RECENT_SHAPES] = shape;
        command = row->grade == BB_GRADE_COMMAND ? i : command;
        has_output = row->grade != BB_GRADE_COMMAND && (has_output || row->grade >= BB_GRADE_PASS);
        distance += length;
        new_distance += row->known ? 0 : length;
    }
}

static struct step read_step(struct bb_scan *scan)
{
    size_t here = bb_window_line_number(scan->window);
    size_t start = BB_MAX(scan->ledger.step_line, scan->looked_until);
    struct step step = {.scan = scan};
    while (here - (size_t)step.count > start + 1 && bb_scan_line(scan, -step.count - 1))
        step.count++;
    scan->looked_until = here;
    step.rows = bb_arena_alloc(bb_scan_arena(scan), (size_t)step.count + 1, sizeof(*step.rows));
    for (size_t i = 0; i < BB_MIN(scan->ledger.span_count, (size_t)BB_SPANS_MAX); i++) {
        const struct bb_span *span = &scan->ledger.spans[i];
        for (size_t line = BB_MAX(span->first, here - (size_t)step.count);
             line <= BB_MIN(span->last, here - 1); line++)
            step.rows[here - line].explained = true;
    }
    measure_rows(&step);
    return step;
}

/* Each doubling of the distance costs the same. A failed test loses least, because a runner goes
 * on to its other tests. */
static int score_of(const struct row *row)
{
    static const struct {
        int start, cost;
    } weights[] = {[BB_GRADE_HINT] = {30, 10},
                   [BB_GRADE_ERROR] = {70, 10},
                   [BB_GRADE_EXCEPTION] = {80, 10},
                   [BB_GRADE_FAILED_TEST] = {100, 4}};
    int score = weights[row->grade].start;
    for (size_t distance = row->new_distance / 4; distance; distance /= 2)
        score -= weights[row->grade].cost;
    return score;
}

/* The best of the rows from `from` on, or 0. Of equals, the latest line wins. */
static int best_row(const struct step *step, int from)
{
    int best = 0;
    for (int i = from; i <= step->count; i++)
        if (is_evidence(&step->rows[i]) &&
            (!best || score_of(&step->rows[i]) > score_of(&step->rows[best])))
            best = i;
    return best;
}

static int cluster_start(const struct step *step, int row)
{
    enum bb_grade grade = step->rows[row].grade;
    int gap_max = grade == BB_GRADE_FAILED_TEST ? TEST_GAP_LINES : CLUSTER_GAP_LINES;
    for (int i = row + 1, gap = 0; i <= step->count && gap <= gap_max; i++) {
        const struct row *earlier = &step->rows[i];
        if (earlier->grade == BB_GRADE_COMMAND || earlier->grade == BB_GRADE_PASS)
            break;
        if (is_evidence(earlier) && earlier->grade >= grade) {
            row = i;
            gap = 0;
        }
        gap += is_ordinary(earlier);
    }
    return row;
}

/* Where no line has the words of an error: the last lines that the baseline lacks, or 0. */
static int new_block(const struct step *step)
{
    int last = 0;
    int first = 0;
    for (int i = 1; bb_scan_has_baseline(step->scan) && i <= step->count; i++) {
        const struct row *row = &step->rows[i];
        if (row->grade == BB_GRADE_PLAIN && !row->known && !row->explained) {
            last = last ? last : i;
            first = i;
        } else if (last && row->grade > BB_GRADE_FRAME) {
            break;
        }
    }
    return first - last < NEW_BLOCK_LINES ? first : last;
}

/* The row that is `lines` lines of substance before `row`, or the first of its command's output. */
static int reach_back(const struct step *step, int row, int lines)
{
    while (row < step->count && lines > 0 && !step->rows[row + 1].explained) {
        const struct row *earlier = &step->rows[++row];
        if (earlier->grade == BB_GRADE_COMMAND &&
            !bb_scan_match(step->scan, -row, "^\\S+ (?:exit|echo|return|test|'?\\[)", NULL))
            break;
        lines -= earlier->grade > BB_GRADE_FRAME;
    }
    while (row > 1 && step->rows[row].grade == BB_GRADE_FILLER)
        row--;
    return row;
}

/* A guess may be wrong, so the excerpt shows the other likely place too: the step's last lines if
 * the guess is far above them, else the best error that is. With no guess, a mere hint will do. */
static void choose_lines(const struct step *step, int focus, struct bb_draft *draft)
{
    int tail = reach_back(step, 0, TAIL_LINES);
    int end = 1;
    while (end < step->count && step->rows[end].grade <= BB_GRADE_FRAME)
        end++;
    if (focus <= tail) {
        int other = best_row(step, tail + 1);
        draft->first = -BB_MAX(tail, reach_back(step, focus, BEFORE_LINES));
        draft->last = focus || !bb_scan_line(step->scan, 0) ? -BB_MIN(end, BB_MAX(focus, 1)) : 0;
        draft->focus = focus ? -focus : -BB_MIN(end, tail);
        if (other && (!focus || step->rows[other].grade >= BB_GRADE_ERROR)) {
            draft->also.first = -cluster_start(step, other);
            draft->also.count =
                BB_MIN(draft->first - draft->also.first, (int)SECOND_PART_LINES / 2);
        }
        return;
    }
    int last = focus;
    int room = draft->role == BB_ROLE_LIKELY ? TAIL_LINES - DETAIL_LINES : DETAIL_LINES;
    for (int lines = 0; last > 1 && lines < room; last--) {
        enum bb_grade next = step->rows[last - 1].grade;
        if (next == BB_GRADE_COMMAND || next == BB_GRADE_PASS)
            break;
        lines += next > BB_GRADE_FRAME;
    }
    draft->first = -reach_back(step, focus, BEFORE_LINES);
    draft->last = -last;
    draft->also.first = -BB_MIN(reach_back(step, 0, TAIL_LINES - room), last - 1);
    draft->also.count = -end - draft->also.first + 1;
}

/* A failed test is known by its name, and by the lines below it up to its error. Some runners put
 * a file's name first, and indent the test's name under it. */
static void describe_failed_test(const struct step *step, int row, struct bb_draft *draft)
{
    struct bb_scan *scan = step->scan;
    struct bb_arena *arena = bb_scan_arena(scan);
    struct bb_texts parts = {0};
    size_t indent = bb_scan_line(scan, -row)->indent;
    int error = 0;
    for (int i = row - 1; i >= BB_MAX(row - DETAIL_LINES, 1); i--) {
        enum bb_grade grade = step->rows[i].grade;
        bool is_name = grade == BB_GRADE_FAILED_TEST &&
                       !bb_scan_match(scan, -i, "^\\S+(?:Error|Failure)\\b", NULL);
        if (grade == BB_GRADE_PASS || (is_name && bb_scan_line(scan, -i)->indent <= indent))
            break;
        if (is_name) {
            indent = bb_scan_line(scan, -i)->indent;
            BB_PUSH(arena, &parts, bb_scan_body(scan, -i));
        } else if (grade >= BB_GRADE_ERROR) {
            error = i;
            break;
        } else if (grade == BB_GRADE_HINT && !error && bb_scan_line(scan, -i)->indent > indent) {
            error = i;
        }
    }
    if (error)
        BB_PUSH(arena, &parts, bb_scan_body(scan, -error));
    draft->kind = BB_KIND_TEST;
    if (!parts.len)
        return;
    const char *below = bb_texts_join(arena, &parts, ": ");
    draft->qualifier = bb_gist_of(arena, below);
    draft->message = bb_text_format(arena, "%s%s %s", draft->message,
                                    bb_text_ends(draft->message, ":") ? "" : ":", below);
}

static const char *gist_at(const struct step *step, int row)
{
    struct bb_draft draft = {0};
    struct bb_match number;
    bb_grade_take_message(step->scan, -row, &draft);
    if (bb_patterns_find(&step->scan->patterns, "^(?:\\d+\\)|not ok \\d+) +(?=\\S)", draft.message,
                         &number))
        draft.message += number.groups[0].end;
    return bb_gist_of(bb_scan_arena(step->scan), draft.message);
}

/* The lines that would have been chosen with no baseline, or with another. */
static struct bb_texts other_choices(struct step *step)
{
    struct bb_arena *arena = bb_scan_arena(step->scan);
    struct bb_texts gists = {0};
    for (int i = 1; i <= step->count; i++) {
        step->rows[i].known = false;
        step->rows[i].new_distance = step->rows[i].distance;
    }
    int best = best_row(step, 1);
    if (best)
        bb_texts_add(arena, &gists, gist_at(step, cluster_start(step, best)));
    for (enum bb_grade grade = BB_GRADE_FAILED_TEST; grade >= BB_GRADE_PLAIN; grade--)
        for (int i = 1, taken = 0; i <= step->count && taken < OTHERS_MAX / 4; i++)
            if (step->rows[i].grade == grade && !step->rows[i].explained && ++taken)
                bb_texts_add(arena, &gists, gist_at(step, i));
    return gists;
}

/* A build tool lets its other jobs finish after a compiler's error, however much they print, and
 * some give their verdict before that output. Only tests that ran afterwards show that the error
 * did not stop the build. */
static void measure_errors(const struct step *step, int failed_test)
{
    static const char build_failed[] =
        "make\\S*: \\*\\*\\*|build stopped|could not compile|(?i:build (?:fail|did not))"
        "|[Ff]ailed (?:building|to build)|error: command |subprocess-exited";
    struct bb_ledger *ledger = &step->scan->ledger;
    size_t here = bb_window_line_number(step->scan->window);
    size_t cursor = 0;
    int stop = 1;
    while (stop <= step->count && (step->rows[stop].grade != BB_GRADE_WRAPPER ||
                                   !bb_scan_match(step->scan, -stop, build_failed, NULL)))
        stop++;
    for (struct bb_entry *entry; step->count && (entry = bb_ledger_next(ledger, &cursor));) {
        if (entry->seen.step != ledger->now.step)
            continue;
        size_t row = here - BB_MIN(entry->latest_line, here - 1);
        bool in_sight = row <= (size_t)step->count;
        bool stopped_build = bb_kind_stops_build(entry->failure.kind) && stop <= step->count &&
                             !(failed_test && (size_t)failed_test < row);
        entry->last_words = in_sight && step->rows[row].is_last;
        entry->distance = stopped_build ? 0 : in_sight ? step->rows[row].distance : BB_LINES_BEHIND;
    }
}

/* Whether the row comes soon after an error that a format has read, from the same command. It is
 * then likelier to pass that error on than to be another. */
static bool follows_error(const struct step *step, int row)
{
    for (int i = row + 1; i <= step->count && step->rows[i].grade != BB_GRADE_COMMAND; i++)
        if (step->rows[i].explained)
            return step->rows[i].distance <= BB_NEAR_DISTANCE && !step->rows[i].known;
    return false;
}

struct bb_step_end bb_ending_read(struct bb_scan *scan, const char *verdict)
{
    struct step step = read_step(scan);
    struct bb_step_end ending = {.guess = {.role = BB_ROLE_SILENT, .message = verdict, .gist = ""}};
    struct bb_draft *guess = &ending.guess;
    int best = best_row(&step, 1);
    const struct row *row = &step.rows[best];
    bool is_near = row->new_distance <= BB_NEAR_DISTANCE;
    if (row->grade == BB_GRADE_FAILED_TEST || (row->grade >= BB_GRADE_ERROR && is_near &&
                                               best > step.cleanup && !follows_error(&step, best)))
        guess->role = BB_ROLE_LIKELY;
    else if (best && is_near)
        guess->role = BB_ROLE_POSSIBLE;
    else if (row->grade < BB_GRADE_ERROR)
        best = 0;

    int focus = best ? cluster_start(&step, best) : new_block(&step);
    if (focus) {
        bb_grade_take_message(scan, -focus, guess);
        guess->gist = gist_at(&step, focus);
        guess->detail = bb_scan_join(scan, 1 - focus, BB_MIN(DETAIL_LINES / 2 - focus, -1));
    }
    if (step.rows[focus].grade == BB_GRADE_FAILED_TEST)
        describe_failed_test(&step, focus, guess);
    choose_lines(&step, focus, guess);
    ending.tail = -reach_back(&step, 0, SECOND_PART_LINES);
    measure_errors(&step, row->grade == BB_GRADE_FAILED_TEST ? best : 0);

    for (int i = 1; i <= step.count && step.rows[i].is_last; i++) {
        ending.has_wrapper |= step.rows[i].grade == BB_GRADE_WRAPPER;
        ending.has_error |= step.rows[i].grade >= BB_GRADE_ERROR && is_evidence(&step.rows[i]);
    }
    guess->guess = (struct bb_guess){.made = true,
                                     .by_difference = bb_scan_has_baseline(scan),
                                     .has_error_words = best != 0,
                                     .others = other_choices(&step)};
    return ending;
}
