/* clone/endpoint.h: a place that has tables. A job joins two, and knows them only through this.
 *
 * As a source:  describe, share, then read any parts, any number of times, all in one snapshot; release.
 * As a target:  plan each load, stage each, write its parts, finish it, and at last commit or abandon all.
 *
 * Calls that take a `worker` may run at once for different workers, each on its own thread. The others run on
 * the job's thread, which is worker 0, while no worker is busy. Methods that an endpoint lacks are NULL. */
#pragma once

#include "clone/location.h"
#include "clone/row.h"

enum { CLONE_MAX_WORKERS = 64 };

struct table_part {
    const struct clone_table *table;
    size_t number, count;
    bool binary; /* in COPY's binary format, and not in rows; see `passes_binary` */
};

/* One table on its way into a target. */
struct table_load {
    const struct clone_table *table;
    const char *schema, *name; /* in the target; plan() may change them */
    bool appends;              /* to a table that exists, in place of replacing it */
    bool resumes;              /* an earlier job's finished work may be kept */
    bool only_defines;         /* it is planned for its definition, and will not be staged */

    /* A replication's. It replaces only a table that an earlier one made, and marks the new one so. */
    bool is_replica, overwrites;
    struct revision *revision; /* in a store */

    /* The target's. */
    const char *definition; /* CREATE TABLE, for people to read; or NULL */
    size_t step_count;      /* of finish() */
    bool is_kept;           /* an earlier job has written and finished it */
    void *own;
};

struct row_writer {
    struct row_sink sink;
    uint64_t
        failed_row; /* after a failure, which row of the part was refused, from 1; 0 if that is unknown */
    /* Frees nothing. After it succeeds, the rows are staged. */
    int (*end)(struct row_writer *writer, struct error *err);
    void (*free)(struct row_writer *writer);
};

struct endpoint;

static inline int error_copy_stopped(struct error *err)
{
    return error_set(err, "57014", NULL, "the copy was stopped");
}

struct endpoint_methods {
    const char *kind;
    /* Safe on whatever open() left. It frees all but the endpoint and its arena. */
    void (*close)(struct endpoint *endpoint);

    /* Begins the snapshot. The tables are in the endpoint's arena. */
    int (*describe)(struct endpoint *endpoint, struct clone_tables *tables, struct error *err);
    /* Lets up to `*worker_count` workers read these tables in one snapshot, and says how many may. */
    int (*share)(struct endpoint *endpoint, const struct table_load *loads, size_t count,
                 size_t *worker_count, struct error *err);
    /* Whether the table can be read in more than one part. */
    bool (*splits)(const struct clone_table *table);
    /* The table may be another endpoint's: its columns are then read from the one of its name. A part gives
     * the same rows in the same order each time. */
    int (*read)(struct endpoint *endpoint, size_t worker, const struct table_part *part,
                struct row_sink *sink, struct error *err);
    /* Ends the snapshot. */
    void (*release)(struct endpoint *endpoint);

    /* Maps the table and notes what is lost. It changes nothing in the target. */
    int (*plan)(struct endpoint *endpoint, struct table_load *load, struct error *err);
    int (*stage)(struct endpoint *endpoint, struct table_load *load, struct error *err);
    struct row_writer *(*write)(struct endpoint *endpoint, size_t worker, struct table_load *load,
                                const struct table_part *part, struct error *err);
    /* After the last part. Returns 1 if it has staged the table anew, with types that fit the values that it
     * has seen, and wants all the parts again; else 0 or -1. */
    int (*restage)(struct endpoint *endpoint, size_t worker, struct table_load *load, struct error *err);
    /* Steps, such as building an index, come after all of the load's parts and in any order. */
    int (*finish)(struct endpoint *endpoint, size_t worker, struct table_load *load, size_t step,
                  struct error *err);
    /* Records that every step is done, for a job that resumes. */
    int (*seal)(struct endpoint *endpoint, size_t worker, struct table_load *load, struct error *err);
    /* Puts the staged tables in the place of the old ones. */
    int (*commit)(struct endpoint *endpoint, struct table_load *loads, size_t count, struct error *err);
    /* Removes what is staged, as far as it can. */
    void (*abandon)(struct endpoint *endpoint, struct table_load *load);

    enum node_route route; /* ROUTE_NONE unless it is a target that nodes serve */
    bool takes_one_part;   /* of each table */
    bool needs_checking;   /* its values may be written otherwise than PostgreSQL would, or be wrong */
    bool lacks_types;      /* it describes every column as text */
    /* Whether two endpoints of this kind can pass the table in their own format. */
    bool (*passes_binary)(const struct table_load *load);
};

struct endpoint {
    const struct endpoint_methods *methods;
    struct location location;
    struct arena arena; /* for the job's thread */
};

/* The location must outlive it. It connects when it is first used. */
struct endpoint *endpoint_open(const struct location *location, struct error *err);
/* It may be NULL. */
void endpoint_close(struct endpoint *endpoint);

/* For the endpoints themselves: a zeroed struct of `size` bytes that begins with a struct endpoint. */
struct endpoint *endpoint_create(size_t size, const struct endpoint_methods *methods,
                                 const struct location *location, struct error *err);

/* A name of the load's own, for its staged table. `role` is a short word. */
struct staged_name {
    char text[48];
};
struct staged_name load_staged_name(const struct table_load *load, const char *role);
/* The comment that a database's table has if replication made it. */
#define REPLICA_MARK "ectype replica"
/* Says that the load would replace one that lacks it, and returns -1. */
int load_refuse_foreign(const struct table_load *load, struct error *err);
/* It differs if the table's definition does. */
uint64_t table_fingerprint(const struct clone_table *table);

struct endpoint *postgres_open(const struct location *location, struct error *err);
struct endpoint *ectype_open(const struct location *location, struct error *err);
struct endpoint *mysql_endpoint_open(const struct location *location, struct error *err);
struct endpoint *sql_server_open(const struct location *location, struct error *err);
struct endpoint *csv_files_open(const struct location *location, struct error *err);
struct endpoint *stored_open(const struct location *location, struct error *err);
/* One of the last two, as files_are_stored() says. */
struct endpoint *files_open(const struct location *location, struct error *err);
/* Whether a file:// location is a store, by its option "stored" or else by what the folder holds. */
bool files_are_stored(const struct location *location);
struct endpoint *topics_open(const struct location *location, struct error *err);
