/* sql/catalog/object_names.h: the names behind regclass, regtype, regnamespace, regrole and regproc. */
#pragma once

#include "sql/catalog/relations.h"

/* Lets the environment's format read and print them. Its snapshot must be set, and need not stay pinned. */
void object_names_attach(struct environment *environment);

/* A relation by a name as SQL writes it. The snapshot must be pinned. */
int relation_read_name(const struct environment *environment, struct slice text,
                       struct catalog_relation *found, struct error *err);
