#include "support.h"

#include <ftw.h>

struct path scratch_create(void)
{
    struct path folder = {"/tmp/ectype-ingest-XXXXXX"};
    CHECK(mkdtemp(folder.text), "a scratch folder is made");
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

void scratch_remove(const struct path *folder)
{
    CHECK(nftw(folder->text, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0, "the scratch folder is removed");
}

struct path path_in(const struct path *folder, const char *name)
{
    struct path path;
    struct error err;
    CHECK_OK(path_join(&path, folder->text, name, &err), err);
    return path;
}

struct buffer file_read(const char *path)
{
    FILE *file = fopen(path, "rb");
    struct buffer contents = {.failed = !file};
    char block[4096];
    for (size_t size; file && (size = fread(block, 1, sizeof block, file)) > 0;)
        buffer_append(&contents, block, size);
    if (file)
        fclose(file);
    return contents;
}

void file_write(const char *path, struct slice contents)
{
    FILE *file = fopen(path, "wb");
    CHECK(file && (contents.size == 0 || fwrite(contents.data, contents.size, 1, file) == 1), path);
    CHECK(fclose(file) == 0, path);
}
