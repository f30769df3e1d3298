/* clone/replicate/shelf.h: where a store keeps one table. One thread at a time.
 *
 *   DATABASE/TABLE/_manifests/NUMBER.json           the one with the highest number is the table
 *   DATABASE/TABLE/EVENT-ID/KEY=VALUE/part-N.csv    data, unless the table has a location of its own
 *
 * A manifest is never changed, and making the next is the one step that changes the table. It fails if
 * another job has taken the number. A location of its own has a file _owner that names the table, so that no
 * two share it. */
#pragma once

#include "clone/replicate/manifest.h"
#include "clone/stores/store.h"

/* A folder with this file holds stored tables, and not plain CSV files. */
#define CATALOG_MARK "_ectype"

/* A catalog, and the other stores that its manifests name. Set `store` and `arena`, and zero the rest. */
struct shelves {
    struct file_store *store;
    struct arena *arena; /* for all that is read */
    struct elsewhere *others;
};

/* Closes the stores. */
void shelves_close(struct shelves *shelves);

/* Where a table's new data goes, with or without a location of its own; or NULL. It touches nothing. */
const char *shelves_url_of(struct shelves *shelves, const char *database, const char *name,
                           const char *location);

struct version {
    uint64_t number;
    int64_t written_us;
};

struct shelf {
    struct shelves *shelves;
    const char *folder, *url;
    struct version *versions; /* the oldest first */
    size_t version_count;
};

/* Lists the table's versions. It need not exist. */
int shelf_open(struct shelves *shelves, const char *database, const char *name, struct shelf *shelf,
               struct error *err);
/* The same, by its folder, which must outlive it. */
int shelf_open_folder(struct shelves *shelves, const char *folder, struct shelf *shelf, struct error *err);

int shelf_read(const struct shelf *shelf, uint64_t number, struct arena *arena,
               struct replica_manifest *manifest, struct error *err);
/* Gives NULL if the table has no manifest. It may be one that says that the table is dropped. */
int shelf_read_newest(const struct shelf *shelf, struct replica_manifest **manifest, struct error *err);
/* Makes the version after those that shelf_open() found. Fails with 40001 if there is one. */
int shelf_commit(const struct shelf *shelf, const struct replica_manifest *manifest, struct error *err);
int shelf_remove_version(const struct shelf *shelf, uint64_t number, struct error *err);

/* A folder that holds events' folders. */
struct data_place {
    struct file_store *store;
    const char *folder; /* may be "" */
};

/* `location` is as in struct partition. */
int shelf_place(const struct shelf *shelf, const char *location, struct data_place *place, struct error *err);
/* The key of a path in the place, in `out`. */
const char *place_key(const struct data_place *place, const char *path, struct buffer *out);

/* Whether the table may remove what events have left in the location: 1, 0 or -1. */
int shelf_owns(const struct shelf *shelf, const char *location, struct error *err);
/* Fails (42809) if the table's folder or the location holds what is not the table's. It changes nothing. */
int shelf_check_vacant(const struct shelf *shelf, const char *location, struct error *err);
/* After that, and before data is written. */
int shelf_claim(const struct shelf *shelf, const char *location, struct error *err);
