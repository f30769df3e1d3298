/* sql/environment.h: what a statement can know about its session. The session owns it. */
#pragma once

#include "types/system.h"

struct environment {
    struct format format;
    const char *user, *database;
    const char *const *search_path; /* schema names, with "$user" replaced */
    size_t search_path_count;
    const char *current_schema; /* the first of them that exists, or NULL */
    const struct node_facts *node;
    int32_t backend_pid;
    int64_t statement_start; /* a timestamptz */

    /* For sql/catalog/. Only a session's own environment has them. */
    struct snapshot *snapshot;
    struct settings *settings;
    const struct rights *rights; /* NULL for an administrator */
    struct object_names names;
};
