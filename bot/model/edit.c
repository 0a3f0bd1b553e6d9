#include "bisectbot/model/edit.h"

#include <string.h>

struct bb_tree_edit *bb_tree_edits_find(const struct bb_tree_edits *edits, const char *path)
{
    BB_EACH (struct bb_tree_edit, edit, edits)
        if (!strcmp(edit->path, path))
            return edit;
    return NULL;
}

void bb_tree_edits_set(struct bb_arena *arena, struct bb_tree_edits *edits,
                       struct bb_tree_edit edit)
{
    struct bb_tree_edit *old = bb_tree_edits_find(edits, edit.path);
    if (old)
        *old = edit;
    else
        BB_PUSH(arena, edits, edit);
}
