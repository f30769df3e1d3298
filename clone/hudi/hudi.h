/* clone/hudi/hudi.h: Apache Hudi as a target. Rows are staged in files. At the commit, the user's command
 * starts Spark on load.scala, which has Hudi write each table beside the old one, and then swaps the folders.
 */
#pragma once

#include "clone/endpoint.h"
#include "clone/listeners/event.h"

#include <stdatomic.h>

/* If a table lacks this partition key, it gains it, with the day of the job. */
#define HUDI_DAY_COLUMN "_hoodie_date"

struct hudi_settings {
    const char *path;          /* as Hadoop reads it, without a slash at its end */
    bool path_holds_tables;    /* it is not the table's folder, but has a folder for each */
    const char *type;          /* COPY_ON_WRITE or MERGE_ON_READ */
    const char *record_key;    /* columns with commas between them; NULL for the table's primary key */
    const char *partition_key; /* NULL for none */
    bool has_many_partition_keys;
    const char *command; /* for bash; it starts spark-shell */
    const char *temp_folder;
    const char *upload_folder; /* where Spark's executors can read the rows; NULL if they read local files */
    bool keeps_files;
};

/* The location's path is the database's name. All three must outlive it; `stopping` may be NULL. */
struct endpoint *hudi_open(const struct location *location, const struct hudi_settings *settings,
                           const atomic_bool *stopping, struct error *err);

/* The folder of the table of that name, in `arena`; or NULL. */
const char *hudi_table_path(const struct hudi_settings *settings, const char *name, struct arena *arena,
                            struct error *err);
/* Gives the event the partitions of a committed load. They are the endpoint's. */
void hudi_report_partitions(const struct table_load *load, struct event *event);
