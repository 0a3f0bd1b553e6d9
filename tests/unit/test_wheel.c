#include "host.h"

#include "wheel/archive.h"

#include "bisectbot/wheel/python.h"
#include "bisectbot/wheel/version.h"

#include <stdlib.h>
#include <string.h>

#define COMMIT "0123456789abcdef0123456789abcdef01234567"

static struct bb_python inspect_python(struct fixture *fixture, const char *program)
{
    struct bb_python python;
    assert_ok(fixture, bb_python_inspect(&fixture->arena, fixture->loop, program, fixture->dir,
                                         &python, &fixture->err));
    return python;
}

static const char *own_answer(struct bb_arena *arena, const struct bb_python *python,
                              const char *const *question)
{
    if (!strcmp(question[0], "normalize"))
        return bb_version_valid(question[1]) ? bb_version_normalize(arena, question[1]) : "invalid";
    if (!strcmp(question[0], "compare")) {
        int order = bb_version_compare(question[1], question[2]);
        return bb_text_format(arena, "%d", (order > 0) - (order < 0));
    }
    if (!strcmp(question[0], "matches"))
        return bb_version_matches(question[1], question[2]) ? "1" : "0";
    return bb_texts_contain(&python->tags, question[1]) ? "1" : "0";
}

/* ORACLE_SEED and ORACLE_COUNT choose another or a longer run. */
static void agrees_with_packaging(void **state)
{
    struct fixture *fixture = *state;
    struct bb_python python = inspect_python(fixture, NULL);
    const char *output =
        fixture_shell(fixture, "python3 '" BB_SOURCE_DIR "/tests/unit/packaging_oracle.py' "
                               "\"${ORACLE_SEED:-1}\" \"${ORACLE_COUNT:-4000}\"");
    struct bb_texts lines = bb_text_split(&fixture->arena, output, '\n');
    size_t tags = 0;
    for (size_t i = 0; i < lines.len; i++) {
        struct bb_texts fields = bb_text_split(&fixture->arena, lines.items[i], '\t');
        const char *answer = own_answer(&fixture->arena, &python, fields.items);
        if (strcmp(answer, fields.items[3]) != 0)
            fail_msg("%s, but here %s", lines.items[i], answer);
        tags += !strcmp(fields.items[0], "accepts");
    }
    assert_int_equal(python.tags.len, tags);
}

static void asks_pip_for_its_indexes(void **state)
{
    struct fixture *fixture = *state;
    fixture_write(fixture, "json.py", "raise SystemExit('the downstream was imported')");
    fixture_write(fixture, "pip.conf",
                  "[global]\nindex-url = file:///first\n"
                  "[install]\nextra-index-url = file:///second\nfind-links = near\n");
    fixture_shell(fixture, "printf '#!/bin/sh\\necho hello\\nexec python3 \"$@\"' > shim\n"
                           "chmod +x shim");
    struct bb_python python = inspect_python(fixture, "./shim");
    assert_null(strstr(python.executable, "shim"));
    const char *const overriding[] = {"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS",
                                      "PIP_NO_INDEX"};
    for (size_t i = 0; i < BB_COUNT(overriding); i++)
        unsetenv(overriding[i]);
    setenv("PIP_CONFIG_FILE", "pip.conf", 1);
    struct bb_pip pip = bb_python_ask_pip(&fixture->arena, fixture->loop, &python, fixture->dir);
    assert_string_equal(bb_texts_join(&fixture->arena, &pip.indexes, " "),
                        "file:///first file:///second");
    assert_string_equal(bb_texts_join(&fixture->arena, &pip.find_links, " "),
                        fixture_path(fixture, "near"));

    const char *const broken[] = {"./missing", "false", "true"};
    for (size_t i = 0; i < BB_COUNT(broken); i++) {
        assert_int_equal(bb_python_inspect(&fixture->arena, fixture->loop, broken[i], fixture->dir,
                                           &python, &fixture->err),
                         -1);
        assert_int_equal(fixture->err.kind, BB_ERROR_USAGE);
        assert_contains(fixture->err.hint, "test.python");
    }
}

static void reads_requirements_dates_and_platforms(void **state)
{
    struct bb_arena *arena = &((struct fixture *)*state)->arena;
    struct bb_requirement one;
    assert_true(bb_requirement_parse(arena, "Py_Torch[a,b] (>=2.1, <3) ; os_name == 'a;b'", &one));
    assert_string_equal(one.package, "py-torch");
    assert_string_equal(one.specifiers, ">=2.1,<3");
    assert_string_equal(one.marker, "os_name == 'a;b'");
    assert_true(bb_requirement_parse(arena, "torch @ file:///a;b", &one));
    assert_string_equal(one.specifiers, "");
    assert_null(one.marker);
    assert_false(bb_requirement_parse(arena, "torch 2.1", &one));

    assert_int_equal(bb_version_date("2.3.0.dev20240309+cpu"), 20240309);
    assert_int_equal(bb_version_date("3.12.0rc20260629"), 20260629);
    assert_int_equal(bb_version_date("2.0.dev0+git20240309.1a2b3c4"), 20240309);
    assert_int_equal(bb_version_date("2.0.dev202403091530"), 20240309);
    assert_int_equal(bb_version_date("2.0+gita20240309b"), 0);
    assert_int_equal(bb_version_date("2.0.dev20241301"), 0);

    assert_true(bb_platform_serves("manylinux2014_x86_64", "linux_x86_64"));
    assert_true(bb_platform_serves("macosx_10_9_universal2", "macosx_arm64"));
    assert_false(bb_platform_serves("musllinux_1_2_x86_64", "linux_x86_64"));
    assert_false(bb_platform_serves("manylinux_2_28_aarch64", "linux_x86_64"));
    assert_false(bb_platform_serves("manylinux_2_28_x86_64", "manylinux_2_17_x86_64"));
    assert_false(bb_platform_serves("win32", "win_amd64"));
}

static void finds_the_commit_in_each_form_of_version_module(void **state)
{
    struct bb_arena *arena = &((struct fixture *)*state)->arena;
    const char *const with[] = {
        "__all__ = ['__version__', 'git_version']\ncuda: Optional[str] = None\ngit_version = "
        "'" COMMIT "'\n",
        "git_version: str = \"" COMMIT "\"\r\nfrom . import _C\r\n",
        "git_revision = \"" COMMIT "\"",
        "_git_hash: str = '" COMMIT "'",
        "__commit_id__ = commit_id = 'g" COMMIT "'",
        "version_json = '''\n{\n \"full-revisionid\": \"" COMMIT "\",\n",
    };
    const char *const without[] = {"git_version = 'Unknown'", "_git_hash: str | None = None",
                                   "# git_version = '" COMMIT "'",
                                   "llvm_git_version = '" COMMIT "'"};
    for (size_t i = 0; i < BB_COUNT(with); i++)
        assert_true(bb_text_equal(bb_commit_in_module(arena, with[i]), COMMIT));
    for (size_t i = 0; i < BB_COUNT(without); i++)
        assert_null(bb_commit_in_module(arena, without[i]));
}

static int read_new(struct fixture *fixture, const char *arguments, struct bb_wheel_info *info)
{
    const char *name = fixture_wheels(
        fixture, bb_text_format(&fixture->arena, "print(wheel('.', %s))", arguments));
    return bb_wheel_read(&fixture->arena, fixture_path(fixture, name), info, &fixture->err);
}

static void reads_a_local_wheel(void **state)
{
    struct fixture *fixture = *state;
    struct bb_wheel_info info;
    assert_ok(fixture,
              read_new(fixture,
                       "'My_Lib', '1.0', requires=['a>=1', 'b;\\n  extra == \"x\"'], files={"
                       "'tests/a.py': '', 'tests/b.py': '', '_speed.cpython-311.so': '', "
                       "'My_Lib-1.0.data/purelib/core/__init__.py': '', 'share/notes.txt': '', "
                       "'My_Lib-1.0.data/scripts/run.py': '', 'my.libs/libz.so': '', "
                       "'tests/version.py': 'git_version = \"" COMMIT "\"'}",
                       &info));
    assert_string_equal(info.package, "my-lib");
    assert_string_equal(bb_texts_join(&fixture->arena, &info.imports, " "), "core tests _speed");
    assert_string_equal(bb_texts_join(&fixture->arena, &info.requires, "|"),
                        "a>=1|b;   extra == \"x\"");
    assert_null(info.commit);
    assert_ok(fixture, read_new(fixture, "'up', '3.2.0+git0d4682f0'", &info));
    assert_string_equal(info.commit, "0d4682f0");
    assert_ok(fixture, read_new(fixture, "'up', '3.2.0+git20240309'", &info));
    assert_null(info.commit);
}

static void refuses_a_wheel_that_is_unsafe(void **state)
{
    struct fixture *fixture = *state;
    struct bb_wheel_info info;
    const char *const cases[][2] = {
        {"'up', '1', files={'up/../../x.py': ''}", "outside the wheel's folder"},
        {"'up', '1', files={'/tmp/x.py': ''}", "outside the wheel's folder"},
        {"'up', '1', files={'a' * 5000: ''}", "longer than 4096"},
        {"'up', '1', files=dict.fromkeys(map(str, range(250000)), '')", "more than 250000"},
        {"'up', '1', files={'b-1.dist-info/METADATA': ''}", "more than one .dist-info"},
        {"'up', '1', files={'up/version.py': bytes(65 << 20)}", "larger than 64 MiB"},
    };
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        assert_int_equal(read_new(fixture, cases[i][0], &info), -1);
        assert_contains(bb_error_line(&fixture->arena, &fixture->err), cases[i][1]);
    }
}

static void finds_the_repository_in_metadata(void **state)
{
    struct bb_arena *arena = &((struct fixture *)*state)->arena;
    static const char *const cases[][2] = {
        {"Home-page: http://www.github.com/a/docs.github.io.git",
         "https://github.com/a/docs.github.io"},
        {"Project-URL: Funding, https://github.com/sponsors/a\n"
         "Project-URL: Changes, https://github.com/a/b/blob/main/NEWS",
         "https://github.com/a/b"},
        {"Home-page: https://github.com/a/site\n"
         "Project-URL: Source Code, https://git.example.org/group/a/b/-/tree/main",
         "https://git.example.org/group/a/b"},
        {"Project-URL: Source, file:///etc\nHome-page: https://example.org/a/b", NULL},
    };
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        struct bb_wheel_info info = {0};
        bb_metadata_parse(arena, cases[i][0], &info);
        assert_true(bb_text_equal(info.repository, cases[i][1]));
    }
}

static void reads_the_cxx_abi_from_symbols_or_a_cmake_file(void **state)
{
    struct fixture *fixture = *state;
    fixture_shell(fixture,
                  "for abi in 0 1; do echo '#include <string>\n"
                  "void grow(std::string &text) { text += \"x\"; }' |"
                  "c++ -xc++ -shared -fPIC -D_GLIBCXX_USE_CXX11_ABI=$abi -o $abi.so -; done");
    fixture_wheels(
        fixture, "for n in '01': wheel('.', 'a', n, files={'a.so': Path(n + '.so').read_bytes()})\n"
                 "wheel('.', 'a', '2', files={'AConfig.cmake': '-D_GLIBCXX_USE_CXX11_ABI=0'})\n"
                 "wheel('.', 'a', '3', ballast=100)");
    static const int expected[] = {0, 1, 0, -1};
    for (size_t i = 0; i < BB_COUNT(expected); i++)
        assert_int_equal(bb_wheel_cxx11_abi(bb_text_format(
                             &fixture->arena, "%s/a-%zu-py3-none-any.whl", fixture->dir, i)),
                         expected[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(agrees_with_packaging),
        fixture_test(asks_pip_for_its_indexes),
        fixture_test(reads_requirements_dates_and_platforms),
        fixture_test(finds_the_commit_in_each_form_of_version_module),
        fixture_test(reads_a_local_wheel),
        fixture_test(finds_the_repository_in_metadata),
        fixture_test(reads_the_cxx_abi_from_symbols_or_a_cmake_file),
        fixture_test(refuses_a_wheel_that_is_unsafe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
