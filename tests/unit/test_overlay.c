#include "host.h"

#include "bisectbot/os/blobs.h"
#include "bisectbot/wheel/overlay.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A path, its old text and its new text. */
typedef const char *const edit[3];

static struct bb_artifact make_base(struct fixture *fixture)
{
    struct bb_artifact base = {
        .name = fixture_wheels(
            fixture, "print(wheel('.', 'up', '1.0', commit='a' * 40, ballast=5000, files={"
                     "'up/__init__.py': '', 'up/a.py': 'old', 'up/odd,name.py': 'old', "
                     "'up/sub/__init__.py': '', 'up/sub/b.py': 'b' * 500, 'solo.py': 'old', "
                     "'up-1.0.data/purelib/gen/c.py': 'old'}))")};
    assert_ok(fixture,
              bb_blob_import(&fixture->arena, fixture_path(fixture, "blobs"),
                             fixture_path(fixture, base.name), &base.sha256, &fixture->err));
    return base;
}

static struct bb_bytes bytes_of(struct fixture *fixture, const char *text)
{
    return (struct bb_bytes){bb_text_copy(&fixture->arena, text), text ? strlen(text) : 0};
}

static struct bb_overlay overlay(struct fixture *fixture, const struct bb_artifact *base,
                                 const edit *edits, size_t count)
{
    struct bb_overlay_changes changes = {0};
    struct bb_overlay result;
    for (size_t i = 0; i < count; i++)
        BB_PUSH(&fixture->arena, &changes,
                (struct bb_overlay_change){.path = edits[i][0],
                                           .before = bytes_of(fixture, edits[i][1]),
                                           .after = bytes_of(fixture, edits[i][2]),
                                           .in_old_folder =
                                               edits[i][1] || strstr(edits[i][0], "tools/")});
    assert_ok(fixture, bb_overlay_make(&fixture->arena, fixture_path(fixture, "blobs"), base,
                                       &changes, &result, &fixture->err));
    return result;
}

static void changes_adds_and_removes_members(void **state)
{
    struct fixture *fixture = *state;
    struct bb_artifact base = make_base(fixture);
    const edit edits[] = {
        {"src/up/a.py", "old", "new"},        {"src/up/odd,name.py", "old", NULL},
        {"src/up/fresh.py", NULL, "fresh"},   {"src/up/pkg/deep.py", NULL, "deep"},
        {"src/up/pkg/__init__.py", NULL, ""}, {"up/src/up/__init__.py", "", "nested"},
        {"solo.py", "old", "solo"},           {"gen/c.py", "old", "moved"},
    };
    struct bb_overlay made = overlay(fixture, &base, edits, BB_COUNT(edits));
    assert_null(made.refusal);
    fixture_shell(fixture, bb_text_format(&fixture->arena, "ln blobs/%s laid.whl", base.sha256));
    const char *blob = bb_blob_path(&fixture->arena, fixture_path(fixture, "blobs"), made.sha256);
    assert_ok(fixture, bb_overlay_apply(blob, fixture_path(fixture, "laid.whl"), &fixture->err));
    const char *code = bb_text_format(
        &fixture->arena,
        "check_record('laid.whl')\n"
        "new, old = zipfile.ZipFile('laid.whl'), zipfile.ZipFile('blobs/%s')\n"
        "for name in sorted({*old.namelist(), *new.namelist()} - {'up-1.0.dist-info/RECORD'}):\n"
        "    was, now = ((i := z.NameToInfo.get(name)) and (i.CRC, i.compress_size) for z in (old, "
        "new))\n"
        "    if was != now: print(name, now and new.read(name).decode(), end='; ')",
        base.sha256);
    assert_string_equal(fixture_wheels(fixture, code),
                        "solo.py solo; up-1.0.data/purelib/gen/c.py moved; up/__init__.py nested; "
                        "up/a.py new; up/fresh.py fresh; up/odd,name.py None; up/pkg/__init__.py ; "
                        "up/pkg/deep.py deep;");
    assert_true(bb_blob_verify(fixture_path(fixture, "blobs"), base.sha256));
    assert_string_equal(fixture_shell(fixture, "ls blobs | wc -l"), "2");
}

static void gives_the_same_bytes_in_any_order_and_time_zone(void **state)
{
    struct fixture *fixture = *state;
    struct bb_artifact base = make_base(fixture);
    const edit edits[] = {{"up/x.py", NULL, "x"}, {"up/y.py", NULL, "y"}, {"up/x.py", NULL, "x"}};
    const char *first = overlay(fixture, &base, edits, 2).sha256;
    setenv("TZ", "FAR-11:30", 1);
    tzset();
    assert_string_equal(overlay(fixture, &base, edits + 1, 2).sha256, first);
    assert_null(overlay(fixture, &base, edits, 0).sha256);
}

static void passes_over_what_the_wheel_does_not_ship(void **state)
{
    struct fixture *fixture = *state;
    struct bb_artifact base = make_base(fixture);
    const edit edits[] = {
        {"up/a.py", "old", "new"},    {"up/left_out.py", "old", NULL},
        {"tools/a.py", "old", "new"}, {"up/tests/up/__init__.py", "", "new"},
        {"up/../up/z.py", NULL, ""},  {"up/tools/fresh.py", NULL, ""},
    };
    struct bb_overlay made = overlay(fixture, &base, edits, BB_COUNT(edits));
    assert_null(made.refusal);
    assert_string_equal(made.sha256, overlay(fixture, &base, edits, 1).sha256);
}

static void refuses_what_a_build_might_package_differently(void **state)
{
    struct fixture *fixture = *state;
    struct bb_artifact base = make_base(fixture);
    const struct {
        edit change;
        const char *refusal;
    } cases[] = {
        {{"up/a.py", "olden", "new"}, "up/a.py does not go into the wheel unchanged"},
        {{"up/version.py", "template", "new"}, "does not go into the wheel unchanged"},
        {{"up/version.py", NULL, "new"}, "the build generates a file of that name"},
        {{"other/__init__.py", NULL, ""}, "starts a package that a build might ship"},
        {{"up/no_init/z.py", NULL, "new"}, "a build might not package it"},
        {{"up/data.json", NULL, "{}"}, "a build might not package it"},
        {{"up/sub/__init__.py", "", NULL}, "is removed from a folder that stays"},
    };
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        const char *refusal = overlay(fixture, &base, &cases[i].change, 1).refusal;
        assert_contains(refusal ? refusal : "no refusal", cases[i].refusal);
    }
    const edit twice[] = {{"up/a.py", "old", "1"}, {"examples/up/a.py", "old", "2"}};
    assert_contains(overlay(fixture, &base, twice, 2).refusal, "have one place in the wheel");
    assert_string_equal(fixture_shell(fixture, "ls blobs"), base.sha256);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(changes_adds_and_removes_members),
        fixture_test(gives_the_same_bytes_in_any_order_and_time_zone),
        fixture_test(passes_over_what_the_wheel_does_not_ship),
        fixture_test(refuses_what_a_build_might_package_differently),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
