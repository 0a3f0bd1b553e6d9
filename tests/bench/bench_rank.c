/* Ranks the newest commits of a history, beside `git log -p` over the same ones. The history is
 * $BENCH_CLONE's, or else a generated one of 20,000 commits in a tree of 18,000 files. */
#include "../unit/support.h"
#include "bisectbot/app/rank.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char GENERATE[] =
    "git init -q --bare -b main history; awk 'function file(n, edit,  f, l) {\n"
    "  printf \"M 644 inline src/d%d/e%d/f%d.py\\ndata <<END\\n\", n % 30, n % 600, n\n"
    "  for (f = 0; f < 12; f++) {\n"
    "    printf \"def op_%d_%d(self, tensor):\\n\", n, f\n"
    "    for (l = 0; l < 6; l++)\n"
    "      printf \"    value_%d = op_%d_%d(tensor, %d)\\n\", l, f, l, f == edit % 12 ? edit : 0\n"
    "  }\n"
    "  print \"END\"\n"
    "} BEGIN { srand(1); for (c = 0; c <= 20000; c++) {\n"
    "  printf \"commit refs/heads/main\\ncommitter T <t@example.org> %d +0000\\n\", 1e9 + c\n"
    "  printf \"data <<END\\nChange %d\\nEND\\n\", c\n"
    "  for (i = 0; i < (c ? 3 : 18000); i++) file(c ? int(rand() * 18000) : i, c)\n"
    "}}' | git -C history fast-import --quiet";

struct trial {
    struct fixture *fixture;
    const char *git_dir, *good, *bad;
    size_t commits;
};

struct cost {
    double seconds, cpu_seconds;
    long megabytes; /* of the largest process */
};

static void load_and_rank(const struct trial *trial, bool rank)
{
    struct fixture *fixture = trial->fixture;
    struct bb_failure failure = {
        .clues = BB_TEXTS("op_3_4", "at::native::add", "tensor", "shapes do not match"),
        .tests = BB_TEXTS("test_ops.py::test_conv2d")};
    struct bb_frame frame = {"src/d7/e7/f7.py", "op_7_2", "value = forward(op_9_1(tensor))", 1};
    BB_PUSH(&fixture->arena, &failure.frames, frame);
    struct bb_graph graph;
    struct bb_ranking ranking;
    struct bb_rank_request request = {
        .loop = fixture->loop, .graph = &graph, .failures = &failure, .failure_count = 1};
    struct bb_graph_options ends = {.good = trial->good, .bad = trial->bad};
    assert_ok(fixture, bb_repo_open(trial->git_dir, &request.repo, &fixture->err));
    assert_ok(fixture, bb_graph_load(&fixture->arena, request.repo, &ends, &graph, &fixture->err));
    if (rank)
        assert_ok(fixture, bb_rank(&fixture->arena, &request, &ranking, &fixture->err));
    bb_repo_free(request.repo);
}

static void graph_alone(const struct trial *trial)
{
    load_and_rank(trial, false);
}

static void graph_and_ranking(const struct trial *trial)
{
    load_and_rank(trial, true);
}

static void git_log(const struct trial *trial)
{
    fixture_shell(trial->fixture,
                  bb_text_format(&trial->fixture->arena, "git -C '%s' log -p %s..%s >/dev/null",
                                 trial->git_dir, trial->good, trial->bad));
}

/* In a process of its own, so that its memory and its children's are counted alone. */
static struct cost measure(void (*work)(const struct trial *), const struct trial *trial)
{
    int64_t started_ms = bb_clock_ms();
    struct rusage usage = {0};
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        work(trial);
        _exit(0);
    }
    if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0)
        return (struct cost){0};
    return (struct cost){
        .seconds = (double)(bb_clock_ms() - started_ms) / 1e3,
        .cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
        .megabytes = usage.ru_maxrss / 1024,
    };
}

static void print_row(const struct trial *trial, const char *name, struct cost cost,
                      struct cost baseline)
{
    printf("%7zu  %-18s", trial->commits, name);
    if (!cost.megabytes)
        printf("   failed\n");
    else if (!baseline.megabytes)
        printf(" %7.2f s %7.2f s %6ld MB\n", cost.seconds, cost.cpu_seconds, cost.megabytes);
    else
        printf(" %7.2f s %7.2f s %6ld MB %9.2f %9.2f\n", cost.seconds, cost.cpu_seconds,
               cost.megabytes, cost.seconds / baseline.seconds,
               cost.cpu_seconds / baseline.cpu_seconds);
    fflush(stdout);
}

static bool compare(struct fixture *fixture, const char *git_dir, size_t count)
{
    const char *script = bb_text_format(
        &fixture->arena,
        "cd '%s'; good=$(git rev-list --topo-order --skip=%zu -1 HEAD)\n"
        "[ -z \"$good\" ] || echo $good $(git rev-parse HEAD) $(git rev-list --count $good..)",
        git_dir, count);
    struct bb_texts words = bb_text_split(&fixture->arena, fixture_shell(fixture, script), ' ');
    int64_t commits = 0;
    if (words.len != 3 || !bb_text_to_count(words.items[2], &commits))
        return true;
    struct trial trial = {fixture, git_dir, words.items[0], words.items[1], (size_t)commits};
    struct cost baseline = measure(git_log, &trial), ours = measure(graph_and_ranking, &trial);
    print_row(&trial, "git log -p", baseline, baseline);
    print_row(&trial, "graph alone", measure(graph_alone, &trial), baseline);
    print_row(&trial, "graph and ranking", ours, baseline);
    return ours.megabytes > 0;
}

int main(void)
{
    void *state = NULL;
    if (fixture_setup(&state) < 0)
        return 1;
    struct fixture *fixture = state;
    const char *clone = getenv("BENCH_CLONE");
    char *git_dir = clone && clone[0] ? realpath(clone, NULL) : NULL;
    if (!git_dir)
        fixture_shell(fixture, GENERATE);
    printf("Ranking suspects in %s\n", git_dir ? git_dir : "a generated history");
    printf("commits  %-18s %9s %9s %9s %9s %9s\n", "", "time", "CPU", "memory", "time/git",
           "CPU/git");
    bool worked = true;
    for (size_t count = 200; count <= 20000; count *= 10)
        worked &= compare(fixture, git_dir ? git_dir : fixture_path(fixture, "history"), count);
    free(git_dir);
    return fixture_teardown(&state) < 0 || !worked;
}
