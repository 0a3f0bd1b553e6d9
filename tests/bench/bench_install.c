/* What it costs to change the candidate, on two real releases of torch, beside uv on its own.
 *
 * Each figure is a whole request whose test does nothing, the checkout and the sandbox included.
 * pip downloads the wheels (1.7 GB), or finds them in PIP_FIND_LINKS. Empty wheels stand in for
 * torch's dependencies. */
#include "../unit/host.h"
#include "../unit/rig.h"

#include "bisectbot/os/blobs.h"
#include "bisectbot/wheel/overlay.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#define MODULE "torch/nn/functional.py"

enum {
    ROUNDS = 10,
    PACKAGES = 256,
    MOVED = 4,
    BLOCK_BYTES = 512,
};

struct cost {
    double wall_s, cpu_s, written_mb;
};

/* Children count only once they have ended, so the worker is stopped first. */
static struct cost spent(struct rig *rig)
{
    struct cost cost = {.wall_s = (double)bb_clock_ms() / 1000};
    rig_restart(rig);
    const int whose[] = {RUSAGE_SELF, RUSAGE_CHILDREN};
    for (size_t i = 0; i < BB_COUNT(whose); i++) {
        struct rusage usage;
        getrusage(whose[i], &usage);
        cost.cpu_s += (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                      (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
        cost.written_mb += (double)usage.ru_oublock * BLOCK_BYTES / 1e6;
    }
    return cost;
}

/* After a sync, every page that is changed counts as written again. */
static struct cost start(struct rig *rig)
{
    fixture_shell(rig->fixture, "sync -f .");
    return spent(rig);
}

static void report(struct rig *rig, const char *work, struct cost before, int rounds)
{
    struct cost after = spent(rig);
    printf("%-46s %7.3f s %7.3f s %9.2f MB\n", work, (after.wall_s - before.wall_s) / rounds,
           (after.cpu_s - before.cpu_s) / rounds, (after.written_mb - before.written_mb) / rounds);
    fflush(stdout);
}

static struct bb_artifacts cache_wheels(struct rig *rig, const char *folder)
{
    const char *dir = fixture_path(rig->fixture, folder);
    struct bb_artifacts wheels = {0};
    struct bb_texts names;
    assert_ok(rig->fixture, bb_dir_list(rig->arena, dir, &names, rig->err));
    for (size_t i = 0; i < names.len; i++) {
        struct bb_artifact wheel = {.name = names.items[i]};
        assert_ok(rig->fixture,
                  bb_blob_import(rig->arena, fixture_path(rig->fixture, "state/blobs"),
                                 bb_path_join(rig->arena, dir, wheel.name), &wheel.sha256,
                                 rig->err));
        BB_PUSH(rig->arena, &wheels, wheel);
    }
    return wheels;
}

static void time_uv(struct rig *rig, const char *work, const char *options, int rounds)
{
    struct cost before = start(rig);
    for (int i = 0; i < rounds; i++)
        fixture_shell(rig->fixture,
                      bb_text_format(rig->arena,
                                     "uv pip install -q --no-config --no-index --no-deps "
                                     "--python venv --cache-dir uv-cache %s torch%d/*.whl",
                                     options, i % 2));
    if (work)
        report(rig, work, before, rounds);
}

static void time_overlays(struct rig *rig, struct bb_request request)
{
    struct bb_overlay_change change = {.path = MODULE};
    fixture_wheels(rig->fixture, "import glob\n"
                                 "zipfile.ZipFile(*glob.glob('torch1/*')).extract('" MODULE "')");
    assert_ok(rig->fixture, bb_file_read(rig->arena, fixture_path(rig->fixture, MODULE), 1 << 20,
                                         &change.before, rig->err));
    struct cost before = start(rig);
    for (int i = 0; i < ROUNDS; i++) {
        struct bb_overlay_changes changes = {.items = &change, .len = 1};
        const struct bb_artifact *wheel = request.artifacts.items;
        struct bb_overlay overlay;
        change.after.data = bb_text_format(rig->arena, "%s# %d\n", change.before.data, i);
        change.after.len = strlen(change.after.data);
        assert_ok(rig->fixture,
                  bb_overlay_make(rig->arena, fixture_path(rig->fixture, "state/blobs"), wheel,
                                  &changes, &overlay, rig->err));
        struct bb_artifact laid = {wheel->name, overlay.sha256, false};
        request.overlays = (struct bb_artifacts){.items = &laid, .len = 1};
        rig_output(rig, request);
    }
    report(rig, "bisectbot: make and lay a one-file overlay", before, ROUNDS);
}

static void time_torch(struct rig *rig)
{
    fixture_shell(rig->fixture, "python3 -m pip download -q --no-deps -d torch0 torch==2.5.1\n"
                                "python3 -m pip download -q --no-deps -d torch1 torch==2.6.0\n"
                                "python3 -m venv --without-pip venv; mkdir empty");
    fixture_wheels(rig->fixture, "import glob, re\n"
                                 "archive = zipfile.ZipFile(*glob.glob('torch1/*'))\n"
                                 "text = archive.read('torch-2.6.0.dist-info/METADATA').decode()\n"
                                 "for name in re.findall(r'Requires-Dist: ([\\w-]+)', text):\n"
                                 "    wheel('empty', name.replace('-', '_'), '0', files={})");
    struct bb_request requests[] = {rig_test(rig, NULL), rig_test(rig, NULL)};
    requests[0].siblings = requests[1].siblings = cache_wheels(rig, "empty");
    requests[0].artifacts = cache_wheels(rig, "torch0");
    requests[1].artifacts = cache_wheels(rig, "torch1");

    time_uv(rig, "uv: a full install, with no cache", "--no-cache", 2);
    time_uv(rig, NULL, "", 2);
    time_uv(rig, "uv: change wheels, with a warm cache and links", "", ROUNDS);
    fixture_shell(rig->fixture, "rm -rf venv uv-cache");
    struct cost before = start(rig);
    for (int i = 0; i < 2; i++)
        rig_output(rig, requests[i]);
    report(rig, "bisectbot: a full install", before, 2);
    before = start(rig);
    for (int i = 0; i < ROUNDS; i++)
        rig_output(rig, requests[i % 2]);
    report(rig, "bisectbot: change wheels", before, ROUNDS);
    time_overlays(rig, requests[1]);
}

static void time_many(struct rig *rig)
{
    fixture_wheels(
        rig->fixture,
        bb_text_format(rig->arena,
                       "for version in '12':\n"
                       "    for n in range(%d): wheel(f'v{version}', f'lib{n}', version)",
                       PACKAGES));
    struct bb_request request = rig_test(rig, NULL);
    struct bb_artifacts newer = cache_wheels(rig, "v2");
    request.siblings = cache_wheels(rig, "v1");
    rig_output(rig, request);
    struct cost before = start(rig);
    for (size_t i = 0; i < ROUNDS; i++) {
        memcpy(request.siblings.items + i * MOVED, newer.items + i * MOVED,
               MOVED * sizeof(*newer.items));
        rig_output(rig, request);
    }
    report(rig, "bisectbot: 4 new wheels among 256 small ones", before, ROUNDS);
}

int main(void)
{
    void *state = NULL;
    if (rig_setup(&state) != 0)
        return 1;
    printf("%-46s %9s %9s %12s\n", "", "wall", "CPU", "written");
    time_torch(state);
    time_many(state);
    return rig_teardown(&state);
}
