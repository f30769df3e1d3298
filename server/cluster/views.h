/* server/cluster/views.h: ectype.nodes and ectype.shards. Their `self` is a struct node_sources. */
#pragma once

#include "server/node_facts.h"

struct system_view view_of_nodes(void);
struct system_view view_of_shards(void);
