/* Reads what `git log --format='commit %H' --cc --unified=0 --no-prefix` prints, in chunks. */
#pragma once

#include "bisectbot/base/buf.h"
#include "bisectbot/git/patches.h"

/* Zeroed but for `handlers` at the start. */
struct bb_patch_reader {
    struct bb_patch_handlers handlers;
    struct bb_buf line, path;
    enum bb_patch_kind file_kind;
    bool file_pending; /* its header is being read, or it is a merge's and has shown nothing yet */
    bool merge;
    struct bb_buf heading; /* of a merge's hunk, held back likewise */
    bool hunk_pending;
    size_t columns; /* of signs before each line: one for each parent, and 0 outside a hunk */
};

void bb_patch_reader_feed(struct bb_patch_reader *reader, const char *data, size_t len);
/* Ends the last file and releases the reader. */
void bb_patch_reader_finish(struct bb_patch_reader *reader);
