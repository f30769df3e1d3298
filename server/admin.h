/* server/admin.h: the requests under /v1/, which answer in JSON. */
#pragma once

#include "base/buffer.h"
#include "cluster/view.h"
#include "sql/command/log_writer.h"
#include "sql/node_facts.h"

struct admin {
    struct store *store;
    const struct node_facts *facts;
    const struct log_writer *log;

    /* Begins to drain the member of that name, and need not wait for the end. It runs on a command worker.
     * The status of a failure is 404 for 42704, 409 for 55000 and 0A000, 503 for classes 57 and 08, or else
     * 500. NULL on a lone node. */
    int (*drain)(void *self, const char *name, struct error *err);
    void *self;
};

struct admin_request {
    enum { ADMIN_VIEW, ADMIN_CHECKPOINT, ADMIN_DRAIN } kind; /* all but the first are POSTs */
    const struct system_view *view;
    char node[MEMBER_NAME_BYTES];
};

/* False if there is no such path. */
bool admin_route(const struct admin *admin, struct slice path, struct admin_request *request);

/* Both write the body and return the HTTP status. The first may block. */
int admin_answer(const struct admin *admin, const struct admin_request *request, struct buffer *body);
int admin_refuse(const struct error *err, struct buffer *body);
