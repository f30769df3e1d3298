#include "clone/replicate/shelf.h"

#include "clone/endpoint.h"
#include "clone/replicate/names.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NUMBER_DIGITS = 20, MAX_OWNER_BYTES = 16384, MAX_LOCATIONS = 1000 };

static const char owner_file[] = "_owner", manifests[] = "_manifests";

struct elsewhere {
    struct elsewhere *next;
    const char *url;
    struct file_store *store;
};

void shelves_close(struct shelves *shelves)
{
    for (const struct elsewhere *other = shelves->others; other; other = other->next)
        file_store_close(other->store);
    file_store_close(shelves->store);
}

static const char *last_part(const char *key)
{
    return strrchr(key, '/') ? strrchr(key, '/') + 1 : key;
}

struct version_list {
    struct file_visitor visitor;
    struct buffer found;
};

static int note_version(struct file_visitor *visitor, const struct stored_file *file, struct error *err)
{
    struct buffer *found = &((struct version_list *)visitor)->found;
    const char *name = last_part(file->key);
    if (!file->is_folder && *name == '0' && strspn(name, "0123456789") == NUMBER_DIGITS &&
        strcmp(name + NUMBER_DIGITS, ".json") == 0)
        buffer_append(found, &(struct version){strtoull(name, NULL, 10), file->modified_us},
                      sizeof(struct version));
    return found->failed ? error_no_memory(err) : 0;
}

static int compare_versions(const void *left, const void *right)
{
    const struct version *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static const char *url_of(struct shelves *shelves, const char *folder)
{
    struct buffer text = {0};
    struct error ignored;
    buffer_printf(&text, "%s/", shelves->store->url);
    url_append_encoded(&text, folder, "/=");
    return buffer_keep(&text, shelves->arena, &ignored);
}

int shelf_open_folder(struct shelves *shelves, const char *folder, struct shelf *shelf, struct error *err)
{
    struct version_list list = {{note_version}};
    struct buffer text = {0};
    buffer_printf(&text, "%s/%s", folder, manifests);
    const char *key = buffer_string(&text);
    int status =
        text.failed ? error_no_memory(err) : file_store_list(shelves->store, key, false, &list.visitor, err);
    buffer_free(&text);
    *shelf = (struct shelf){shelves, folder, url_of(shelves, folder),
                            arena_copy(shelves->arena, buffer_string(&list.found), list.found.size),
                            list.found.size / sizeof(struct version)};
    buffer_free(&list.found);
    if (status != 0 || !shelf->url || !shelf->versions)
        return status != 0 ? -1 : error_no_memory(err);
    qsort(shelf->versions, shelf->version_count, sizeof *shelf->versions, compare_versions);
    return 0;
}

static const char *folder_of(struct shelves *shelves, const char *database, const char *name,
                             struct error *err)
{
    struct buffer text = {0};
    path_append_name(&text, database);
    buffer_append_byte(&text, '/');
    path_append_name(&text, name);
    return buffer_keep(&text, shelves->arena, err);
}

int shelf_open(struct shelves *shelves, const char *database, const char *name, struct shelf *shelf,
               struct error *err)
{
    const char *folder = folder_of(shelves, database, name, err);
    return folder ? shelf_open_folder(shelves, folder, shelf, err) : -1;
}

const char *shelves_url_of(struct shelves *shelves, const char *database, const char *name,
                           const char *location)
{
    struct error ignored;
    struct data_place place;
    if (location)
        return shelf_place(&(struct shelf){shelves}, location, &place, &ignored) == 0 ? place.store->url
                                                                                      : NULL;
    const char *folder = folder_of(shelves, database, name, &ignored);
    return folder ? url_of(shelves, folder) : NULL;
}

struct manifest_key {
    char text[600];
};

static struct manifest_key key_of(const struct shelf *shelf, uint64_t number)
{
    struct manifest_key key;
    snprintf(key.text, sizeof key.text, "%s/%s/%0*" PRIu64 ".json", shelf->folder, manifests, NUMBER_DIGITS,
             number);
    return key;
}

static uint64_t newest_number(const struct shelf *shelf)
{
    return shelf->version_count > 0 ? shelf->versions[shelf->version_count - 1].number : 0;
}

int shelf_read(const struct shelf *shelf, uint64_t number, struct arena *arena,
               struct replica_manifest *manifest, struct error *err)
{
    struct manifest_key key = key_of(shelf, number);
    struct buffer text = {0};
    int status = file_store_read(shelf->shelves->store, key.text, REPLICA_MAX_MANIFEST_BYTES, &text, err);
    if (status == 0 && (status = replica_manifest_read(slice_of(buffer_string(&text), text.size), arena,
                                                       manifest, err)) != 0)
        error_context(err, "%s", key.text);
    buffer_free(&text);
    return status;
}

int shelf_read_newest(const struct shelf *shelf, struct replica_manifest **manifest, struct error *err)
{
    *manifest = NULL;
    if (shelf->version_count == 0)
        return 0;
    if (!(*manifest = arena_alloc(shelf->shelves->arena, sizeof **manifest)))
        return error_no_memory(err);
    return shelf_read(shelf, newest_number(shelf), shelf->shelves->arena, *manifest, err);
}

/* It is read back first, so that no table is left with one that cannot be read. */
static int write_checked(const struct replica_manifest *manifest, struct buffer *text, struct error *err)
{
    struct arena arena = {0};
    struct replica_manifest again;
    replica_manifest_write(manifest, text);
    if (text->failed || text->size > REPLICA_MAX_MANIFEST_BYTES)
        return error_set(err, "54000", NULL, "the manifest would have more than %d bytes",
                         REPLICA_MAX_MANIFEST_BYTES);
    int status = replica_manifest_read(buffer_slice(text), &arena, &again, err);
    arena_free(&arena);
    return status;
}

int shelf_commit(const struct shelf *shelf, const struct replica_manifest *manifest, struct error *err)
{
    struct buffer text = {0};
    struct shelf now;
    int status = write_checked(manifest, &text, err);
    /* The next number may be free again, once housekeeping has removed the version that had it. */
    if (status == 0)
        status = shelf_open_folder(shelf->shelves, shelf->folder, &now, err);
    bool is_overtaken = status == 0 && newest_number(&now) != newest_number(shelf);
    if (status == 0 && !is_overtaken)
        status = file_store_create(shelf->shelves->store, key_of(shelf, newest_number(shelf) + 1).text,
                                   buffer_slice(&text), err);
    buffer_free(&text);
    if (is_overtaken || (status != 0 && error_is(err, "58P02")))
        return error_set(err, "40001", "Run the job again.", "another job has changed the replica meanwhile");
    return status;
}

int shelf_remove_version(const struct shelf *shelf, uint64_t number, struct error *err)
{
    struct manifest_key key = key_of(shelf, number);
    return file_store_remove(shelf->shelves->store, &(struct stored_file){key.text}, err);
}

int shelf_place(const struct shelf *shelf, const char *location, struct data_place *place, struct error *err)
{
    struct shelves *shelves = shelf->shelves;
    struct elsewhere *other = shelves->others;
    size_t count = 0;
    *place = (struct data_place){shelves->store, shelf->folder};
    if (!location)
        return 0;
    for (; other && strcmp(other->url, location) != 0; other = other->next)
        count++;
    /* Options would let a manifest say where signed requests go. */
    if (strchr(location, '?') || (!other && count >= MAX_LOCATIONS))
        return error_set(err, "22023", NULL, "a table's location has options, or there are more than %d",
                         MAX_LOCATIONS);
    if (!other) {
        if (!(other = arena_alloc(shelves->arena, sizeof *other)))
            return error_no_memory(err);
        *other = (struct elsewhere){shelves->others, arena_string(shelves->arena, slice_of_string(location))};
        if (!other->url)
            return error_no_memory(err);
        if (!(other->store = file_store_open_url(location, &shelves->store->location, err)))
            return -1;
        shelves->others = other;
    }
    *place = (struct data_place){other->store, ""};
    return 0;
}

const char *place_key(const struct data_place *place, const char *path, struct buffer *out)
{
    buffer_clear(out);
    buffer_printf(out, "%s%s%s", place->folder, *place->folder ? "/" : "", path);
    return buffer_string(out);
}

static struct slice owner_text(const struct shelf *shelf, struct buffer *text)
{
    buffer_printf(text, "ectype-owner 1 %s\n", shelf->url);
    return buffer_slice(text);
}

int shelf_owns(const struct shelf *shelf, const char *location, struct error *err)
{
    struct data_place place;
    struct buffer found = {0}, wanted = {0};
    if (!location || shelf_place(shelf, location, &place, err) != 0)
        return location ? -1 : 1;
    int status = file_store_read(place.store, owner_file, MAX_OWNER_BYTES, &found, err);
    bool is_ours = status == 0 && slice_equal(buffer_slice(&found), owner_text(shelf, &wanted));
    buffer_free(&found);
    buffer_free(&wanted);
    return status == 0 || error_is(err, "58P01") ? is_ours : -1;
}

struct inspection {
    struct file_visitor visitor;
    const struct file_store *store;
    bool is_table_folder;
};

/* A job that was killed before its first manifest may have left events' folders, or half a mark. */
static int refuse_foreign(struct file_visitor *visitor, const struct stored_file *file, struct error *err)
{
    const struct inspection *inspection = (const struct inspection *)visitor;
    const char *name = last_part(file->key);
    if (inspection->is_table_folder ? path_is_of_event(name) || strcmp(name, manifests) == 0
                                    : strncmp(name, "_owner.tmp-", strlen("_owner.tmp-")) == 0)
        return 0;
    return error_set(err, "42809", "Choose another name or table-location, or remove what is there.",
                     "ectype did not make what is there, or made it for another table: %s/%s",
                     inspection->store->url, file->key);
}

static int inspect(const struct shelf *shelf, const char *location, struct error *err)
{
    struct data_place place;
    if (shelf_place(shelf, location, &place, err) != 0)
        return -1;
    struct inspection inspection = {{refuse_foreign}, place.store, !location};
    return file_store_list(place.store, place.folder, false, &inspection.visitor, err);
}

int shelf_check_vacant(const struct shelf *shelf, const char *location, struct error *err)
{
    if (shelf->version_count == 0 && inspect(shelf, NULL, err) != 0)
        return -1;
    int owns = shelf_owns(shelf, location, err);
    return owns == 0 ? inspect(shelf, location, err) : owns > 0 ? 0 : -1;
}

int shelf_claim(const struct shelf *shelf, const char *location, struct error *err)
{
    struct file_store *store = shelf->shelves->store;
    struct data_place place;
    struct buffer text = {0};
    if (shelf->version_count == 0 && strcmp(store->location.scheme, "file") == 0 &&
        file_store_create(store, CATALOG_MARK, slice_of_string("ectype-catalog 1\n"), err) != 0)
        return -1;
    int owns = shelf_owns(shelf, location, err);
    if (owns != 0 || shelf_place(shelf, location, &place, err) != 0)
        return owns > 0 ? 0 : -1;
    struct slice owner = owner_text(shelf, &text);
    int status = text.failed ? error_no_memory(err) : file_store_create(place.store, owner_file, owner, err);
    buffer_free(&text);
    return status;
}
