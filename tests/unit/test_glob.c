#include "bisectbot/base/glob.h"
#include "git_support.h"

static bool matches(struct fixture *fixture, struct bb_texts patterns, const char *path)
{
    struct bb_globs globs = bb_globs_compile(&fixture->arena, &patterns);
    return bb_globs_match(&globs, path);
}

static void agrees_with_git_check_ignore(void **state)
{
    static const char *const PATTERNS[] = {
        "docs/**", "docs",    "docs/",    "/docs",       "*.md",    "/*.md",     "torch/**/*.py",
        "**/a.py", "torch/*", "?.py",     "[a-c].p[!c]", "**",      "t*h/**/nn", "torch/*.py",
        "\\*.md",  "*a*b*",   "**/nn/**", "[]a].py",     "nn/a.py",
    };
    static const char PATHS[] = "docs\ndocs/a.md\nx/docs/b/c.txt\nREADME.md\n*.md\ntorch/a.py\n"
                                "torch/nn/a.py\ntorch/nn/x/b.pyc\nx/torch/a.py\nab/c\ndocsx/a\n";
    struct fixture *fixture = *state;
    struct bb_texts paths = bb_text_split(&fixture->arena, PATHS, '\n');
    fixture_write(fixture, "paths", PATHS);
    for (size_t i = 0; i < BB_COUNT(PATTERNS); i++) {
        struct bb_texts ours = {0};
        for (size_t path = 0; path < paths.len; path++)
            if (matches(fixture, BB_TEXTS(PATTERNS[i]), paths.items[path]))
                BB_PUSH(&fixture->arena, &ours, paths.items[path]);
        const char *script = bb_text_format(
            &fixture->arena, "echo '%s' > .gitignore; git check-ignore --stdin < ../paths || true",
            PATTERNS[i]);
        assert_string_equal(bb_texts_join(&fixture->arena, &ours, "\n"),
                            git_shell(fixture, "repo", script));
    }
}

static void a_later_negation_takes_a_match_back(void **state)
{
    assert_false(matches(*state, BB_TEXTS("torch/**", "!torch/version.py"), "torch/version.py"));
    assert_true(matches(*state, BB_TEXTS("torch/**", "!torch/version.py"), "torch/nn.py"));
    assert_true(matches(*state, BB_TEXTS("./docs/**"), "docs/a"));
}

static void empty_and_broken_patterns_match_nothing(void **state)
{
    assert_false(matches(*state, BB_TEXTS("", "/", "!", ".", "[", "[!", "a\\"), "a/b"));
    assert_false(matches(*state, BB_TEXTS("*a*a*a*a*a*a*a*a*a*a*a*a*b"),
                         "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(agrees_with_git_check_ignore),
        fixture_test(a_later_negation_takes_a_match_back),
        fixture_test(empty_and_broken_patterns_match_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
