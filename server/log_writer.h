/* server/log_writer.h: wires sql's definitions and COPY to ingest. */
#pragma once

#include "ingest/ingest.h"
#include "sql/command/log_writer.h"

/* Valid until ingest_stop(). */
struct log_writer log_writer_over(struct ingest *ingest);
