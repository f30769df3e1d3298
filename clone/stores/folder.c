/* A folder of this machine as a store. */
#include "clone/stores/methods.h"

#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = 256 << 10 };

struct folder_store {
    struct file_store base;
    struct path root;
};

struct file_upload {
    struct upload base;
    struct path path;
    FILE *file;
};

/* What exists of the path is resolved, so that a folder has one URL however it is written. */
static int open_store(struct file_store *store, struct error *err)
{
    char *root = ((struct folder_store *)store)->root.text, start[PATH_MAX];
    const char *path = store->location.path, *trimmed;
    if (!path || strlen(path) >= PATH_MAX / 2)
        return error_set(err, "22023", NULL, "write file://FOLDER, of less than %d bytes", PATH_MAX / 2);
    size_t size = strlen(path);
    for (;; size--) {
        if (size > 0 && path[size] && path[size] != '/')
            continue;
        snprintf(start, sizeof start, "%.*s%s", (int)size, path, size ? "" : *path == '/' ? "/" : ".");
        if (realpath(start, root))
            break;
        if (errno != ENOENT || size == 0)
            return file_error("open", start, err);
    }
    const char *rest = path + size + strspn(path + size, "/");
    snprintf(root + strlen(root), PATH_MAX - strlen(root), "%s%s", *rest ? "/" : "", rest);
    return file_store_set_url(store, "", root, &trimmed, err);
}

static int locate(const struct file_store *store, const char *key, struct path *path, struct error *err)
{
    return path_join(path, ((const struct folder_store *)store)->root.text, key, err);
}

static int get(struct file_store *store, const char *key, uint64_t offset, struct byte_sink *sink,
               struct error *err)
{
    struct path path;
    if (locate(store, key, &path, err) != 0)
        return -1;
    int fd = open(path.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return file_error("open", path.text, err);
    uint8_t *chunk = malloc(CHUNK_BYTES);
    int status = chunk ? 0 : error_no_memory(err);
    for (ssize_t size; status == 0 && (size = pread(fd, chunk, CHUNK_BYTES, (off_t)offset)) != 0;) {
        status = size < 0 ? file_error("read", path.text, err)
                          : sink->put(sink, slice_of(chunk, (size_t)size), err);
        offset += (uint64_t)size;
    }
    free(chunk);
    close(fd);
    return status;
}

static int write_bytes(struct byte_sink *sink, struct slice bytes, struct error *err)
{
    struct file_upload *upload = (struct file_upload *)sink;
    return bytes.size == 0 || fwrite(bytes.data, bytes.size, 1, upload->file) == 1
               ? 0
               : file_error("write", upload->path.text, err);
}

static int finish_upload(struct upload *base, struct error *err)
{
    struct file_upload *upload = (struct file_upload *)base;
    return fflush(upload->file) == 0 && fsync(fileno(upload->file)) == 0
               ? folder_sync_parent(upload->path.text, err)
               : file_error("write", upload->path.text, err);
}

static void free_upload(struct upload *base)
{
    struct file_upload *upload = (struct file_upload *)base;
    if (upload->file)
        fclose(upload->file);
    free(upload);
}

static struct upload *begin_upload(struct file_store *store, const char *key, struct error *err)
{
    struct file_upload *upload = malloc(sizeof *upload);
    if (!upload) {
        error_no_memory(err);
        return NULL;
    }
    *upload = (struct file_upload){{{write_bytes}, finish_upload, free_upload}};
    if (locate(store, key, &upload->path, err) == 0) {
        struct path folder = upload->path;
        *strrchr(folder.text, '/') = '\0';
        if (folder_make(folder.text, err) == 0 && !(upload->file = fopen(upload->path.text, "wbe")))
            file_describe_error("create", upload->path.text, err);
    }
    if (upload->file)
        return &upload->base;
    free(upload);
    return NULL;
}

static int rename_file(struct file_store *store, const char *from, const char *to, struct error *err)
{
    struct path old_path, new_path;
    if (locate(store, from, &old_path, err) != 0 || locate(store, to, &new_path, err) != 0)
        return -1;
    int status = renameat2(AT_FDCWD, old_path.text, AT_FDCWD, new_path.text, RENAME_NOREPLACE);
    if (status != 0 && errno == EINVAL && (status = link(old_path.text, new_path.text)) == 0) /* NFS */
        unlink(old_path.text);
    if (status != 0 && errno == EEXIST)
        return error_set(err, "58P02", NULL, "\"%s\" exists", new_path.text);
    return status == 0 ? folder_sync_parent(new_path.text, err) : file_error("create", new_path.text, err);
}

static int list(struct file_store *store, const char *folder, struct file_visitor *visitor, struct error *err)
{
    struct path path;
    if (locate(store, folder, &path, err) != 0)
        return -1;
    DIR *entries = opendir(path.text);
    if (!entries)
        return errno == ENOENT ? 0 : file_error("open", path.text, err);
    struct buffer key = {0};
    int status = 0;
    for (const struct dirent *entry; status == 0 && (errno = 0, entry = readdir(entries));) {
        struct stat facts;
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
            fstatat(dirfd(entries), entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        buffer_clear(&key);
        buffer_printf(&key, "%s%s%s", folder, *folder ? "/" : "", entry->d_name);
        struct stored_file file = {buffer_string(&key), (uint64_t)facts.st_size,
                                   facts.st_mtim.tv_sec * 1000000 + facts.st_mtim.tv_nsec / 1000,
                                   S_ISDIR(facts.st_mode)};
        status = key.failed ? error_no_memory(err) : visitor->visit(visitor, &file, err);
    }
    if (status == 0 && errno != 0)
        status = file_error("read", path.text, err);
    buffer_free(&key);
    closedir(entries);
    return status;
}

static int remove_file(struct file_store *store, const struct stored_file *file, struct error *err)
{
    struct path path;
    if (locate(store, file->key, &path, err) != 0)
        return -1;
    return (file->is_folder ? rmdir : unlink)(path.text) == 0 || errno == ENOENT || errno == ENOTEMPTY
               ? 0
               : file_error("remove", path.text, err);
}

const struct file_store_methods folder_methods = {
    "file",       sizeof(struct folder_store), open_store,
    .get = get,   .upload = begin_upload,      .rename = rename_file,
    .list = list, .remove = remove_file};
