#include "support.h"

#include "bisectbot/git/repo.h"
#include "bisectbot/pin/pins.h"

#define ONE "1111111111111111111111111111111111111aaa"
#define TWO "2222222222222222222222222222222222222bbb"
#define SAVE                                                                                       \
    "git add -A . && git -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m"

/* The downstream is a folder inside its checkout. */
static struct bb_context downstream(struct fixture *f, const char *files)
{
    struct bb_config *config = BB_NEW(&f->arena, struct bb_config);
    config->upstream.repo = "https://example.org/pytorch/pytorch.git";
    config->wheels.package = "torch";
    config->pin.files = bb_text_split(&f->arena, files, ',');
    BB_PUSH(&f->arena, &config->wheels.siblings,
            (struct bb_sibling_config){.package = "torchvision"});
    fixture_shell(f, "git init -q repo && mkdir 'repo/é b' && ln -s 'repo/é b' down");
    return (struct bb_context){
        .loop = f->loop, .config = config, .dir = fixture_path(f, "repo/é b")};
}

static void the_pin_before_skips_commits_that_left_it_alone(void **state)
{
    struct fixture *f = *state;
    struct bb_context context = downstream(f, "hash.txt,./req.txt");
    const char *first = fixture_shell(
        f, "cd down; echo " ONE " >hash.txt; echo torch==1.0 >req.txt; " SAVE " a; git rev-parse @;"
           "echo " TWO " >hash.txt; echo torch==2.0 >req.txt; " SAVE " b;"
           "echo torchvision==0.5 >>req.txt; " SAVE " c; sed -i s/2.0/3.0/ req.txt");
    struct bb_pin pin;
    const char *held_at = NULL;
    assert_ok(f, bb_pins_read(&f->arena, &context, "HEAD", &pin, &f->err));
    assert_string_equal(bb_pin_name(&pin), "2.0");
    assert_string_equal(pin.values.commit, TWO);
    assert_string_equal(pin.commit_file, "hash.txt");
    assert_string_equal(pin.values.siblings.items[0].version, "0.5");
    assert_ok(f, bb_pins_previous(&f->arena, &context, "HEAD", &pin, &held_at, &f->err));
    assert_string_equal(pin.values.commit, ONE);
    assert_string_equal(held_at, first);
    assert_ok(f, bb_pins_previous(&f->arena, &context, NULL, &pin, &held_at, &f->err));
    assert_string_equal(bb_pin_name(&pin), "2.0");
    assert_ok(f, bb_pins_previous(&f->arena, &context, first, &pin, &held_at, &f->err));
    assert_null(held_at);

    fixture_shell(f, "git clone -q --depth 1 \"file://$PWD/repo\" shallow");
    context.dir = fixture_path(f, "shallow/é b");
    assert_ok(f, bb_pins_previous(&f->arena, &context, "HEAD", &pin, &held_at, &f->err));
    assert_null(bb_pin_name(&pin));
}

static void disagreement_and_unknown_formats_are_explained(void **state)
{
    struct fixture *f = *state;
    struct bb_context context = downstream(f, "a.txt,b.txt");
    struct bb_pin pin;
    fixture_shell(f, "cd down; echo torch==1.0+cpu >a.txt");
    assert_int_equal(bb_pins_read(&f->arena, &context, NULL, &pin, &f->err), -1);
    assert_contains(f->err.message, "b.txt, which is neither");
    fixture_shell(f, "cd down; echo 'framework = \"" ONE "\"' >b.txt");
    assert_int_equal(bb_pins_read(&f->arena, &context, NULL, &pin, &f->err), -1);
    assert_contains(f->err.hint, "pin.pattern: 'framework = \"([\\w.+]+)'");
    fixture_shell(f, "cd down; echo torch==1.1 >b.txt");
    assert_ok(f, bb_pins_read(&f->arena, &context, NULL, &pin, &f->err));
    assert_int_equal(pin.values.conflicts.len, 1);
    assert_contains(pin.values.conflicts.items[0], "b.txt pins version 1.1");
    context.config->pin.files.items[0] = "poetry.lock";
    fixture_write(f, "down/poetry.lock", "[[package]]\nname = \"torch");
    assert_int_equal(bb_pins_read(&f->arena, &context, NULL, &pin, &f->err), -1);
    assert_contains(f->err.causes[0], "line 2 is not valid TOML");
}

static void submodules_are_pins_and_others_are_listed(void **state)
{
    struct fixture *f = *state;
    struct bb_context context = downstream(f, "up/");
    fixture_shell(f, "cd down; mkdir up llvm; link() { git update-index --add --cacheinfo "
                     "\"160000,$1,é b/$2\"; }; link " ONE " up; link " ONE " llvm;"
                     "printf 'six==1.0\\ntorch==1.0\\nsame==1\\n' >requirements.txt;"
                     "echo " ONE " >triton-hash.txt; echo 'x==1' >code.py; " SAVE " a;"
                     "link " TWO " up; link " TWO " llvm; echo " TWO " >triton-hash.txt;"
                     "sed -i s/1.0/1.1/ requirements.txt; echo 'x==2' >code.py");
    struct bb_pin pin;
    assert_ok(f, bb_pins_read(&f->arena, &context, "HEAD", &pin, &f->err));
    assert_string_equal(pin.values.commit, ONE);
    assert_ok(f, bb_pins_read(&f->arena, &context, NULL, &pin, &f->err));
    assert_string_equal(pin.values.commit, TWO);
    assert_non_null(pin.submodule);

    struct bb_drifts drifts;
    assert_ok(f, bb_pins_others(&f->arena, &context, "HEAD", NULL, &drifts, &f->err));
    assert_int_equal(drifts.len, 3);
    assert_string_equal(drifts.items[0].name, "llvm");
    assert_string_equal(drifts.items[1].name, "six");
    assert_string_equal(drifts.items[1].after, "1.1");
    assert_string_equal(drifts.items[2].before, ONE);
    fixture_shell(f, "cd down; " SAVE " b");
    assert_ok(f, bb_pins_others(&f->arena, &context, "HEAD~1", "HEAD", &drifts, &f->err));
    assert_int_equal(drifts.len, 3);
}

static void each_file_keeps_its_kind_of_commit(void **state)
{
    struct fixture *f = *state;
    struct bb_context context = downstream(f, "main.txt,nightly.txt,req.txt");
    fixture_shell(f, "git init -q up; cd up; " SAVE " work; git rev-parse @ >../down/main.txt;" SAVE
                     " \"2024-03-01 nightly release ($(git rev-parse @))\";"
                     "git rev-parse @ >../down/nightly.txt; echo torch==1.0 >../down/req.txt");
    struct bb_repo *upstream = NULL;
    assert_ok(f, bb_repo_open_checkout(fixture_path(f, "up"), &upstream, &f->err));
    struct bb_pin_target target = {.commit = ONE, .wheel_commit = TWO, .version = "1.0+cpu"};
    struct bb_pin_edits edits;
    assert_ok(f, bb_pins_edits(&f->arena, &context, upstream, NULL, &target, &edits, &f->err));
    bb_repo_free(upstream);
    assert_int_equal(edits.len, 2);
    assert_string_equal(edits.items[0].contents.data, ONE "\n");
    assert_string_equal(edits.items[1].contents.data, TWO "\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(the_pin_before_skips_commits_that_left_it_alone),
        fixture_test(disagreement_and_unknown_formats_are_explained),
        fixture_test(submodules_are_pins_and_others_are_listed),
        fixture_test(each_file_keeps_its_kind_of_commit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
