/* ingest/status_board.h: the writer's side of ingest/status.h. */
#pragma once

#include "ingest/status.h"

struct status *status_create(struct error *err);
void status_destroy(struct status *status);

/* Takes `rows`, which are from malloc(). */
void status_set_sources(struct status *status, struct source_row *rows, size_t count);
void status_add_batch(struct status *status, const struct batch_row *row);
/* It replaces an earlier reject of the same event. */
void status_add_reject(struct status *status, const struct reject_row *row);

/* Counts that grow with each of those three calls. */
struct status_marks {
    size_t sources, batches, rejects;
};

struct status_marks status_marks(struct status *status);

enum { GTID_SERVER_MAX_BYTES = 47, PROGRESS_MAX_SERVERS = 16 };

/* How far the source has been followed. Zeroed, it is nowhere. */
struct progress {
    uint64_t lsn;
    struct gtid {
        char server[GTID_SERVER_MAX_BYTES + 1]; /* MySQL's server UUID, or MariaDB's domain */
        uint64_t number;
    } gtids[PROGRESS_MAX_SERVERS];
    size_t gtid_count;
    int64_t fresh_as_of_us;
    char text[POSITION_MAX_BYTES + 1]; /* of the last GTID, or other position that is not an LSN */
};

/* None of the three ever goes back. Text that is no GTID is only shown. */
void progress_reach_lsn(struct progress *progress, uint64_t lsn);
void progress_reach_gtid(struct progress *progress, struct slice text);
void progress_reach_time(struct progress *progress, int64_t source_us);
void progress_print(const struct progress *progress, char text[static POSITION_MAX_BYTES + 1]);

void status_set_progress(struct status *status, const struct progress *progress);
