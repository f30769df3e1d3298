/* ingest/shared/news.h: carries the sequencer's status to every node, so that any of them can show it. */
#pragma once

#include "base/buffer.h"
#include "ingest/status_board.h"

/* Appends what has changed since `told`, and moves that on. */
void news_write(struct status *status, struct status_marks *told, struct buffer *out);
/* Appends that the tables have caught up, or cannot for now. */
void news_write_ready(struct buffer *out);

/* Returns whether the news says that. */
bool news_read(struct slice news, struct status *status);
