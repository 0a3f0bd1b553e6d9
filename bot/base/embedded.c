#include "bisectbot/base/embedded.h"

#include <stdlib.h>
#include <string.h>

const char *bb_embedded(const char *path)
{
    for (const struct bb_embedded_file *file = bb_embedded_files; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return file->text;
    abort();
}
