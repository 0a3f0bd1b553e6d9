#include "spawn.h"

#include "bisectbot/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* All that the child needs, made before the fork. */
struct launch {
    const char *program, *dir;
    struct bb_texts argv, env;
    int stdio[3], report;
    int death_signal;
    pid_t parent;
};

const char *bb_process_which(struct bb_arena *arena, const char *name, const char *search_path)
{
    if (strchr(name, '/'))
        return access(name, X_OK) == 0 ? name : NULL;
    if (!search_path)
        search_path = getenv("PATH");
    struct bb_texts dirs = bb_text_split(arena, search_path ? search_path : DEFAULT_PATH, ':');
    for (size_t i = 0; i < dirs.len; i++) {
        const char *path = bb_path_join(arena, dirs.items[i], name);
        if (path[0] == '/' && access(path, X_OK) == 0 && !bb_dir_exists(path))
            return path;
    }
    return NULL;
}

static void set_variable(struct bb_arena *arena, struct bb_texts *env, const char *entry)
{
    size_t name_len = strcspn(entry, "="), kept = 0;
    for (size_t i = 0; i < env->len; i++)
        if (strncmp(env->items[i], entry, name_len) != 0 || env->items[i][name_len] != '=')
            env->items[kept++] = env->items[i];
    env->len = kept;
    if (entry[name_len])
        BB_PUSH(arena, env, entry);
}

static void describe(struct bb_arena *arena, const struct bb_command *command,
                     struct launch *launch)
{
    for (char **entry = environ; !command->clean_env && *entry; entry++)
        BB_PUSH(arena, &launch->env, *entry);
    for (size_t i = 0; i < command->env.len; i++)
        set_variable(arena, &launch->env, command->env.items[i]);
    const char *search_path = NULL;
    for (size_t i = 0; i < launch->env.len; i++)
        if (bb_text_starts(launch->env.items[i], "PATH="))
            search_path = launch->env.items[i] + strlen("PATH=");
    bb_texts_append(arena, &launch->argv, command->argv);
    BB_PUSH(arena, &launch->argv, NULL);
    BB_PUSH(arena, &launch->env, NULL);
    const char *name = command->argv.items[0];
    launch->program = strchr(name, '/') ? name : bb_process_which(arena, name, search_path);
    launch->dir = command->dir;
    launch->death_signal = command->death_signal ? command->death_signal : SIGKILL;
    launch->parent = getpid();
}

static _Noreturn void become_child(const struct launch *launch)
{
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    bool ready = setsid() >= 0 && prctl(PR_SET_PDEATHSIG, launch->death_signal) == 0 &&
                 getppid() == launch->parent && (!launch->dir || chdir(launch->dir) == 0);
    for (int fd = 0; fd < 3; fd++)
        ready = ready && dup2(launch->stdio[fd], fd) >= 0;
    if (ready) {
        /* Libraries open descriptors too. Kernels before 5.11 refuse this, which is harmless. */
        close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execve(launch->program, (char *const *)launch->argv.items,
               (char *const *)launch->env.items);
    }
    int number = errno;
    bb_fd_write(launch->report, &number, sizeof(number));
    _exit(127);
}

static bool open_pipe(bool child_reads, int *ours, int *theirs)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    *ours = ends[child_reads];
    *theirs = ends[!child_reads];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool open_stdio(const struct bb_command *command, int ours[3], int theirs[3])
{
    if (!command->pipe_stdin)
        theirs[0] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    else if (!open_pipe(true, &ours[0], &theirs[0]))
        return false;
    if (theirs[0] < 0 || !open_pipe(false, &ours[1], &theirs[1]))
        return false;
    if (!command->merge_stderr)
        return open_pipe(false, &ours[2], &theirs[2]);
    theirs[2] = fcntl(theirs[1], F_DUPFD_CLOEXEC, 3);
    return theirs[2] >= 0;
}

/* Returns 0 once the program runs, or the errno that stopped it. */
static int fork_and_exec(struct launch *launch, pid_t *pid)
{
    int report[2], number = 0;
    if (pipe2(report, O_CLOEXEC) < 0)
        return errno;
    launch->report = report[1];
    *pid = fork();
    if (*pid == 0)
        become_child(launch);
    if (*pid < 0)
        number = errno;
    close(report[1]);
    if (*pid > 0 && read(report[0], &number, sizeof(number)) > 0)
        waitpid(*pid, NULL, 0);
    close(report[0]);
    return number;
}

static void close_all(int fds[3])
{
    for (size_t i = 0; i < 3; i++) {
        if (fds[i] >= 0)
            close(fds[i]);
        fds[i] = -1;
    }
}

int bb_spawn(const struct bb_command *command, pid_t *pid, int pipes[3], struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct launch launch = {.stdio = {-1, -1, -1}};
    pipes[0] = pipes[1] = pipes[2] = -1;
    describe(&arena, command, &launch);
    int number = ENOENT;
    if (launch.program)
        number = open_stdio(command, pipes, launch.stdio) ? fork_and_exec(&launch, pid) : errno;
    close_all(launch.stdio);
    bb_arena_release(&arena);
    if (!number)
        return 0;
    close_all(pipes);
    errno = number;
    bb_fail_errno(err, "cannot start '%s'", command->argv.items[0]);
    return number == ENOENT ? bb_error_hint(err, "install it, or put its folder on PATH") : -1;
}
