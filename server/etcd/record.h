/* server/etcd/record.h: the values of etcd's keys: a byte for the format's version, the fields, and a
 * checksum of both. The readers return NULL, or what is wrong with the record. */
#pragma once

#include "base/buffer.h"
#include "cluster/view.h"

void record_write_member(const struct member *member, struct buffer *out);
const char *record_read_member(struct slice record, struct member *member);

void record_write_view(const struct cluster_view *view, struct buffer *out);
const char *record_read_view(struct slice record, struct cluster_view *view);
