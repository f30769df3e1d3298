#include "clone/replicate/housekeep.h"

#include "base/order.h"
#include "base/strings.h"
#include "clone/replicate/names.h"

#include <search.h>
#include <stdlib.h>

struct sweep {
    struct file_visitor visitor;
    struct housekeeping *wanted;
    struct shelf shelf;
    void *needed, *replaced; /* tsearch() trees of paths */
    struct buffer locations; /* each with a zero byte */

    const char *location; /* the rest is of the one that is being swept */
    struct data_place place;
    struct buffer last_kept, last_removed;
};

/* An event's id is unique, so a path alone tells a file, however its location is written. */
static int add_name(void **set, const char *name, struct error *err)
{
    char *copy = strdup(name), **found = copy ? tsearch(copy, set, compare_strings) : NULL;
    if (!found || *found != copy)
        free(copy);
    return found ? 0 : error_no_memory(err);
}

static void add_location(struct sweep *sweep, const char *location)
{
    if (location && !string_is_packed_in(location, buffer_slice(&sweep->locations)))
        buffer_append(&sweep->locations, location, strlen(location) + 1);
}

static int note_version(struct sweep *sweep, size_t at, bool is_expired, struct error *err)
{
    struct arena arena = {0};
    struct replica_manifest manifest;
    int status = shelf_read(&sweep->shelf, sweep->shelf.versions[at].number, &arena, &manifest, err);
    if (status == 0 && manifest.mode != MODE_METADATA_MIRROR) {
        add_location(sweep, manifest.location);
        for (const struct partition *p = manifest.partitions;
             p < manifest.partitions + manifest.partition_count; p++) {
            add_location(sweep, p->location);
            for (size_t i = 0; status == 0 && i < p->file_count; i++)
                status = add_name(is_expired ? &sweep->replaced : &sweep->needed, p->files[i].path, err);
        }
    }
    arena_free(&arena);
    return status == 0 && sweep->locations.failed ? error_no_memory(err) : status;
}

static bool is_within(struct buffer *key, const char *folder)
{
    size_t size = strlen(folder);
    return key->size > size && memcmp(key->data, folder, size) == 0 && key->data[size] == '/';
}

/* A folder comes after what it holds. */
static bool is_spent(struct sweep *sweep, const struct stored_file *file, const char *path)
{
    bool is_old = file->modified_us <= sweep->wanted->abandoned_by_us;
    if (!path_is_of_event(path))
        return is_old && !file->is_folder && strstr(path, ".tmp-") &&
               slice_starts_with(slice_of_string(path),
                                 slice_of_string(sweep->location ? "_owner.tmp-" : "_manifests/"));
    if (file->is_folder)
        return !is_within(&sweep->last_kept, file->key) &&
               (is_old || is_within(&sweep->last_removed, file->key));
    if (file->upload_id)
        return is_old;
    return strchr(path, '/') && !tfind(path, &sweep->needed, compare_strings) &&
           (is_old || tfind(path, &sweep->replaced, compare_strings));
}

static int visit(struct file_visitor *visitor, const struct stored_file *file, struct error *err)
{
    struct sweep *sweep = (struct sweep *)visitor;
    size_t folder_size = strlen(sweep->place.folder);
    bool goes = is_spent(sweep, file, file->key + folder_size + (folder_size > 0));
    struct buffer *last = goes ? &sweep->last_removed : &sweep->last_kept;
    buffer_clear(last);
    buffer_append_string(last, file->key);
    if (!goes)
        return 0;
    sweep->wanted->file_count += !file->is_folder;
    sweep->wanted->byte_count += file->is_folder ? 0 : file->size;
    return sweep->wanted->dry_run ? 0 : file_store_remove(sweep->place.store, file, err);
}

static int sweep_location(struct sweep *sweep, const char *location, struct error *err)
{
    int owns = shelf_owns(&sweep->shelf, location, err);
    if (owns <= 0)
        return owns;
    sweep->location = location;
    sweep->last_kept.size = sweep->last_removed.size = 0;
    if (shelf_place(&sweep->shelf, location, &sweep->place, err) != 0)
        return -1;
    return file_store_list(sweep->place.store, sweep->place.folder, true, &sweep->visitor, err);
}

/* Manifests go last, so that a run which is killed leaves the next one their locations. */
static int sweep_table(struct sweep *sweep, struct error *err)
{
    const struct shelf *shelf = &sweep->shelf;
    size_t expired_count = 0;
    while (expired_count + 1 < shelf->version_count &&
           shelf->versions[expired_count + 1].written_us <= sweep->wanted->replaced_by_us)
        expired_count++;
    add_location(sweep, sweep->wanted->location);
    for (size_t i = 0; i < shelf->version_count; i++)
        if (note_version(sweep, i, i < expired_count, err) != 0)
            return -1;
    if (sweep_location(sweep, NULL, err) != 0)
        return -1;
    const char *all = (const char *)sweep->locations.data;
    for (size_t at = 0; at < sweep->locations.size; at += strlen(all + at) + 1)
        if (sweep_location(sweep, all + at, err) != 0)
            return -1;
    for (size_t i = 0; i < expired_count; i++, sweep->wanted->file_count++)
        if (!sweep->wanted->dry_run && shelf_remove_version(shelf, shelf->versions[i].number, err) != 0)
            return -1;
    return 0;
}

int housekeep_table(struct shelves *shelves, const char *database, const char *name,
                    struct housekeeping *housekeeping, struct error *err)
{
    struct sweep sweep = {{visit}, housekeeping};
    int status = shelf_open(shelves, database, name, &sweep.shelf, err);
    /* Without manifests, the folder may be another table's location, whose files would seem abandoned. */
    if (status == 0)
        status = shelf_check_vacant(&sweep.shelf, NULL, err);
    if (status == 0)
        status = sweep_table(&sweep, err);
    tdestroy(sweep.needed, free);
    tdestroy(sweep.replaced, free);
    buffer_free(&sweep.locations);
    buffer_free(&sweep.last_kept);
    buffer_free(&sweep.last_removed);
    return status;
}
