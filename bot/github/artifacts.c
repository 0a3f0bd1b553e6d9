#include "bisectbot/github/artifacts.h"

#include "api.h"

#include "bisectbot/net/url.h"
#include "bisectbot/os/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zip.h>

enum {
    ARTIFACT_PAGES = 3,
    CHUNK_BYTES = 64 << 10,
};

static void take_artifact(struct bb_arena *arena, const json_t *value, void *out)
{
    struct bb_ci_artifact artifact = {.id = bb_field_number(value, "id"),
                                      .run = bb_field_number(value, "workflow_run.id")};
    if (!json_is_true(bb_field(value, "expired")) &&
        bb_field_number(value, "workflow_run.head_repository_id") ==
            bb_field_number(value, "workflow_run.repository_id"))
        BB_PUSH(arena, (struct bb_ci_artifacts *)out, artifact);
}

static int newest_first(const void *left, const void *right)
{
    const struct bb_ci_artifact *a = left, *b = right;
    return (a->id < b->id) - (a->id > b->id);
}

int bb_github_artifacts(struct bb_arena *arena, struct bb_github *github, const char *repo,
                        const char *name, struct bb_ci_artifacts *artifacts, struct bb_error *err)
{
    struct bb_api_call call = {
        .what = "list the artifacts",
        .path = BB_REPO_PATH(arena, "/actions/artifacts?name=%s", repo, bb_url_escape(arena, name)),
        .take = take_artifact,
        .out = artifacts,
        .list_key = "artifacts",
        .enough_pages = ARTIFACT_PAGES};
    *artifacts = (struct bb_ci_artifacts){0};
    if (bb_api_list(arena, github, &call, err) < 0)
        return -1;
    if (artifacts->len)
        qsort(artifacts->items, artifacts->len, sizeof(*artifacts->items), newest_first);
    return 0;
}

static int unpack_member(struct bb_arena *arena, zip_t *zip, zip_uint64_t index, const char *dir,
                         struct bb_error *err)
{
    const char *name = zip_get_name(zip, index, ZIP_FL_ENC_RAW);
    if (!name || !bb_path_is_inside(name))
        return bb_fail(err, "the artifact names a file outside its folder");
    if (bb_text_ends(name, "/"))
        return 0;
    const char *path = bb_path_join(arena, dir, name);
    if (bb_dir_make(bb_path_parent(arena, path), err) < 0)
        return -1;
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return bb_fail_errno(err, "cannot write '%s'", path);
    zip_file_t *member = zip_fopen_index(zip, index, 0);
    int status = 0;
    for (zip_int64_t len = 1; status == 0 && len > 0;) {
        char chunk[CHUNK_BYTES];
        len = member ? zip_fread(member, chunk, sizeof(chunk)) : -1;
        if (len < 0)
            status = bb_fail(err, "'%s' is damaged in the artifact", name);
        else if (!bb_fd_write(fd, chunk, (size_t)len))
            status = bb_fail_errno(err, "cannot write '%s'", path);
    }
    if (member)
        zip_fclose(member);
    close(fd);
    if (status < 0)
        unlink(path);
    return status;
}

int bb_github_unpack_artifact(struct bb_github *github, const char *repo, int64_t id,
                              const char *dir, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_api_call call = {
        .what = "download the artifact",
        .path = BB_REPO_PATH(&arena, "/actions/artifacts/%lld/zip", repo, (long long)id),
        .file = bb_text_format(&arena, "%s/artifact-%lld.zip", dir, (long long)id)};
    int status = bb_api_call(&arena, github, &call, err);
    zip_t *zip = status == 0 ? zip_open(call.file, ZIP_RDONLY, NULL) : NULL;
    if (status == 0 && !zip)
        status = bb_fail(err, "the artifact is not a ZIP archive");
    for (zip_int64_t i = 0; status == 0 && i < zip_get_num_entries(zip, 0); i++)
        status = unpack_member(&arena, zip, (zip_uint64_t)i, dir, err);
    if (zip)
        zip_discard(zip);
    unlink(call.file);
    bb_arena_release(&arena);
    return status;
}
