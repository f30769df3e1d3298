/* clone/replicate/stored.h: a store as an endpoint. As a source it reads each table at the version that it
 * first found. As a target it takes a load's `revision`, which has begun; without one, it replaces the table.
 */
#pragma once

#include "clone/endpoint.h"
#include "clone/replicate/revision.h"

struct stored_table {
    struct stored_table *next;
    struct shelf shelf;
    struct replica_manifest *manifest;
    struct data_place *places; /* of its partitions */
};

struct stored_endpoint {
    struct endpoint base;
    struct endpoint_methods methods;
    struct shelves shelves;
    struct stored_table *tables; /* that have been found */
    struct sorter *sorter;       /* of the table that is being written, if it needs one */
    const atomic_bool *stopping; /* optional */
};

/* NULL unless it is one. */
struct stored_endpoint *stored_endpoint_of(struct endpoint *endpoint);

/* On the job's thread. Fails with 42P01. */
struct stored_table *stored_find(struct stored_endpoint *stored, const char *database, const char *name,
                                 struct error *err);

/* stored_target.c */
void stored_add_target_methods(struct endpoint_methods *methods);
