#include "clone/stores/methods.h"

#include "clone/endpoint.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

enum { DEFAULT_PARALLEL = 4, MAX_KEY_BYTES = 2048 };

/* What a store's URL may have. Each kind ignores those of the others. */
static const char *const options[] = {"region",
                                      "s3-endpoint-uri",
                                      "sts-endpoint-uri",
                                      "assume-role",
                                      "instance-metadata",
                                      "s3-server-side-encryption",
                                      "s3-kms-key-id",
                                      "hdfs-tls",
                                      "max-parallel",
                                      "stored",
                                      NULL};

static const struct file_store_methods *find_kind(const char *scheme)
{
    static const struct file_store_methods *const kinds[] = {&folder_methods, &s3_methods, &hdfs_methods};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(scheme, kinds[i]->scheme) == 0)
            return kinds[i];
    return NULL;
}

bool file_store_has_scheme(const char *scheme)
{
    return find_kind(scheme) != NULL;
}

static int read_parallel(struct file_store *store, struct error *err)
{
    const char *text = location_option(&store->location, "max-parallel");
    char *end = NULL;
    store->max_parallel = text ? strtoul(text, &end, 10) : DEFAULT_PARALLEL;
    if ((end && *end) || store->max_parallel < 1 || store->max_parallel > STORE_MAX_PARALLEL)
        return error_set(err, "22023", NULL, "max-parallel must be a number from 1 to %d",
                         STORE_MAX_PARALLEL);
    return 0;
}

/* It takes the arena. */
static struct file_store *open_in(const struct location *location, struct arena *arena, struct error *err)
{
    const struct file_store_methods *methods = find_kind(location->scheme);
    struct file_store *store = methods ? calloc(1, methods->size) : NULL;
    if (!store) {
        if (methods)
            error_no_memory(err);
        else
            error_describe(err, "22023", "The stores are file://, s3:// and hdfs://.", "%s:// is not a store",
                           location->scheme);
        arena_free(arena);
        return NULL;
    }
    *store = (struct file_store){methods, *location, .arena = *arena};
    if (location_check_options(location, options, err) == 0 && read_parallel(store, err) == 0 &&
        methods->open(store, err) == 0)
        return store;
    file_store_close(store);
    return NULL;
}

struct file_store *file_store_open(const struct location *location, struct error *err)
{
    return open_in(location, &(struct arena){0}, err);
}

struct file_store *file_store_open_url(const char *url, const struct location *like, struct error *err)
{
    struct arena arena = {0};
    struct location location;
    if (location_parse(url, &arena, &location, err) != 0 ||
        (like && location_add_defaults(&location, like->options, like->option_count, &arena, err) != 0)) {
        arena_free(&arena);
        return NULL;
    }
    if (like && !location.user && strcmp(like->scheme, location.scheme) == 0 && !like->password)
        location.user = like->user;
    return open_in(&location, &arena, err);
}

void file_store_close(struct file_store *store)
{
    if (!store)
        return;
    if (store->methods->close)
        store->methods->close(store);
    arena_free(&store->arena);
    free(store);
}

int file_store_switch(const struct file_store *store, const char *name, bool *value, struct error *err)
{
    const char *text = location_option(&store->location, name);
    *value = text && strcmp(text, "true") == 0;
    return !text || *value || strcmp(text, "false") == 0
               ? 0
               : error_set(err, "22023", NULL, "%s must be true or false", name);
}

/* So that no key leads out of its store. */
static int check_key(const char *key, struct error *err)
{
    bool is_plain = strlen(key) <= MAX_KEY_BYTES;
    for (const char *part = key; is_plain; part++) {
        size_t size = strcspn(part, "/");
        is_plain = size > 2 || strspn(part, ".") < size;
        if (!*(part += size))
            break;
    }
    return is_plain ? 0
                    : error_set(err, "42602", NULL,
                                "a path is too long, or has a part that is empty, . or ..: \"%s\"", key);
}

int file_store_set_url(struct file_store *store, const char *authority, const char *path,
                       const char **trimmed, struct error *err)
{
    struct slice rest = slice_of_string(path ? path + strspn(path, "/") : "");
    while (rest.size > 0 && rest.data[rest.size - 1] == '/')
        rest.size--;
    if (!(*trimmed = arena_string(&store->arena, rest)))
        return error_no_memory(err);
    if (rest.size > 0 && check_key(*trimmed, err) != 0)
        return -1;
    struct buffer url = {0};
    buffer_printf(&url, "%s://%s%s", store->methods->scheme, authority, rest.size ? "/" : "");
    url_append_encoded(&url, *trimmed, "/=");
    return (store->url = buffer_keep(&url, &store->arena, err)) ? 0 : -1;
}

void key_append_encoded(struct buffer *out, const char *prefix, const char *key, const char *kept)
{
    url_append_encoded(out, prefix, kept);
    url_append_encoded(out, *prefix && *key ? "/" : "", kept);
    url_append_encoded(out, key, kept);
}

struct download {
    struct byte_sink sink, *next;
    uint64_t offset;
    bool was_refused;
};

static int pass_on(struct byte_sink *sink, struct slice bytes, struct error *err)
{
    struct download *download = (struct download *)sink;
    download->offset += bytes.size;
    download->was_refused = download->next->put(download->next, bytes, err) != 0;
    return download->was_refused ? -1 : 0;
}

int file_store_get(struct file_store *store, const char *key, struct byte_sink *sink, struct error *err)
{
    struct download download = {{pass_on}, sink};
    if (check_key(key, err) != 0)
        return -1;
    for (;;) {
        uint64_t start = download.offset;
        if (store->methods->get(store, key, start, &download.sink, err) == 0)
            return 0;
        if (download.was_refused || download.offset == start || !error_is(err, "08006"))
            return -1;
    }
}

struct gathering {
    struct byte_sink sink;
    const char *key;
    struct buffer *out;
    size_t max_bytes;
};

static int gather(struct byte_sink *sink, struct slice bytes, struct error *err)
{
    struct gathering *gathering = (struct gathering *)sink;
    if (gathering->out->size + bytes.size > gathering->max_bytes)
        return error_set(err, "54000", NULL, "%s has more than %zu bytes", gathering->key,
                         gathering->max_bytes);
    buffer_append(gathering->out, bytes.data, bytes.size);
    return gathering->out->failed ? error_no_memory(err) : 0;
}

int file_store_read(struct file_store *store, const char *key, size_t max_bytes, struct buffer *out,
                    struct error *err)
{
    struct gathering gathering = {{gather}, key, out, out->size + max_bytes};
    return file_store_get(store, key, &gathering.sink, err);
}

struct upload *file_store_upload(struct file_store *store, const char *key, struct error *err)
{
    return check_key(key, err) == 0 ? store->methods->upload(store, key, err) : NULL;
}

static int create_by_renaming(struct file_store *store, const char *key, struct slice contents,
                              struct error *err)
{
    char temporary[MAX_KEY_BYTES + 32];
    uint64_t number;
    struct error ignored;
    if (getrandom(&number, sizeof number, 0) != sizeof number)
        return error_set(err, "58000", NULL, "could not get random bytes");
    snprintf(temporary, sizeof temporary, "%s.tmp-%016" PRIx64, key, number);
    struct upload *upload = store->methods->upload(store, temporary, err);
    if (!upload)
        return -1;
    int status = upload->sink.put(&upload->sink, contents, err) == 0 ? upload->finish(upload, err) : -1;
    upload->free(upload);
    if (status == 0)
        status = store->methods->rename(store, temporary, key, err);
    if (status != 0)
        store->methods->remove(store, &(struct stored_file){temporary}, &ignored);
    return status;
}

int file_store_create(struct file_store *store, const char *key, struct slice contents, struct error *err)
{
    if (check_key(key, err) != 0)
        return -1;
    if ((store->methods->create ? store->methods->create : create_by_renaming)(store, key, contents, err) ==
        0)
        return 0;
    /* A request whose answer was lost may have made it. */
    struct buffer found = {0};
    struct error ignored;
    bool is_there = file_store_read(store, key, contents.size, &found, &ignored) == 0 &&
                    slice_equal(buffer_slice(&found), contents);
    buffer_free(&found);
    return is_there ? 0 : -1;
}

struct descent {
    struct file_visitor visitor, *next;
    struct file_store *store;
};

static int descend(struct file_visitor *visitor, const struct stored_file *file, struct error *err)
{
    struct descent *descent = (struct descent *)visitor;
    if (file->is_folder && (check_key(file->key, err) != 0 ||
                            descent->store->methods->list(descent->store, file->key, visitor, err) != 0))
        return -1;
    return descent->next->visit(descent->next, file, err);
}

int file_store_list(struct file_store *store, const char *folder, bool deep, struct file_visitor *visitor,
                    struct error *err)
{
    struct descent descent = {{descend}, visitor, store};
    if (*folder && check_key(folder, err) != 0)
        return -1;
    if (deep && store->methods->list_deep)
        return store->methods->list_deep(store, folder, visitor, err);
    return store->methods->list(store, folder, deep ? &descent.visitor : visitor, err);
}

int file_store_remove(struct file_store *store, const struct stored_file *file, struct error *err)
{
    return check_key(file->key, err) == 0 ? store->methods->remove(store, file, err) : -1;
}
