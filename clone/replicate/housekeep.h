/* clone/replicate/housekeep.h: removes what a stored table no longer needs. It touches only the table's
 * manifests, and events' folders in locations that the table owns; never what a mirror points at. */
#pragma once

#include "clone/replicate/shelf.h"

struct housekeeping {
    int64_t replaced_by_us;  /* a version that was replaced by then goes, with the data that only it needs */
    int64_t abandoned_by_us; /* so does a file that no version needs, if it was written by then */
    const char *location;    /* one to look in besides those that manifests name; or NULL */
    bool dry_run;
    uint64_t file_count, byte_count; /* what has gone is added to these */
};

int housekeep_table(struct shelves *shelves, const char *database, const char *name,
                    struct housekeeping *housekeeping, struct error *err);
