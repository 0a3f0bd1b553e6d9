#include "support.h"

#include "bisectbot/base/embedded.h"
#include "bisectbot/config/config.h"

#include <stdlib.h>
#include <string.h>

#define REPO "upstream: {repo: /up}\n"
#define WORKFLOW(inputs) REPO "runners: [{workflow: {file: t.yml, inputs: {" inputs "}}}]"

static int try_parse(struct fixture *fixture, const char *text, struct bb_config *config)
{
    return bb_config_parse(&fixture->arena, "b.yml", text, strlen(text), "/down", config,
                           &fixture->err);
}

static struct bb_config parse(struct fixture *fixture, const char *text)
{
    struct bb_config config;
    assert_ok(fixture, try_parse(fixture, text, &config));
    return config;
}

static const char *refusal(struct fixture *fixture, const char *text)
{
    struct bb_config config;
    if (try_parse(fixture, text, &config) == 0)
        fail_msg("accepted: %s", text);
    assert_int_equal(fixture->err.kind, BB_ERROR_USAGE);
    return bb_text_format(&fixture->arena, "%s; %s", bb_error_line(&fixture->arena, &fixture->err),
                          fixture->err.hint);
}

static const char *joined(struct fixture *fixture, const struct bb_texts *texts)
{
    return bb_texts_join(&fixture->arena, texts, "|");
}

static void one_key_is_enough(void **state)
{
    struct bb_config config = parse(*state, REPO);
    assert_null(config.upstream.github);
    assert_null(config.wheels.package);
    assert_string_equal(config.test.python, "python3");
    assert_int_equal(config.test.timeout_ms, 30 * 60000);
    assert_int_equal(config.build.estimate_ms, 0);
    assert_int_equal(config.budget.builds, -1);
    assert_true(config.budget.confidence == 0.999);
    assert_int_equal(config.steps.sandbox, BB_SANDBOX_UNSET);
    assert_int_equal(config.runners.len, 1);
    assert_string_equal(config.runners.items[0].name, "local");
    assert_true(config.runners.items[0].builds && config.runners.items[0].tests);
}

static void every_section_is_read(void **state)
{
    struct fixture *fixture = *state;
    struct bb_bytes bytes;
    assert_ok(fixture,
              bb_file_read(&fixture->arena, BB_SOURCE_DIR "/tests/fuzz/corpus/config/full.yml",
                           1 << 20, &bytes, &fixture->err));
    setenv("HOME", "/home/ci", 1);
    struct bb_config config = parse(fixture, bytes.data);
    assert_string_equal(config.upstream.github, "example/flint");
    assert_string_equal(joined(fixture, &config.pin.files), "flint.txt|pins/é b.txt");
    assert_string_equal(joined(fixture, &config.wheels.indexes),
                        "https://wheels.example.org/cpu|/down/../wheels");
    assert_string_equal(config.wheels.package, "flint");
    assert_string_equal(config.wheels.siblings.items[0].package, "flintaudio");
    assert_string_equal(config.wheels.siblings.items[1].repo, "git@example.org:flint/vision.git");
    assert_int_equal(config.build.estimate_ms, 90 * 60000);
    assert_string_equal(joined(fixture, &config.test.keep), "build");
    assert_string_equal(config.test.python, "/down/.venv/bin/python");
    assert_string_equal(config.test.run, "make\nmake check");
    assert_string_equal(config.test.patches.items[0].from, "0012e45");
    assert_string_equal(joined(fixture, &config.steps.env), "PYTHON=3.10|CUDA=no|EMPTY=");
    assert_string_equal(joined(fixture, &config.steps.writable), "/home/ci/.ccache");
    assert_int_equal(config.steps.sandbox, BB_SANDBOX_OFF);
    assert_int_equal(config.budget.builds, 0);
    assert_true(config.budget.confidence == 0.99);
    assert_int_equal(config.github.issue, 17);
    assert_int_equal(config.log.patterns.items[0].kind, BB_KIND_CRASH);
    assert_true(config.log.patterns.items[1].ignore);
    assert_int_equal(config.cache.max_bytes, 5LL << 30);

    const struct bb_runner_config *runners = config.runners.items;
    assert_int_equal(config.runners.len, 4);
    assert_int_equal(runners[0].kind, BB_RUNNER_LOCAL);
    assert_string_equal(runners[1].key, "/home/ci/.ssh/id");
    assert_string_equal(runners[1].dir, "~/work");
    assert_true(runners[1].tests && !runners[1].builds);
    assert_string_equal(runners[2].name, "ci@b");
    assert_int_equal(runners[2].slots, 2);
    assert_string_equal(runners[3].name, "slurm:build");
}

static void json_and_windows_files_read_the_same(void **state)
{
    static const char *const texts[] = {
        "{\n\t\"upstream\": {\"repo\": \"\\/up\"},\n\t\"test\": {\"run\": \"a\\nb\\n\"}\n}",
        "\xef\xbb\xbf---\r\nupstream:  \r\n  repo: /up/ \r\n# caf\xe9\r\ntest:\r\n  run: |\r\n    "
        "a\r\n    b\r\n---\r\n",
    };
    for (size_t i = 0; i < BB_COUNT(texts); i++) {
        struct bb_config config = parse(*state, texts[i]);
        assert_string_equal(config.upstream.repo, "/up");
        assert_string_equal(config.test.run, "a\nb");
    }
    assert_string_equal(
        parse(*state, "{\"upstream\": {\"repo\": \"/\\ud83d\\ude00\"}}").upstream.repo, "/😀");
}

static void the_github_name_comes_only_from_github(void **state)
{
    static const char *const cases[][2] = {
        {"https://github.com/pytorch/pytorch", "pytorch/pytorch"},
        {"https://user:word@GitHub.com/a/b.js.git/", "a/b.js"},
        {"git@github.com:a/b.git", "a/b"},
        {"ssh://git@ssh.github.com:443/a/b", "a/b"},
        {"https://github.com.example.org/a/b", NULL},
        {"/mirrors/github.com/a/b", NULL},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        struct bb_config config =
            parse(fixture,
                  bb_text_format(&fixture->arena, "upstream:\n  repo: %s\nwheels:", cases[i][0]));
        assert_true(bb_text_equal(config.upstream.github, cases[i][1]));
        assert_true(i || bb_text_equal(config.wheels.package, "torch"));
    }
}

static void dependencies_need_no_upstream(void **state)
{
    struct bb_config config =
        parse(*state, "wheels: {index: w}\nmetadata_hosts: GitHub.com\ndependencies:\n"
                      "- {package: ao, repo: 'https://github.com/pytorch/ao', index: nightly,\n"
                      "   build: {run: make, overlay: '*.py'}}\n");
    const struct bb_dependency_config *ao = config.dependencies.items;
    assert_null(config.wheels.package);
    assert_null(config.build.run);
    assert_string_equal(config.metadata_hosts.items[0], "github.com");
    assert_string_equal(ao->source.github, "pytorch/ao");
    assert_string_equal(ao->indexes.items[0], "/down/nightly");
    assert_string_equal(ao->build.run, "make");
    assert_int_equal(ao->build.timeout_ms, config.build.timeout_ms);
}

static void only_the_last_dot_git_is_cut_from_a_name(void **state)
{
    struct fixture *fixture = *state;
    static const char *const addresses[] = {"https://h/o/docs.github.io", "h:docs.github.io.git/",
                                            "/srv/docs.github.io/.git", "docs.github.io"};
    for (size_t i = 0; i < BB_COUNT(addresses); i++)
        assert_string_equal(bb_text_repo_name(&fixture->arena, addresses[i]), "docs.github.io");
}

static void each_mistake_is_named_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"build: {run: make}", "upstream.repo is missing"},
        {"upstream: {branch: main}", "upstream.repo is missing"},
        {"wheels: {siblings: [a]}", "wheels.package is missing"},
        {"dependencies: [{package: a, build: {run: make}}]", "needs a repo for a"},
        {"- a", "the file must be a map"},
        {REPO "test:\n  timout: 1h",
         "line 3: there is no key 'test.timout'; did you mean 'timeout'?"},
        {REPO "test:\nrun: x", "'run' belongs under build or under test"},
        {REPO "test: {}\ntest: {}",
         "line 3: the key 'test' is repeated; join it with the one on line 2"},
        {REPO "test:\n\trun: x", "indent with spaces"},
        {REPO "test:\n\xc2\xa0\xc2\xa0run: x", "no-break spaces"},
        {REPO "test:\n  run: caf\xe9", "line 3: this is not UTF-8"},
        {REPO "test:\n  run: ! grep x log", "leading !"},
        {REPO "test:\n  run: [a, b]", "`run: |`"},
        {REPO "test:\n  run: \"a\\0b\"", "NUL"},
        {REPO "test: {timeout: 30}", "with its unit"},
        {REPO "test: {source: maybe}", "test.source must be one of true, false"},
        {REPO "test: {path: xla}", "needs `source: true`"},
        {REPO "test: {keep: [../x]}", "inside the tree"},
        {REPO "test: {patches: [a.patch]}", "test.patches.from is missing"},
        {REPO "test: {source: yes}\nwheels:", "needs build.run"},
        {REPO "build: {overlay: [*.py]}", "put quotes round"},
        {REPO "pin: {file: a, pattern: 'x'}", "needs a group"},
        {REPO "pin: {file: a, pattern: '('}", "not a regular expression"},
        {REPO "pin: {file: “a”}", "curly quotes"},
        {REPO "wheels: {package: torch==2.0}", "with no version"},
        {REPO "wheels: {siblings: [{package: a, repo: b}]}", "both repo and build"},
        {REPO "steps: {sandbox: requird}", "did you mean 'required'?"},
        {REPO "steps: {image: a, engine: lxc}", "must be podman or docker"},
        {REPO "steps: {image: a, engine_args: --gpus all}", "give each its own item"},
        {REPO "steps: {image: a, engine_args: --init=true --rm}", "give each its own item"},
        {REPO "steps: {engine: podman}", "steps.image is missing"},
        {REPO "steps: {env: {A=B: c}}", "the name of a variable"},
        {REPO "steps: {writable: $HOME/x}", "cannot use a variable"},
        {REPO "budget: {confidence: 99}", "below 1"},
        {REPO "budget: {confidence: nan}", "below 1"},
        {REPO "runners: [{local: {}, ssh: a}]", "exactly one of"},
        {REPO "runners: [{ssh: -oProxyCommand=x}]", "does not start with -"},
        {WORKFLOW("a: '{commit}'"), "needs {trial}"},
        {WORKFLOW("a: '{trial}'"), "needs {version} or {commit}"},
        {WORKFLOW("a: '{trial}', b: {commit}"), "takes one value, not a map"},
        {WORKFLOW("a: '{trial}', b: '{comit}'"), "has {comit}, but only"},
        {WORKFLOW("a: '{trial}', b: '{version}'"), "must name a package"},
        {WORKFLOW("a: '{trial}', b: '{version} {commit}'"), "an input each"},
        {REPO "runners: [{workflow: null}]", "is missing"},
        {REPO "runners: [local, local]", "two named 'local'"},
        {REPO "runners: [{local: {}, steps: build}]", "none whose steps include test"},
        {REPO "runners: [{local: {}, slots: 0}]", "from 1 to"},
        {REPO "variants: [a, a]", "two named 'a'"},
        {REPO "variants: [{name: a, wheel: {}}]", "did you mean 'wheels'"},
        {REPO "variants: [{name: a, github: {issue: 1}}]", "or at the top level"},
        {REPO "variants:\n- name: a\n  test: {timeout: 3}", "line 4: test.timeout"},
        {REPO "variants: [{name: a, test: {path: x}}]", "with the variant 'a'"},
        {REPO "---\ntest: {}", "a second document"},
        {REPO "x-a: &a [*a]", "no earlier anchor"},
        {"upstream: {repo: 'ext::sh'}", "a URL, an ssh address or a path"},
        {"upstream: {repo: /up, tag: v1}", "{version}"},
    };
    for (size_t i = 0; i < BB_COUNT(cases); i++)
        assert_contains(refusal(*state, cases[i][0]), cases[i][1]);
}

static void the_first_variant_that_matches_is_laid_over_the_file(void **state)
{
    struct fixture *fixture = *state;
    struct bb_config file = parse(fixture, REPO "wheels: {package: p, index: [/cpu, /more]}\n"
                                                "build: {run: make}\n"
                                                "steps: {env: {A: 1, B: 2}}\n"
                                                "variants:\n"
                                                "- name: cuda\n"
                                                "  jobs: ['*cu126*', 'test [gpu]']\n"
                                                "  wheels: {index: /cuda}\n"
                                                "  build: null\n"
                                                "  steps: {env: {B: 3}}\n"
                                                "  runners: [{ssh: gpu}]\n"
                                                "- {name: any, jobs: 'test*'}\n");
    const struct bb_config *cuda = bb_config_for_job(&file, "test (cu126, 3.12)");
    assert_string_equal(cuda->variant, "cuda");
    assert_string_equal(joined(fixture, &cuda->wheels.indexes), "/cuda");
    assert_string_equal(cuda->wheels.package, "p");
    assert_null(cuda->build.run);
    assert_string_equal(joined(fixture, &cuda->steps.env), "A=1|B=3");
    assert_int_equal(cuda->runners.len, 1);
    assert_string_equal(cuda->runners.items[0].name, "gpu");
    assert_ptr_equal(bb_config_for_job(&file, "test [gpu]"), cuda);
    assert_ptr_equal(bb_config_for_job(&file, "lint"), &file);
    assert_null(file.variant);
    assert_string_equal(joined(fixture, &file.wheels.indexes), "/cpu|/more");

    const struct bb_config *chosen = &file;
    assert_int_equal(bb_config_choose_variant(&fixture->arena, "cda", &chosen, &fixture->err), -1);
    assert_contains(fixture->err.hint, "'cuda'");
    assert_ok(fixture, bb_config_choose_variant(&fixture->arena, "any", &chosen, &fixture->err));
    assert_ptr_equal(chosen, bb_config_for_job(&file, "test (cpu)"));
    assert_string_equal(chosen->build.run, "make");
}

static void nothing_is_built_where_only_workflows_test(void **state)
{
    struct bb_config config =
        parse(*state, "build: {run: make}\n" WORKFLOW("run-id: '{trial}', at: '{commit}'"));
    assert_string_equal(config.runners.items[0].name, "workflow:t.yml");
    assert_true(config.workflows.alone && config.workflows.take_commits);
    assert_false(config.workflows.take_versions || config.runners.items[0].builds);
    assert_null(config.build.run);
}

static void bombs_are_refused(void **state)
{
    struct fixture *fixture = *state;
    struct bb_buf aliases = {0};
    bb_buf_puts(&aliases, REPO "x-0: &a0 lol\n");
    for (int i = 1; i < 64; i++)
        bb_buf_printf(&aliases, "x-%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_contains(refusal(fixture, bb_buf_finish(&aliases, &fixture->arena)),
                    "expand to too much");
    char *brackets = memset(bb_arena_alloc(&fixture->arena, 300001, 1), '[', 300000);
    assert_contains(refusal(fixture, brackets), "larger than 256 KiB");
    assert_contains(refusal(fixture, brackets + 100000), "nested too deeply");
}

static void the_shipped_configurations_load(void **state)
{
    static const char *const names[] = {"config/pytorch.yml", "config/wheel.yml",
                                        "config/submodule.yml"};
    for (size_t i = 0; i < BB_COUNT(names); i++)
        assert_non_null(parse(*state, bb_embedded(names[i])).test.run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(one_key_is_enough),
        fixture_test(every_section_is_read),
        fixture_test(json_and_windows_files_read_the_same),
        fixture_test(the_github_name_comes_only_from_github),
        fixture_test(dependencies_need_no_upstream),
        fixture_test(only_the_last_dot_git_is_cut_from_a_name),
        fixture_test(each_mistake_is_named_with_its_line),
        fixture_test(the_first_variant_that_matches_is_laid_over_the_file),
        fixture_test(nothing_is_built_where_only_workflows_test),
        fixture_test(bombs_are_refused),
        fixture_test(the_shipped_configurations_load),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
