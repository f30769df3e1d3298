/* clone/replicate/sorter.h: sorts a table's rows into its partitions. They come in any order, and which
 * partitions have changed is known only after the last, so they wait in a scratch file. Memory is bounded. */
#pragma once

#include "clone/endpoint.h"
#include "clone/replicate/revision.h"

struct sorter;

struct sorter *sorter_create(struct revision *revision, struct error *err);
/* It may be NULL. */
void sorter_destroy(struct sorter *sorter);

/* One thread puts all the rows. The writer is part of the sorter. */
struct row_writer *sorter_writer(struct sorter *sorter);

/* Offers the revision the partitions, and writes those that it chooses. */
int sorter_finish(struct sorter *sorter, const atomic_bool *stopping, struct error *err);
