/* ingest/format/registry.h: a client of a Confluent schema registry, which the decoders of one thread share.
 *
 * An id never changes its schema, so each is fetched once and kept. A request moves on only during calls, and
 * a call waits for it very briefly, so a registry that is slow or down holds up no other topic. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum { REGISTRY_MAX_BYTES = 256 << 20 }; /* of all the schemas that are kept */

struct schema_registry;
struct avro_type;

/* Fails only for a bad URL; nothing is fetched yet. A user and password in the URL are never shown. */
struct schema_registry *schema_registry_open(const char *url, struct error *err);
/* After its decoders. It may be NULL. */
void schema_registry_close(struct schema_registry *registry);

/* The type lives as long as the registry. Fails with 08006 until the registry has given a schema or said that
 * it has none of this id; the caller then asks again later. */
int schema_registry_get(struct schema_registry *registry, uint32_t id, const struct avro_type **type,
                        struct error *err);
