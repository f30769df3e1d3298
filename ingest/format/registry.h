/* ingest/format/registry.h: a client of a Confluent schema registry, which the decoders of one thread share.
 */
#pragma once

#include "base/error.h"

struct schema_registry;

/* Fails only for a bad URL; nothing is fetched yet. A user and password in the URL are never shown. */
struct schema_registry *schema_registry_open(const char *url, struct error *err);
/* After its decoders. It may be NULL. */
void schema_registry_close(struct schema_registry *registry);
