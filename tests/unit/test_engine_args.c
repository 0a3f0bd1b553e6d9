/* When a container counts as the sandbox. */
#include "support.h"

#include "worker/engine_args.h"

#include <string.h>

static void options_are_held_to_what_the_sandbox_shows(void **state)
{
    /* @ is the scratch folder. A NULL complaint means that the container counts. */
    static const struct {
        const char *args, *complaint;
    } cases[] = {
        {"--gpus all --shm-size=2g --init -e A=b --cap-add SYS_PTRACE --network none", NULL},
        {"--device=/dev/kfd --device /dev/dri/renderD128 --device=nvidia.com/gpu=all", NULL},
        {"-v @/data:/data:ro --volume=@/data:/more:z,ro --mount type=bind,src=@/data,dst=/d,ro",
         NULL},
        {"-v @/cache:/cache --mount=type=tmpfs,target=/scratch", NULL},
        {"-v @/data:/data", "without `ro`"},
        {"-v @/data:/ro", "without `ro`"},
        {"--mount=type=bind,source=@/data,target=/d,readonly=false", "without `ro`"},
        {"-v @/keys:/keys:ro", "would hide"},
        {"-v @/link:/keys:ro", "would hide"},
        {"-v @:/all:ro", "would hide"},
        {"-v @/private/file:/file:ro", "would hide"},
        {"-v @/engine.sock:/engine.sock:ro", "would hide"},
        {"-v /:/host:ro", "would hide"},
        {"-v /proc/1:/one:ro", "would hide"},
        {"-v named:/volume:ro", "would hide"},
        {"--init --privileged", "has --privileged,"},
        {"--pid host", "has --pid,"},
        {"--ipc=host", "has --ipc,"},
        {"--cap-add=SYS_ADMIN", "has --cap-add,"},
        {"--device=/dev/dri/../sda", "has --device,"},
        {"--env-file=@/data/variables", "has --env-file,"},
        {"--volumes-from=other", "has --volumes-from,"},
    };
    struct fixture *fixture = *state;
    struct bb_arena *arena = &fixture->arena;
    struct bb_sandbox view = {.arena = arena};
    fixture_shell(fixture,
                  "mkdir data cache keys private; touch private/file; ln -s keys link\n"
                  "python3 -c 'import socket as s; s.socket(s.AF_UNIX).bind(\"engine.sock\")'");
    bb_sandbox_set(&view, fixture_path(fixture, "cache"), BB_ACCESS_WRITE);
    bb_sandbox_set(&view, fixture_path(fixture, "keys"), BB_ACCESS_HIDDEN);
    bb_sandbox_replace(&view, fixture_path(fixture, "private"), NULL);
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        struct bb_texts args =
            bb_text_split(arena, bb_text_replace(arena, cases[i].args, "@", fixture->dir), ' ');
        const char *found = bb_engine_args_exceed(&args, &view);
        bool is_right = found && cases[i].complaint ? strstr(found, cases[i].complaint) != NULL
                                                    : found == cases[i].complaint;
        if (!is_right)
            fail_msg("%s: %s", cases[i].args, found ? found : "it counts as the sandbox");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {fixture_test(options_are_held_to_what_the_sandbox_shows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
