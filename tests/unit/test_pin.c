#include "support.h"

#include "bisectbot/pin/file.h"

#include <string.h>

#define OLD "194fcb011f035ee09da225a40f5da5df0930d27c"
#define NEW "21fec65781bebe867faf209f89bb687ffd236ca4"
#define SUM "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"

/* In `text`, {old|new} is what the file holds before and after the rewrite. */
static const struct example {
    const char *text;
    const char *commit, *version, *ref, *sibling, *index;
    const char *project, *pattern;
    bool digest;
} examples[] = {
    {"-f https://example.org/cpu/torch/\n--pre\ntorch=={2.3.0.dev20240229|2.4.0.dev20240401}\n",
     .version = "2.3.0.dev20240229", .index = "https://example.org/cpu/torch/"},
    {"Torch[opt] == {2.3.0+cu121|2.4.0.dev20240401+cpu} ; python_version>'3' # torch==1.0\n"
     "torchvision=={0.18.0|0.19.0.dev20240402}\npytorch-lightning==2.0\nfunctorch==1.0\n",
     .version = "2.3.0+cu121", .sibling = "0.18.0"},
    {"{" OLD "|" NEW "}\n", .commit = OLD},
    {"# 2025-09-29\n{" OLD "|" NEW "}", .commit = OLD},
    {"\xEF\xBB\xBF "
     "{194FCB011F035EE09DA225A40F5DA5DF0930D27C|21FEC65781BEBE867FAF209F89BB687FFD236CA4}"
     "\t \r\n",
     .commit = OLD},
    {"{#115621|" NEW "}\n", .ref = "pull/115621/head"},
    {"{release/2.13|" NEW "}\n", .ref = "release/2.13"},
    {"{export-D64151426|" NEW "}\n", .ref = "export-D64151426"},
    {"{2.1.0.dev20230813|2.4.0.dev20240401}\n", .version = "2.1.0.dev20230813"},
    {"_jax_version = '{0.8.0|2.4.0}'\n_jax_date = '{20251001|20240401}'\n_jaxlib_version = '0.7'\n",
     .version = "0.8.0.dev20251001", .project = "jax"},
    {"USE_NIGHTLY = False\n_jax_version = '{0.8.0|2.4.0.dev20240401}'\n_jax_date = '20251001'\n",
     .version = "0.8.0", .project = "jax"},
    {"xla_hash = '{" OLD "|" NEW "}'  # Committed on 2025-10-01.\nurls = ['archive/' + xla_hash]\n",
     .commit = OLD, .project = "xla"},
    {"TORCH_VERSION = \"{2.10.0|2.4.0}\"\nNIGHTLY_VERSION = \"{dev20251025|dev20240401}\"\n"
     "MIN_TORCH_VERSION = \"2.1\"\n",
     .version = "2.10.0.dev20251025"},
    {"TORCH_VERSION = \"{2.13.0|2.4.0.dev20240401}\"\n# NIGHTLY_VERSION = \"dev20260318\" off\n",
     .version = "2.13.0"},
    {"NIGHTLY_VERSION={dev20240229|dev20240401}\nTORCH_VERSION={2.3.0|2.4.0}.$NIGHTLY_VERSION\n"
     "TORCH_VISION_VERSION={0.18.0|0.19.0}.${NIGHTLY_VERSION}\n"
     "pip install --pre torch==\"$TORCH_VERSION\" -i https://example.org/cpu\n",
     .version = "2.3.0.dev20240229", .sibling = "0.18.0.dev20240229",
     .index = "https://example.org/cpu"},
    {"{\n  \"llvm_hash\": \"{" OLD "|" NEW "}\",\n  \"sha256sum\": {\n    \"x64\": \"" SUM "\"\n",
     .commit = OLD, .project = "llvm-project", .digest = true},
    {"XLA_COMMIT = \"{" OLD "|" NEW "}\"\nXLA_SHA256 = \"" SUM "\"\n", .commit = OLD,
     .project = "xla", .digest = true},
    {"XLA_COMMIT = \"{" OLD "|" NEW "}\"\n\nRULES_SHA256 = \"" SUM "\"\n", .commit = OLD,
     .project = "xla"},
    {"archive_override(\n    integrity = \"sha256-n4bQgYhMfWWaL+qgxVrQFaO/TxsrC4Is0V1sFbDwCgg=\",\n"
     "    strip_prefix = \"xla-{" OLD "|" NEW "}\",\n"
     "    urls = [\"https://example.org/openxla/xla/archive/{" OLD "|" NEW "}.tar.gz\"],\n)\n",
     .commit = OLD, .project = "xla", .digest = true},
    {"pip3 install \\\n    torch=={2.10.0|2.4.0.dev20240401} \\\n    x\nelse\n"
     "pip3 install \\\n    torch=={2.10.0|2.4.0.dev20240401} \\\n    --extra-index-url "
     "https://e.org/c\n",
     .version = "2.10.0", .index = "https://e.org/c"},
    {"--find-links https://example.org/links.html\n--pre\n"
     "iree-base-compiler=={3.12.0rc20260629|2.4.0.dev20240401}\n",
     .version = "3.12.0rc20260629", .index = "https://example.org/links.html",
     .project = "iree_base_compiler"},
    {"[[package]]\nname = \"six\"\nversion = \"1.0\"\nsdist = { hash = \"sha256:" SUM "\" }\n\n"
     "[[package]]\nname = \"torch\"\nversion = "
     "\"{2.7.0.dev20250116+cu126|2.4.0.dev20240401+cpu}\"\n"
     "source = { registry = \"https://example.org/n\" }\nwheels = [\n { url = "
     "\"https://example.org/n/"
     "torch-{2.7.0.dev20250116%2Bcu126|2.4.0.dev20240401%2Bcpu}-cp312-cp312-linux_x86_64.whl\" "
     "},\n]\n",
     .version = "2.7.0.dev20250116+cu126", .index = "https://example.org/n"},
    {"[tool.uv.sources]\ntorch = { url = \"https://example.org/"
     "torch-{2.7.0%2Bcpu|2.4.0.dev20240401%2Bcpu}-cp312-cp312-linux_x86_64.whl\" }\n",
     .version = "2.7.0+cpu"},
    {"torch=={2.3.0|2.4.0.dev20240401} \\\n    --hash=sha256:" SUM "\n", .version = "2.3.0",
     .digest = true},
    {"FetchContent_Declare(t\n GIT_REPOSITORY https://example.org/pytorch.git\n GIT_TAG {" OLD
     "|" NEW "})\n",
     .commit = OLD},
    {"framework: {" OLD "|" NEW "}\r\nother: " NEW "\r\n", .commit = OLD,
     .pattern = "^framework: (\\w+)$"},
    {"want({2.3.0|2.4.0}, {20240229|20240401})\n", .version = "2.3.0.dev20240229",
     .pattern = "want\\((.*), (\\d+)\\)"},
    {"[tool.poetry.dependencies.torch]\nsource = \"x\"\nversion = \"{2.3.0|2.4.0.dev20240401}\"\n"
     "[tool.poetry.group.dev.dependencies]\n"
     "\"TorchVision\" = { source = \"x\", version = '=={0.18.0|0.19.0.dev20240402}' }\n",
     .version = "2.3.0", .sibling = "0.18.0"},
    {"torch==2.2.2; sys_platform == \"darwin\" and platform_machine != 'arm64'\n"
     "torch=={2.3.0|2.4.0.dev20240401} ; 'win' in sys_platform\n"
     "torch=={2.3.0+cpu|2.4.0.dev20240401+cpu}; sys_platform == 'linux'\n",
     .version = "2.3.0+cpu"},
    {"[tool.poetry.dependencies]\ntorch = [\n { version = \"2.2.2\", platform = \"darwin\" },\n"
     " { version = \"1.13.1\", python = \"<3.6\" },\n"
     " { version = \"{2.3.0|2.4.0.dev20240401}\", markers = \"sys_platform != 'darwin'\" },\n]\n",
     .version = "2.3.0"},
    {"[[package]]\nname = 'torch'\nversion = '2.2.2'\nsource.registry = 'https://e.org/mac'\n"
     "resolution-markers = [\"sys_platform == 'darwin'\"]\n"
     "wheels = [{ url = 'https://e.org/mac/torch-2.2.2-cp312-none-macosx_11_0_arm64.whl' }]\n"
     "[[package]]\nversion = '{2.3.0|2.4.0.dev20240401}'\nname = 'torch'\n"
     "source.registry = 'https://e.org/cpu'\n",
     .version = "2.3.0", .index = "https://e.org/cpu"},
    {.text = "[tool.poetry.dependencies]\ntorch = { version = \"^2.3.0\" }\n"},
    {.text = "torch>=2.1\ntorch==2.*\n"},
    {.text = ""},
};

static const char *side(struct bb_arena *arena, const char *text, bool after)
{
    struct bb_buf out = {0};
    for (const char *at = text; *at; at++) {
        const char *bar = at + strcspn(at + 1, "{|}\n") + 1;
        if (*at != '{' || *bar != '|') {
            bb_buf_putc(&out, *at);
            continue;
        }
        const char *end = strchr(bar, '}');
        bb_buf_append(&out, (after ? bar : at) + 1, (size_t)(after ? end - bar : bar - at) - 1);
        at = end;
    }
    return bb_buf_finish(&out, arena);
}

static struct bb_bytes plain(struct bb_arena *arena, const char *text)
{
    return (struct bb_bytes){bb_text_copy(arena, text), strlen(text)};
}

static struct bb_bytes windows(struct bb_arena *arena, const char *text)
{
    return plain(arena,
                 bb_text_replace(arena, bb_text_replace(arena, text, "\r", ""), "\n", "\r\n"));
}

static struct bb_bytes utf16(struct bb_arena *arena, const char *text, bool big_endian)
{
    text += bb_text_starts(text, "\xEF\xBB\xBF") ? 3 : 0;
    size_t len = 2 * strlen(text) + 2;
    char *data = bb_arena_alloc(arena, len + 1, 1);
    data[big_endian] = '\xFF';
    data[!big_endian] = '\xFE';
    for (size_t i = 0; text[i]; i++)
        data[2 + 2 * i + big_endian] = text[i];
    return (struct bb_bytes){data, len};
}

static struct bb_bytes utf16_little(struct bb_arena *arena, const char *text)
{
    return utf16(arena, text, false);
}

static struct bb_bytes utf16_big(struct bb_arena *arena, const char *text)
{
    return utf16(arena, text, true);
}

static void check_text(const struct example *example, const char *got, const char *wanted)
{
    if (!bb_text_equal(got, wanted))
        fail_msg("got %s, not %s, from:\n%s", got ? got : "nothing", wanted ? wanted : "nothing",
                 example->text);
}

static void check_example(struct fixture *f, const struct example *example,
                          struct bb_bytes (*encode)(struct bb_arena *, const char *))
{
    static const struct bb_config config;
    struct bb_context context = {.loop = f->loop, .config = &config};
    struct bb_pin_platform platform = {
        &context, {.executable = "python3", .markers = BB_TEXTS("sys_platform=linux")}, {{0}}};
    struct bb_pin_query query = {example->project ? NULL : "torch",
                                 example->project ? example->project : "pytorch",
                                 BB_TEXTS("torchvision"), example->pattern, &platform};
    struct bb_bytes before = encode(&f->arena, side(&f->arena, example->text, false));
    struct bb_pin_values values;
    assert_ok(f, bb_pin_parse(&f->arena, &query, "pin.txt", &before, &values, &f->err));
    check_text(example, values.commit, example->commit);
    check_text(example, values.version, example->version);
    check_text(example, values.ref, example->ref);
    check_text(example, values.siblings.len ? values.siblings.items[0].version : NULL,
               example->sibling);
    check_text(example, values.indexes.len ? values.indexes.items[0] : NULL, example->index);
    check_text(example, values.has_digest ? "a digest" : NULL, example->digest ? "a digest" : NULL);
    assert_int_equal(values.conflicts.len, 0);

    struct bb_sibling_pin vision = {"torchvision", "0.19.0.dev20240402+cpu"};
    struct bb_pin_target target = {NEW, NULL, "2.4.0.dev20240401+cpu", {&vision, 1, 1}};
    struct bb_bytes wanted = encode(&f->arena, side(&f->arena, example->text, true));
    struct bb_bytes after;
    assert_ok(f, bb_pin_rewrite(&f->arena, &query, "pin.txt", &before, &target, &after, &f->err));
    check_text(example, after.data, wanted.data);
    assert_int_equal(after.len, wanted.len);
    assert_memory_equal(after.data, wanted.data, wanted.len);
}

static void every_format_is_read_and_rewritten_in_every_encoding(void **state)
{
    for (size_t i = 0; i < BB_COUNT(examples); i++) {
        check_example(*state, &examples[i], plain);
        check_example(*state, &examples[i], windows);
        check_example(*state, &examples[i], utf16_little);
        check_example(*state, &examples[i], utf16_big);
    }
}

static void other_characters_survive_a_rewrite(void **state)
{
    struct fixture *f = *state;
    static const char *const encodings[] = {"utf-8", "latin1", "utf-16", "utf-16be"};
    struct bb_pin_query query = {.package = "torch"};
    struct bb_pin_target target = {.version = "2.10"};
    for (size_t i = 0; i < BB_COUNT(encodings); i++) {
        struct bb_bytes before, after, wanted;
        fixture_shell(f, bb_text_format(&f->arena,
                                        "for v in 2.3 2.10; do printf '[packages] # café\\ntorch = "
                                        "{index = \"é\", version = \"==%%s\"}' $v |"
                                        "iconv -f utf-8 -t %s >$v; done",
                                        encodings[i]));
        assert_ok(f, bb_file_read(&f->arena, fixture_path(f, "2.3"), 999, &before, &f->err));
        assert_ok(f, bb_file_read(&f->arena, fixture_path(f, "2.10"), 999, &wanted, &f->err));
        assert_ok(f, bb_pin_rewrite(&f->arena, &query, "p", &before, &target, &after, &f->err));
        assert_int_equal(after.len, wanted.len);
        assert_memory_equal(after.data, wanted.data, wanted.len);
    }
}

static void what_cannot_be_written_is_refused(void **state)
{
    struct fixture *f = *state;
    struct bb_pin_query query = {.package = "torch"};
    struct bb_bytes halves = plain(&f->arena, "TORCH_VERSION='2.3.0'\nNIGHTLY='dev20240229'\n");
    struct bb_bytes whole = plain(&f->arena, "pip install torch==2.3.0\n");
    struct bb_pin_target release = {.version = "2.4.0"};
    struct bb_pin_target command = {.version = "2.4.0;reboot"};
    struct bb_bytes out;
    assert_int_equal(bb_pin_rewrite(&f->arena, &query, "p", &halves, &release, &out, &f->err), -1);
    assert_contains(bb_error_line(&f->arena, &f->err), "2.4.0 is not a nightly");
    assert_int_equal(bb_pin_rewrite(&f->arena, &query, "p", &whole, &command, &out, &f->err), -1);
    query.pattern = "torch==\\S+";
    assert_int_equal(bb_pin_rewrite(&f->arena, &query, "p", &whole, &release, &out, &f->err), -1);
    assert_contains(f->err.message, "no group");
}

static void pull_request_files_are_read(void **state)
{
    struct fixture *f = *state;
    static const struct {
        const char *text;
        int64_t number;
    } files[] = {
        {"#115621\n", 115621},
        {"##80334\r\n", 80334},
        {"4711", 4711},
        {"pull/12/head\n", 12},
        {"https://github.com/pytorch/pytorch/pull/13\n", 13},
        {"<<<<<<< HEAD\n#14\n=======\n#15\n>>>>>>> theirs\n", 14},
        {"# 2025-09-29\n" OLD, 0},
        {"tags/v2.0.0\n", 0},
        {"", 0},
    };
    for (size_t i = 0; i < BB_COUNT(files); i++) {
        struct bb_bytes bytes = plain(&f->arena, files[i].text);
        assert_int_equal(bb_pin_pull_request(&f->arena, &bytes), files[i].number);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(every_format_is_read_and_rewritten_in_every_encoding),
        fixture_test(other_characters_survive_a_rewrite),
        fixture_test(what_cannot_be_written_is_refused),
        fixture_test(pull_request_files_are_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
