#include "support.h"

#include "bisectbot/git/history.h"
#include "bisectbot/git/message.h"
#include "bisectbot/git/repo.h"

/* `c TAG MESSAGE [EDIT]` commits an edit of its own, or the one given, and tags it. */
#define PRELUDE                                                                                    \
    "git init -q -b main .; git config user.name t; git config user.email t@example.org;"          \
    "id() { git rev-parse \"$1\"; };"                                                              \
    "c() { eval \"${3:-echo $1 > $1.txt}\"; git add -A; git commit -qm \"$(printf \"$2\")\"; git " \
    "tag $1; };"

struct branch {
    struct fixture *f;
    struct bb_repo *repo;
    struct bb_history *history;
    struct bb_texts tags; /* ID NAME */
};

static const char *id_of(const struct branch *b, const char *name)
{
    const char *id = NULL;
    assert_ok(b->f, bb_repo_resolve(&b->f->arena, b->repo, name, &id, &b->f->err));
    assert_non_null(id);
    return id;
}

static const char *name_of(const struct branch *b, const char *id)
{
    BB_EACH (const char *, tag, &b->tags)
        if (id && bb_text_starts(*tag, id))
            return *tag + 41;
    return "?";
}

static struct branch make_branch(struct fixture *f, const char *script)
{
    struct branch b = {.f = f};
    const char *whole = bb_text_format(
        &f->arena, "%s %s; git tag --format='%%(objectname) %%(refname:short)'", PRELUDE, script);
    b.tags = bb_text_split(&f->arena, fixture_shell(f, whole), '\n');
    assert_ok(f, bb_repo_open_checkout(f->dir, &b.repo, &f->err));
    b.history = bb_history_new(b.repo, id_of(&b, "main"), "example/ember");
    return b;
}

static void free_branch(struct branch *b)
{
    bb_history_free(b->history);
    bb_repo_free(b->repo);
}

static const char *names_of(const struct branch *b, const struct bb_changes *changes)
{
    struct bb_texts names = {0};
    BB_EACH (const struct bb_change, change, changes)
        BB_PUSH(&b->f->arena, &names, name_of(b, change->commit));
    return bb_texts_join(&b->f->arena, &names, " ");
}

static const char *reverts(const struct branch *b, const char *name)
{
    struct bb_changes found;
    assert_ok(b->f,
              bb_history_reverts(&b->f->arena, b->history, id_of(b, name), &found, &b->f->err));
    return names_of(b, &found);
}

static const char *fixes(const struct branch *b, const char *name, const char *bad)
{
    struct bb_changes found;
    assert_ok(b->f, bb_history_fixes(&b->f->arena, b->history, id_of(b, name), id_of(b, bad),
                                     &found, &b->f->err));
    return names_of(b, &found);
}

static int64_t pr_of(const struct branch *b, const char *name)
{
    struct bb_change change;
    assert_ok(b->f,
              bb_history_change(&b->f->arena, b->history, id_of(b, name), &change, &b->f->err));
    return change.pr;
}

/* A landing is +NAME, a revert -NAME and a reland *NAME. */
static const char *story(const struct branch *b, const char *name, int64_t pr)
{
    struct bb_landings found;
    struct bb_buf text = {0};
    assert_ok(b->f, bb_history_landings(&b->f->arena, b->history, name ? id_of(b, name) : NULL, pr,
                                        &found, &b->f->err));
    BB_EACH (const struct bb_landing, landing, &found)
        bb_buf_printf(&text, "%c%s", "+-*"[landing->kind], name_of(b, landing->change.commit));
    return bb_buf_finish(&text, &b->f->arena);
}

static const char *pairs(const struct branch *b, const char *names)
{
    struct bb_texts commits = bb_text_split(&b->f->arena, names, ' ');
    BB_EACH (const char *, commit, &commits)
        *commit = id_of(b, *commit);
    struct bb_undos undos;
    struct bb_buf text = {0};
    assert_ok(b->f, bb_history_pair(&b->f->arena, b->history, &commits, &undos, &b->f->err));
    BB_EACH (const struct bb_undo, undo, &undos)
        bb_buf_printf(&text, "(%s %s)", name_of(b, commits.items[undo->commit]),
                      name_of(b, commits.items[undo->undone_by]));
    return bb_buf_finish(&text, &b->f->arena);
}

static void messages_of_every_convention_are_read(void **state)
{
    struct fixture *f = *state;
    static const struct {
        const char *text, *pr, *core, *names;
        bool undoes;
    } examples[] = {
        {"Fuse it (#12)", "12", "fuseit", "", false},
        {"Fuse it (#12) (#13)", "13", "fuseit", "", false},
        {"Fuse it\n\nPull Request resolved: https://github.com/example/ember/pull/12", "12",
         "fuseit", "", false},
        {"Fuse it\n\nPull Request resolved: https://github.com/example/other/pull/12", NULL,
         "fuseit", "", false},
        {"Merge pull request #7 from a/b", "7", "mergepullrequest7fromab", "", false},
        {"Revert \"Fuse it (#12)\"\n\nThis reverts commit abcdef1.\n\nReverted "
         "https://github.com/example/ember/pull/12 on behalf of x due to #99",
         NULL, "fuseit", "abcdef1 12", true},
        {"Revert \"Fuse it\" (#14)\n\nReverts example/ember#12", "14", "fuseit", "12", true},
        {"Revert \"Revert \"Revert \"Revert \"A (#1)\" (#2)\" (#3)\" (#4)\" (#5)", "5", "a", "4",
         false},
        {"Reapply \"Back out \"Fuse it\"\"", NULL, "fuseit", "", true},
        {"Revert D123: Fuse it", NULL, "fuseit", "D123", true},
        {"Back out \"A\"\n\nOriginal commit changeset: 0123456789ab\nOriginal Phabricator "
         "Diff:\nD45",
         NULL, "a", "D45", true},
        {"Slow tests\n\nReverts 0123456789012345678901234567890123456789\n", NULL, "slowtests",
         "0123456789012345678901234567890123456789", false},
        {"REV: Fuse it", NULL, "fuseit", "", true},
        {"[mlir] Revert #20, #21 and #22 (#30)", "30", "2021and22", "20 21 22", true},
        {"Revert two\n\nThis reverts commits aaaaaaa1 and bbbbbbb2.", NULL, "two",
         "aaaaaaa1 bbbbbbb2", true},
        {"[dynamo][Reland] Fuse it (#15)", "15", "dynamofuseit", "", false},
        {"Do not revert views, abcdef12", NULL, "donotrevertviewsabcdef12", "", false},
    };
    struct bb_message_reader *reader = bb_message_reader_new();
    for (size_t i = 0; i < BB_COUNT(examples); i++) {
        struct bb_message m = bb_message_read(&f->arena, reader, "example/ember", examples[i].text);
        BB_EACH (const char *, pr, &m.prs)
            bb_texts_add(&f->arena, &m.commits, *pr);
        BB_EACH (const char *, diff, &m.diffs)
            bb_texts_add(&f->arena, &m.commits, *diff);
        if (m.inner_pr)
            bb_texts_add(&f->arena, &m.commits, m.inner_pr);
        assert_string_equal(m.core_key, examples[i].core);
        assert_string_equal(m.pr ? m.pr : "", examples[i].pr ? examples[i].pr : "");
        assert_string_equal(bb_texts_join(&f->arena, &m.commits, " "), examples[i].names);
        assert_int_equal(m.undoes, examples[i].undoes);
    }
    bb_message_reader_free(reader);
}

static void one_pull_request_lands_three_times(void **state)
{
    struct branch b = make_branch(
        *state,
        "bot='Revert \"Fuse (#12)\"\\n\\nReverted https://h/example/ember/pull/12 on behalf of x';"
        "c a 'Fuse (#12)'; c b \"$bot\"; c x 'Other (#13)'; c c 'Fuse better (#12)';"
        "c d \"$bot\"; c e '[reland] Fuse better (#20)'; c lost 'Revert \"Gone (#5)\" (#21)'");
    assert_string_equal(story(&b, NULL, 12), "+a-b*c-d*e");
    assert_string_equal(story(&b, "d", 0), "+a-b*c-d*e");
    assert_string_equal(story(&b, NULL, 13), "+x");
    assert_string_equal(story(&b, NULL, 99), "");
    assert_string_equal(reverts(&b, "d"), "c");
    assert_string_equal(reverts(&b, "e"), "");
    assert_string_equal(reverts(&b, "lost"), "?");
    assert_int_equal(pr_of(&b, "b"), 0);
    assert_string_equal(fixes(&b, "b", "x"), "c e");
    assert_string_equal(fixes(&b, "a", "c"), "d");
    assert_string_equal(pairs(&b, "d c x b"), "(c d)(b c)");
    free_branch(&b);
}

static void reverts_nest_and_name_their_target_in_any_way(void **state)
{
    struct branch b = make_branch(
        *state, "c a 'A (#1)'; c b 'Revert \"A (#1)\" (#2)'; c c 'Revert \"Revert \"A\"\" (#3)';"
                "c d 'Revert \"Revert \"Revert \"A (#1)\" (#2)\" (#3)\" (#4)';"
                "c e \"Reapply \\\"A\\\"\\n\\nThis reverts commit $(id d).\";"
                "c long 'Split the allocator into two pools'; c cut 'Revert \"Split the allocator "
                "in… (#9)';"
                "c p 'P\\n\\nDifferential Revision:\\nD77'; c q 'Q'; c r 'Revert D77';"
                "c m M; c n N; c mn \"Undo both\\n\\nThis reverts commit $(id m) and $(id n | cut "
                "-c1-8).\";"
                "c n2 'Reland \"N\"'; git checkout -q -b release q;"
                "c off \"Revert \\\"Q\\\"\\n\\nThis reverts commit $(id q).\"");
    assert_string_equal(story(&b, NULL, 3), "+a-b*c-d*e");
    assert_string_equal(reverts(&b, "c"), "b");
    assert_string_equal(reverts(&b, "cut"), "long");
    assert_string_equal(reverts(&b, "r"), "p");
    assert_string_equal(reverts(&b, "mn"), "m n");
    assert_string_equal(story(&b, "m", 0), "+m-mn");
    assert_string_equal(story(&b, "n", 0), "+n-mn*n2");
    assert_string_equal(reverts(&b, "off"), "q");
    assert_string_equal(fixes(&b, "q", "q"), "");
    free_branch(&b);
}

static void an_inverse_patch_needs_no_message(void **state)
{
    const char *script = "c start Start 'seq 20 >f'; c a Tune 'sed -i s/^5$/five/ f';"
                         "c x Other 'sed -i 1izero f'; c y Near 'sed -i s/^6$/six/ f';"
                         "c b 'Fix CI' 'sed -i s/five/5/ f'";
    struct branch b = make_branch(*state, script);
    assert_string_equal(pairs(&b, "a x y b"), "(a b)");
    assert_string_equal(fixes(&b, "a", "y"), "b");
    assert_string_equal(reverts(&b, "b"), "a");
    assert_string_equal(reverts(&b, "y"), "");
    free_branch(&b);
}

static void a_merged_branch_shares_its_merges_number_and_fate(void **state)
{
    struct branch b = make_branch(
        *state,
        "c start Start; git checkout -q -b stable; git checkout -q -b topic; c a Work;"
        "git checkout -q stable; git merge -q --no-ff topic -m 'Merge pull request #7 from t';"
        "git tag m; git checkout -q main; c x Direct; git merge -q stable -m 'Merge stable (#8)';"
        "c r 'Revert \"Topic\" (#9)\\n\\nReverts example/ember#7'");
    assert_int_equal(pr_of(&b, "a"), 7);
    assert_int_equal(pr_of(&b, "x"), 0);
    assert_string_equal(fixes(&b, "a", "m"), "r");
    assert_string_equal(story(&b, NULL, 7), "+m-r");
    assert_string_equal(pairs(&b, "a x r"), "(a r)");
    free_branch(&b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(messages_of_every_convention_are_read),
        fixture_test(one_pull_request_lands_three_times),
        fixture_test(reverts_nest_and_name_their_target_in_any_way),
        fixture_test(an_inverse_patch_needs_no_message),
        fixture_test(a_merged_branch_shares_its_merges_number_and_fate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
