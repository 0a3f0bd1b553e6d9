/* A shell in place of test.run. runner/shell.c is the other side. */
#include "work.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* `script` makes the terminal, inside the sandbox or the image. A start-up file could put another
 * Python first on PATH. */
#define SCRIPT                                                                                     \
    "exec <\"$SHELL_INPUT\"; unset SHELL_INPUT; [[ $TERM_SIZE ]] || exec bash\n"                   \
    "SHELL=$BASH exec script -qec 'stty $TERM_SIZE; unset TERM_SIZE\n"                             \
    "PS1=\"(bisectbot) \\W\\\\$ \" exec bash --norc -i' /dev/null"

int bb_work_shell(const struct bb_work *work, struct bb_script *script, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    const char *path = bb_slot_path(slot, "inputs/shell");
    unlink(path);
    if (mkfifo(path, 0600) < 0)
        return bb_fail_errno(err, "cannot make the pipe '%s'", path);
    bb_channel_send(slot->channel, BB_FRAME_SHELL, path, strlen(path));
    script->text = SCRIPT;
    script->timeout_ms = 0;
    BB_PUSH(slot->arena, &script->env, bb_text_format(slot->arena, "SHELL_INPUT=%s", path));
    bb_texts_append(slot->arena, &script->env, work->request->test.terminal);
    return 0;
}
