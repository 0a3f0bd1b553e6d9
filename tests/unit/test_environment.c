/* Virtual environments, with real wheels and the installer that is on PATH. The index is a folder.
 */
#include "host.h"
#include "rig.h"

#include "bisectbot/os/blobs.h"
#include "bisectbot/wheel/overlay.h"

#include <stdlib.h>
#include <string.h>

/* wheel FOLDER NAME VERSION CODE [REQUIREMENT]... */
#define WHEEL_MAKER                                                                                \
    "import os, sys, zipfile\n"                                                                    \
    "folder, name, version, code, *needs = sys.argv[1:]\n"                                         \
    "info = f'{name}-{version}.dist-info'\n"                                                       \
    "files = {f'{name}/__init__.py': code, f'{name}/same.h': '',\n"                                \
    "  f'{info}/METADATA': f'Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n'\n"      \
    "    + ''.join(f'Requires-Dist: {need}\\n' for need in needs),\n"                              \
    "  f'{info}/WHEEL': 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n'}\n"    \
    "files[f'{info}/RECORD'] = ''.join(f'{f},,\\n' for f in [*files, f'{info}/RECORD'])\n"         \
    "os.makedirs(folder, exist_ok=True)\n"                                                         \
    "with zipfile.ZipFile(f'{folder}/{name}-{version}-py3-none-any.whl', 'w') as z:\n"             \
    "    for path, text in files.items(): z.writestr(path, text)\n"

#define LIST "cd $VIRTUAL_ENV/lib/*/site-packages; echo *.dist-info | sed s/.dist-info//g"

static int setup(void **state)
{
    if (rig_setup(state) != 0)
        return -1;
    struct rig *rig = *state;
    fixture_write(rig->fixture, "make_wheel.py", WHEEL_MAKER);
    fixture_shell(rig->fixture, "mkdir index");
    rig->config.wheels.package = "core";
    BB_PUSH(rig->arena, &rig->config.steps.env, "PIP_NO_INDEX=1");
    BB_PUSH(rig->arena, &rig->config.steps.env,
            bb_text_format(rig->arena, "PIP_FIND_LINKS=%s/index", rig->fixture->dir));
    return 0;
}

/* Each line is the maker's arguments. */
static void make_wheels(struct rig *rig, const char *lines)
{
    fixture_write(rig->fixture, "wanted", lines);
    fixture_shell(rig->fixture, "xargs -L1 $(python3 -c 'import sys; print(sys.executable)') -S "
                                "make_wheel.py < wanted");
}

static struct bb_artifact artifact(struct rig *rig, const char *stem)
{
    const char *path =
        bb_text_format(rig->arena, "%s/%s-py3-none-any.whl", rig->fixture->dir, stem);
    struct bb_artifact wheel = {.name = bb_path_name(path)};
    assert_ok(rig->fixture, bb_blob_import(rig->arena, fixture_path(rig->fixture, "state/blobs"),
                                           path, &wheel.sha256, rig->err));
    return wheel;
}

static struct bb_request candidate(struct rig *rig, const char *stem)
{
    struct bb_request request = rig_test(rig, NULL);
    struct bb_artifact wheel = artifact(rig, stem);
    BB_PUSH(rig->arena, &request.artifacts, wheel);
    return request;
}

static const char *error_of(struct rig *rig, struct bb_request request, enum bb_error_kind kind)
{
    struct bb_result result;
    assert_int_equal(rig_try(rig, &request, &result), -1);
    assert_int_equal(rig->err->kind, kind);
    return bb_error_line(rig->arena, rig->err);
}

static void equal_versions_with_other_bytes_are_told_apart(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig, "a core 1.0 N=1\nb core 1.0 N=2\na vision 1.0 pass core==0.9\n");
    rig->config.test.keep = BB_TEXTS("stamp");
    rig->config.test.run = "python -c 'import core, vision; print(core.N)'\n"
                           "for f in __init__.py same.h; do\n"
                           "  [ stamp -nt $VIRTUAL_ENV/lib/*/site-packages/core/$f ] || echo $f\n"
                           "done; touch stamp";
    struct bb_request first = candidate(rig, "a/core-1.0"), second = candidate(rig, "b/core-1.0");
    struct bb_artifact vision = artifact(rig, "a/vision-1.0");
    BB_PUSH(rig->arena, &first.siblings, vision);
    second.siblings = first.siblings;
    assert_string_equal(rig_output(rig, first), "1\n__init__.py\nsame.h\n");
    assert_string_equal(rig_output(rig, second), "2\n__init__.py\n");
}

static void requirements_come_without_the_upstream(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig, "index web 1.0 pass core>=5 text 'absent;extra==\"x\"'\nindex text 1.0 pass\n"
                     "index maths 1.0 pass\nindex maths 2.0 pass\nnightly gone 1.0 pass\n"
                     "a core 1.0 pass maths<2 gone\na core 2.0 pass maths\n");
    fixture_shell(rig->fixture,
                  "cd down; printf '\\xef\\xbb\\xbfCore==9 # pin\\r\\n-r more.txt' > needs.txt\n"
                  "echo web==1.0 > more.txt; git add .; git commit -qm needs");
    rig->config.test.requirements = BB_TEXTS("needs.txt");
    rig->config.wheels.indexes = BB_TEXTS(fixture_path(rig->fixture, "nightly"));
    rig->config.test.run = LIST;
    assert_string_equal(rig_output(rig, candidate(rig, "a/core-1.0")),
                        "core-1.0 gone-1.0 maths-1.0 text-1.0 web-1.0\n");
    assert_string_equal(rig_output(rig, candidate(rig, "a/core-2.0")),
                        "core-2.0 maths-2.0 text-1.0 web-1.0\n");
}

static void an_inherited_path_may_lead_through_a_folder_that_steps_cannot_see(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig, "a core 1.0 N=1 text\nindex text 1.0 N=2\n");
    const char *dir = rig->fixture->dir, *usual = getenv("PIP_FIND_LINKS");
    usual = bb_text_copy(rig->arena, usual ? usual : "");
    rig->config.steps.env.len--;
    rig->config.test.run = "python -c 'import text; print(text.N)'; echo $PIP_FIND_LINKS";
    setenv("PIP_FIND_LINKS",
           bb_text_format(rig->arena, "%s/a/../index file://%s/index/../a", dir, dir), 1);
    const char *output = rig_output(rig, candidate(rig, "a/core-1.0"));
    setenv("PIP_FIND_LINKS", usual, 1);
    dir = bb_path_real(rig->arena, dir);
    assert_string_equal(output, bb_text_format(rig->arena, "2\n%s/index file://%s/a\n", dir, dir));
}

static void conflicting_newest_versions_are_resolved(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig, "index web 1.0 pass core>=5 text\nindex web 2.0 pass text>=2\n"
                     "index text 1.0 pass\nindex core 5.0 pass\na core 1.0 pass\n");
    rig->config.test.requirements = BB_TEXTS("web", "text==1.0");
    rig->config.test.run = LIST;
    assert_string_equal(rig_output(rig, candidate(rig, "a/core-1.0")),
                        "core-1.0 text-1.0 web-1.0\n");
}

static void what_setup_installs_goes_and_what_prepare_installs_stays(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig,
                "index tool 1.0 pass\nindex plugin 1.0 pass\na core 1.0 pass\na core 2.0 pass\n");
    rig->config.test.prepare = "echo prepare >> $LOG; python -m pip install -q tool";
    rig->config.test.setup = "[ $BISECT_VERSION = 2 ] || pip install -q plugin";
    rig->config.test.run = LIST;
    struct bb_request first = candidate(rig, "a/core-1.0"), second = candidate(rig, "a/core-2.0");
    first.version = "1";
    second.version = "2";
    assert_string_equal(rig_output(rig, first), "core-1.0 plugin-1.0 tool-1.0\n");
    assert_string_equal(rig_output(rig, second), "core-2.0 tool-1.0\n");
    assert_string_equal(rig_log(rig), "prepare");
}

static void a_replaced_or_shadowed_candidate_is_an_error(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig, "index core 1.0 pass\na core 2.0 'raise ImportError'\n");
    rig->config.test.setup =
        "case $BISECT_VERSION in pin) pip install core==1.0;; copy) touch core.py;; fine) pip "
        "install --force-reinstall $BISECT_ARTIFACTS/*;; esac";
    rig->config.test.run =
        "[ -z $BISECT_TESTS ] || pip uninstall -qy core; python -c 'import core'";
    struct bb_request request = candidate(rig, "a/core-2.0");
    request.version = "pin";
    assert_contains(error_of(rig, request, BB_ERROR_USAGE), "core was replaced by core-1.0");
    request.version = "copy";
    assert_contains(error_of(rig, request, BB_ERROR_USAGE), "downstream/core.py");
    request.version = "fine";
    assert_contains(rig_blob(rig, rig_run(rig, &request).output), "ImportError");
    request.test.tests = BB_TEXTS("uninstall");
    assert_contains(error_of(rig, request, BB_ERROR_USAGE), "after test.run");
}

static void a_bad_wheel_is_a_result_and_bad_requirements_are_not(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig, "a core 2.0 pass\n");
    fixture_write(rig->fixture, "a/core-1.0-py3-none-any.whl", "not a zip file");
    struct bb_request request = candidate(rig, "a/core-1.0");
    struct bb_result result = rig_run(rig, &request);
    assert_int_equal(result.step, BB_STEP_INSTALL);
    assert_int_equal(result.ending, BB_ENDED_FAILED);
    rig->config.test.requirements = BB_TEXTS("absent");
    rig_restart(rig);
    assert_contains(error_of(rig, candidate(rig, "a/core-2.0"), BB_ERROR_USAGE),
                    "cannot install test.requirements");
}

static void an_index_that_is_down_gives_no_result(void **state)
{
    struct rig *rig = *state;
    void *server = NULL;
    assert_int_equal(host_setup(&server), 0);
    struct host *host = server;
    host_put(host, "maths/index.html", "");
    host_fault(host, "maths/index.html", "always status 429\n");
    make_wheels(rig, "a core 1.0 pass maths\n");
    rig->config.steps.env = BB_TEXTS(bb_text_format(rig->arena, "PIP_INDEX_URL=%s", host->url),
                                     "PIP_EXTRA_INDEX_URL=", "PIP_RETRIES=0", "UV_HTTP_RETRIES=0");
    assert_contains(error_of(rig, candidate(rig, "a/core-1.0"), BB_ERROR_FAULT), "maths");

    host_fault(host, "maths/index.html", "always status 403\n");
    struct bb_request request = candidate(rig, "a/core-1.0");
    assert_int_equal(rig_run(rig, &request).step, BB_STEP_INSTALL);
    host_teardown(&server);
}

static struct bb_bytes bytes_of(struct rig *rig, const char *text)
{
    return (struct bb_bytes){bb_text_copy(rig->arena, text), strlen(text)};
}

/* Changes __init__.py and makes it executable, adds new.py and removes same.h. */
static struct bb_request with_overlay(struct rig *rig, struct bb_request request)
{
    struct bb_overlay_change items[] = {
        {"core/__init__.py", bytes_of(rig, "N=1"), bytes_of(rig, "N=2"), .executable = true},
        {"core/new.py", .after = bytes_of(rig, "")},
        {"core/same.h", .before = bytes_of(rig, "")},
    };
    struct bb_overlay_changes changes = {.items = items, .len = BB_COUNT(items)};
    const struct bb_artifact *wheel = request.artifacts.items;
    struct bb_overlay overlay;
    assert_ok(rig->fixture, bb_overlay_make(rig->arena, fixture_path(rig->fixture, "state/blobs"),
                                            wheel, &changes, &overlay, rig->err));
    BB_PUSH(rig->arena, &request.overlays,
            (struct bb_artifact){wheel->name, overlay.sha256, false});
    return request;
}

static void an_overlay_changes_only_its_files(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig, "a core 1.0 N=1\n");
    rig->config.test.run = "python -c 'import core; print(core.N)'; cd $VIRTUAL_ENV/lib/*/site-*\n"
                           "stat -c %z core-*/METADATA >> $LOG; echo $(ls -F core)";
    struct bb_request plain = candidate(rig, "a/core-1.0"), laid = with_overlay(rig, plain);
    assert_string_equal(rig_output(rig, laid), "2\n__init__.py* __pycache__/ new.py\n");
    assert_string_equal(rig_output(rig, plain), "1\n__init__.py __pycache__/ same.h\n");
    assert_string_equal(fixture_shell(rig->fixture, "uniq shared/log | wc -l"), "1");

    fixture_shell(rig->fixture,
                  "cd down; echo 'PYTHONPATH=$(echo $BISECT_ARTIFACTS/*) python -c "
                  "\"import core; print(core.N, core.__file__.count(\\\".whl\\\"))\"' "
                  "> test.sh; git add .; git commit -qm script");
    rig->config.test.run = "bash test.sh";
    rig_restart(rig);
    assert_string_equal(rig_output(rig, with_overlay(rig, candidate(rig, "a/core-1.0"))), "2 1\n");
}

static void what_a_test_does_to_installed_files_is_undone(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig, "a core 1.0 N=1 text\nindex text 1.0 N=1\n");
    rig->config.test.run =
        "python -c 'import core, text; print(core.N, text.N)'; cd $VIRTUAL_ENV/lib/*/site-*\n"
        "echo $(find core text ! -name '*.pyc' ! -name __pycache__ | sort)\n"
        "printf N=9 > $BISECT_VERSION/__init__.py; rm $BISECT_VERSION/same.h\n"
        "mkdir core/empty; touch core/extra.py text/__pycache__/kernel.bin; python -c 'import "
        "core'";
    struct bb_request request = candidate(rig, "a/core-1.0");
    const char *const victims[] = {"core", "text", "core"};
    for (size_t i = 0; i < BB_COUNT(victims); i++) {
        request.version = victims[i];
        assert_string_equal(rig_output(rig, request), "1 1\ncore core/__init__.py core/same.h "
                                                      "text text/__init__.py text/same.h\n");
    }
}

static void pins_replace_requirements_and_both_give_way_to_the_candidate(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig, "index blas 1.0 pass\nindex blas 2.0 pass\nindex kit 2.0 pass blas==2.0\n"
                     "index text 1.0 pass\nindex text 2.0 pass\nindex web 1.0 pass text<2\n"
                     "a core 1.0 pass blas==1.0\na core 2.0 pass kit==2.0\na text 3.0 pass\n");
    fixture_shell(rig->fixture,
                  "for name in blas text; do echo $name==1.0 --hash=sha256:$(sha256sum < "
                  "index/$name-1.0* | cut -c-64); done | iconv -t UTF-16 > down/needs.txt\n"
                  "cd down; echo 'version = 1' > uv.lock; git add .; git commit -qm needs");
    rig->config.test.requirements = BB_TEXTS("needs.txt", "uv.lock");
    rig->config.test.prepare = "echo prepare >> $LOG";
    rig->config.test.run = LIST;
    struct bb_request request = candidate(rig, "a/core-1.0");
    request.test.pins = BB_TEXTS("Text==2.0", "blas==2.0");
    assert_string_equal(rig_output(rig, request), "blas-1.0 core-1.0 text-2.0\n");
    assert_string_equal(rig_output(rig, candidate(rig, "a/core-2.0")),
                        "blas-2.0 core-2.0 kit-2.0 text-1.0\n");

    request.test.pins = BB_TEXTS("text==2.0", "web==1.0");
    struct bb_result result = rig_run(rig, &request);
    assert_int_equal(result.step, BB_STEP_INSTALL);
    assert_contains(rig_blob(rig, result.output), "conflict: text<2 and text==2.0");

    request = rig_test(rig, NULL);
    request.siblings = candidate(rig, "a/text-3.0").artifacts;
    assert_string_equal(rig_output(rig, request), "blas-1.0 text-3.0\n");
    assert_string_equal(rig_log(rig), "prepare");
}

static void a_sibling_is_built_against_the_upstream(void **state)
{
    struct rig *rig = *state;
    make_wheels(rig, "a core 1.0 N=7\n");
    struct bb_request request = rig_build(rig, "one");
    request.artifacts = candidate(rig, "a/core-1.0").artifacts;
    request.build.sibling = "vision";
    request.build.script = "python -c 'import core; print(core.N)'; basename $PWD";
    assert_string_equal(rig_output(rig, request), "7\nvision\n");
}

#define environment_case(test) cmocka_unit_test_setup_teardown(test, setup, rig_teardown)

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        environment_case(equal_versions_with_other_bytes_are_told_apart),
        environment_case(requirements_come_without_the_upstream),
        environment_case(an_inherited_path_may_lead_through_a_folder_that_steps_cannot_see),
        environment_case(conflicting_newest_versions_are_resolved),
        environment_case(what_setup_installs_goes_and_what_prepare_installs_stays),
        environment_case(a_replaced_or_shadowed_candidate_is_an_error),
        environment_case(a_bad_wheel_is_a_result_and_bad_requirements_are_not),
        environment_case(an_index_that_is_down_gives_no_result),
        environment_case(an_overlay_changes_only_its_files),
        environment_case(what_a_test_does_to_installed_files_is_undone),
        environment_case(pins_replace_requirements_and_both_give_way_to_the_candidate),
        environment_case(a_sibling_is_built_against_the_upstream),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
