/* clone/hudi/parts.h: what the files of this folder share. */
#pragma once

#include "base/files.h"
#include "clone/hudi/hudi.h"

struct hudi {
    struct endpoint base;
    const struct hudi_settings *settings;
    const atomic_bool *stopping;
    char day[16];
    struct path folder; /* for the rows, the plan, the script and Spark's log */
    int lock;           /* of the folder; -1 until the first table is staged */
};

struct hudi_column {
    const char *name; /* as Avro allows it */
    char type[24];    /* as Spark's SQL writes it */
};

struct column_list {
    size_t *places;
    size_t count;
};

/* The `own` of a load. */
struct hudi_table {
    struct hudi_column *columns; /* the source's, and perhaps HUDI_DAY_COLUMN */
    size_t column_count;
    struct column_list record_key, partition_key;
    const char *path;
    struct path rows_file;
    uint64_t row_count;

    /* After the commit, as an event has them. */
    struct event_pair *partition_types;
    const char **partition_values;
    size_t partition_count;
};

/* These two are methods of the endpoint. */
int hudi_plan(struct endpoint *endpoint, struct table_load *load, struct error *err);
struct row_writer *hudi_write(struct endpoint *endpoint, size_t worker, struct table_load *load,
                              const struct table_part *part, struct error *err);

/* Replaces `plan` with what load.scala is to do. */
void hudi_write_plan(const struct hudi *hudi, const struct table_load *loads, size_t count,
                     const char *outcome_path, struct buffer *plan);
/* Fails with load.scala's error, or gives the loads their partitions. */
int hudi_read_outcome(struct hudi *hudi, struct slice outcome, struct table_load *loads, size_t count,
                      struct error *err);

/* Runs the command on the script, with its output in `log`, and gives its status as a shell would. It is
 * ended if `stopping` is set, which fails with 57014, or if this process dies. */
int spark_run(const char *command, const char *script, const char *log, const atomic_bool *stopping,
              int *status, struct error *err);
