#include "git_support.h"

#include "bisectbot/pin/lock.h"
#include "bisectbot/pin/pins.h"

#include <string.h>

#define COMMIT "1111111111111111111111111111111111111aaa"
#define REGISTRY "source = { registry = \"https://example.org/simple\" }\n"

/* The same packages in each format. */
static const char *const locks[][2] = {
    {"requirements.txt", "# caf\xc3\xa9==1.0\n"
                         "--index-url https://example.org/simple\n"
                         "-e .\n"
                         "Typing_Extensions[all] == 4.12.2 \\\n"
                         "    --hash=sha256:00 \\\n"
                         "    --hash=sha256:11\n"
                         "    # via numpy\n"
                         "colorama==0.4.6 ; sys_platform == 'win32' \\\n"
                         "    --hash=sha256:22\n"
                         "numpy==1.24.4; python_version < \"3.9\"\n"
                         "numpy==2.0; python_version >= \"3.9\"  # the newer\n"
                         "loose>=1.0\nwild==1.*\n"
                         "tool @ git+https://me:secret@example.org/tool@" COMMIT "\n"},
    {"uv.lock",
     "version = 1 # caf\xc3\xa9\n"
     "[[package]]\nname = \"app\"\nversion = \"0.1\"\nsource = { editable = \".\" }\n"
     "dependencies = [{ name = \"colorama\", marker = \"sys_platform == 'win32'\" },\n"
     "  { name = \"numpy\", version = \"1.24.4\" }, { name = \"numpy\", version = \"2.0\" }]\n"
     "[package.dev-dependencies]\ndev = [{ name = \"tool\" }]\n"
     "[[package]]\nname = \"colorama\"\nversion = \"0.4.6\"\n" REGISTRY
     "dependencies = [{ name = \"windows-only\" }]\n"
     "[[package]]\nname = \"windows-only\"\nversion = \"1\"\n" REGISTRY
     "[[package]]\nname = \"numpy\"\nversion = \"1.24.4\"\n" REGISTRY
     "resolution-markers = [\"python_version < '3.8'\", \"python_version == '3.8'\"]\n"
     "[[package]]\nname = \"numpy\"\nversion = \"2.0\"\n" REGISTRY
     "dependencies = [{ name = \"typing-extensions\" }]\n"
     "[[package]]\nversion = \"4.12.2\"\nname = \"typing.extensions\"\n" REGISTRY
     "[[package]]\nname = \"tool\"\n"
     "source = { git = \"git+https://example.org/tool?rev=main#" COMMIT "\" }\n"},
    {"poetry.lock",
     "# caf\xc3\xa9\n"
     "[[package]]\nname = \"colorama\"\nversion = \"0.4.6\"\ngroups = [\"dev\"]\n"
     "markers = {dev = \"sys_platform == \\\"win32\\\"\"}\n"
     "[[package]]\nname = \"numpy\"\nversion = \"1.24.4\"\nmarkers = \"python_version < '3.9'\"\n"
     "[[package]]\nname = \"numpy\"\nversion = \"2.0\"\nmarkers = \"extra == 'fast'\"\n"
     "[[package]]\nname = 'TYPING-extensions'\nversion = '4.12.2'\ngroups = ['main', 'dev']\n"
     "markers = {dev = \"os_name == 'nt'\"}\n"
     "[[package]]\nname = \"tool\"\n[package.source]\ntype = \"git\"\n"
     "url = \"git+https://example.org/tool\"\nresolved_reference = \"" COMMIT "\"\n"},
    {"poetry.lock", /* by Poetry 1 */
     "[[package]]\nname = 'colorama'\nversion = '0.4.6'\n"
     "[[package]]\nname = 'numpy'\nversion = '2.0'\n[package.dependencies]\n"
     "Colorama = {version = '*', markers = \"sys_platform == 'win32'\"}\n"
     "typing_extensions = {version = '*', markers = \"python_version < '3.8'\"}\n"
     "[[package]]\nname = 'typing-extensions'\nversion = '4.12.2'\n"
     "[[package]]\nname = 'tool'\ndependencies = {typing-extensions = '>=4'}\n"
     "source = {type = 'git', url = 'git+https://example.org/tool', resolved_reference = '" COMMIT
     "'}\n[metadata]\nlock-version = '2.0'\n"},
    {"pylock.toml",
     "lock-version = '1.0' # caf\xc3\xa9\n"
     "[[packages]]\nname = 'colorama'\nversion = '0.4.6'\nmarker = \"sys_platform == 'win32'\"\n"
     "[[packages]]\nname = 'numpy'\nversion = '2.0'\nmarker = \"'dev' in dependency_groups\"\n"
     "[[packages]]\nname = 'typing_extensions'\nversion = '4.12.2'\n"
     "[[packages]]\nname = 'tool'\n"
     "vcs = {type = 'git', url = 'git+https://example.org/tool', commit-id = '" COMMIT "'}\n"},
};

static struct bb_context downstream(struct fixture *f, const char *files, const char *requirements)
{
    struct bb_config *config = BB_NEW(&f->arena, struct bb_config);
    config->pin.files = bb_text_split(&f->arena, files, ',');
    config->test.requirements = bb_text_split(&f->arena, requirements, ',');
    return (struct bb_context){.loop = f->loop, .config = config, .dir = fixture_path(f, "down")};
}

/* NAME=VERSION@LOCATION for each package, and then the problems. */
static const char *summary(struct fixture *f, const struct bb_context *context, const char *commit)
{
    struct bb_python python = {.executable = "python3",
                               .markers = BB_TEXTS("python_version=3.11", "sys_platform=linux")};
    struct bb_lock lock;
    struct bb_texts words = {0};
    assert_ok(f, bb_lock_read(&f->arena, context, &python, commit, &lock, &f->err));
    BB_EACH (const struct bb_locked, one, &lock)
        BB_PUSH(&f->arena, &words,
                bb_text_format(&f->arena, "%s=%s%s%s", one->package,
                               one->version ? one->version : "", one->location ? "@" : "",
                               one->location ? one->location : ""));
    bb_texts_append(&f->arena, &words, lock.problems);
    return bb_texts_join(&f->arena, &words, " ");
}

static void the_formats_are_read_alike_however_they_are_saved(void **state)
{
    static const char *const ways[] = {"cat", "sed '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/'",
                                       "iconv -f utf-8 -t utf-16"};
    struct fixture *f = *state;
    for (size_t i = 0; i < BB_COUNT(locks); i++) {
        struct bb_context context = downstream(f, locks[i][0], "");
        fixture_write(f, "clean", locks[i][1]);
        for (size_t way = 0; way < BB_COUNT(ways); way++) {
            fixture_shell(f, bb_text_format(&f->arena, "mkdir -p down; %s <clean >down/%s",
                                            ways[way], locks[i][0]));
            assert_string_equal(summary(f, &context, NULL),
                                "numpy=2.0 tool=@git+https://example.org/tool@" COMMIT
                                " typing-extensions=4.12.2");
        }
        struct bb_pin pin;
        assert_ok(f, bb_pins_read(&f->arena, &context, NULL, &pin, &f->err));
        assert_null(bb_pin_name(&pin));
    }
}

static void includes_are_followed_at_any_commit(void **state)
{
    struct fixture *f = *state;
    struct bb_context context = downstream(f, "setup.py", "ci/test.txt,pytest==8.0,-r more.in");
    git_shell(f, "down",
              "mkdir ci; put setup.py 'count == 3'; put more.in b==1; put base.txt a==1;"
              "printf -- '-r ../base.txt\\n-c ./test.txt\\n-e ./lib#egg=Lib' >ci/test.txt;"
              "save first; put base.txt a==2; put more.in '-r gone.txt'");
    assert_string_equal(summary(f, &context, "first"), "a=1 b=1 lib=@./lib pytest=8.0");
    assert_string_equal(summary(f, &context, NULL),
                        "a=2 lib=@./lib pytest=8.0 gone.txt cannot be read: another file includes "
                        "it, but it does not exist.");
}

static void a_file_that_cannot_be_read_is_named_and_the_rest_are_read(void **state)
{
    struct fixture *f = *state;
    struct bb_buf deep = {0};
    for (int i = 0; i < 100000; i++)
        bb_buf_puts(&deep, "a.");
    bb_buf_puts(&deep, "a = 1");
    const char *const cases[][2] = {
        {"[[package]]\nname = \"a", "uv.lock cannot be read: line 2 is not valid TOML"},
        {"<<<<<<< HEAD\n", "merge conflict"},
        {"", "it is empty"},
        {"[[package]]\nname = '--pre'\nversion = '1'", "on line 1 has no valid name"},
        {bb_buf_finish(&deep, &f->arena), "nest too deeply"},
        {"[[package]]\nname = 'b'\nversion = '1'\nsource.registry = 'https://me:x@corp/simple'",
         "b=1 z=1"},
    };
    struct bb_context context = downstream(f, "uv.lock,absent.txt", "z==1");
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        fixture_write(f, "down/uv.lock", cases[i][0]);
        assert_contains(summary(f, &context, NULL), cases[i][1]);
        assert_contains(summary(f, &context, NULL), "z=1");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(the_formats_are_read_alike_however_they_are_saved),
        fixture_test(includes_are_followed_at_any_commit),
        fixture_test(a_file_that_cannot_be_read_is_named_and_the_rest_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
