#include "clone/follow/parts.h"

#include "base/log.h"

#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

enum { OLDEST_VERSION = 130000, POLL_MS = 100, SLOW_SLOT_POLLS = 50 };

uint64_t position_parse(const char *text)
{
    char *rest;
    uint64_t high = strtoull(text, &rest, 16);
    return *rest == '/' ? high << 32 | strtoull(rest + 1, NULL, 16) : 0;
}

static int check_name(const char *name, struct error *err)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (size > 0 && size <= NAME_MAX_BYTES && !name[size])
        return 0;
    return error_set(err, "22023", NULL,
                     "a slot's name has 1 to %d lower-case letters, digits and underscores", NAME_MAX_BYTES);
}

/* The same target gets the same name again, so that a folder which was deleted leaves no slot behind. */
static int name_slot(struct follower *f, struct error *err)
{
    const struct location *target = &f->options->target;
    const char *name = f->journal && f->journal->slot ? f->journal->slot : f->options->slot;
    char host[256] = "", folder[PATH_MAX] = "";
    if (name) {
        snprintf(f->slot, sizeof f->slot, "%s", name);
        return check_name(name, err);
    }
    if (!target->host && (gethostname(host, sizeof host - 1) != 0 ||
                          (target->path[0] != '/' && !getcwd(folder, sizeof folder))))
        return file_error("find", target->path, err);
    const char *parts[] = {PQdb(f->control), target->host ? target->host : host, folder, target->path,
                           topics_of(f->target)->prefix};
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        hash = XXH3_64bits_withSeed(parts[i], strlen(parts[i]), hash);
    snprintf(f->slot, sizeof f->slot, "ectype_%012" PRIx64, hash >> 16);
    return 0;
}

enum {
    F_WAL_LEVEL,
    F_MAY_REPLICATE,
    F_STANDBY,
    F_MAY_PUBLISH,
    F_FREE_SLOTS,
    F_SLOTS,
    F_SYSTEM,
    F_COLLATION,
    F_PLAIN
};

static int judge_source(struct follower *f, const PGresult *facts, struct error *err)
{
    if (strcmp(PQgetvalue(facts, 0, F_WAL_LEVEL), "logical") != 0)
        return error_set(err, "55000", "Run ALTER SYSTEM SET wal_level = logical; and restart PostgreSQL.",
                         "the source has wal_level = %s, and following needs logical",
                         PQgetvalue(facts, 0, F_WAL_LEVEL));
    if (result_is_true(facts, 0, F_STANDBY))
        return error_set(err, "55000", "Give the address of the primary.", "the source is a standby");
    if (!result_is_true(facts, 0, F_MAY_REPLICATE))
        return error_set(err, "42501", NULL,
                         "the user may not replicate until you run: ALTER ROLE \"%s\" REPLICATION;",
                         PQuser(f->control));
    if (!result_is_true(facts, 0, F_MAY_PUBLISH))
        return error_set(
            err, "42501", "Or make a publication yourself, and give its name as the slot's.",
            "the user may not make a publication until you run: GRANT CREATE ON DATABASE \"%s\" TO \"%s\";",
            PQdb(f->control), PQuser(f->control));
    if (!result_is_true(facts, 0, F_PLAIN))
        return error_set(err, "55000",
                         "It must publish every operation, column and row of the tables that it lists.",
                         "publication \"%s\" does not publish all changes, table by table", f->slot);
    if (strtol(PQgetvalue(facts, 0, F_FREE_SLOTS), NULL, 10) < 1)
        return error_set(err, "53400",
                         "Raise max_replication_slots and restart, or remove one; see `ectype slots`.",
                         "all of the source's %s replication slots are taken", PQgetvalue(facts, 0, F_SLOTS));
    struct journal *journal = f->journal;
    if (!journal)
        return 0;
    if (journal->system && strcmp(journal->system, PQgetvalue(facts, 0, F_SYSTEM)) != 0)
        return error_set(err, "55000", "Use another data folder or prefix.",
                         "the topics of \"%s\" follow another database", journal->prefix);
    journal->system = arena_string(&journal->arena, slice_of_string(PQgetvalue(facts, 0, F_SYSTEM)));
    journal->collation = arena_string(&journal->arena, slice_of_string(PQgetvalue(facts, 0, F_COLLATION)));
    return journal->system && journal->collation ? 0 : error_no_memory(err);
}

int slot_check_source(struct follower *f, struct error *err)
{
    static const char sql[] =
        "SELECT current_setting('wal_level'), (SELECT rolsuper OR rolreplication OR EXISTS (SELECT FROM "
        "pg_roles"
        " WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'USAGE')) FROM pg_roles WHERE rolname = "
        "user),"
        " pg_is_in_recovery(), p.oid IS NOT NULL OR has_database_privilege(d.oid, 'CREATE'),"
        " s.n - (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1), s.n,"
        " concat((SELECT system_identifier FROM pg_control_system()), '/', d.oid), d.datcollate,"
        " p.oid IS NULL OR pubinsert AND pubupdate AND pubdelete AND pubtruncate AND NOT pubviaroot"
        " AND NOT puballtables AND NOT EXISTS (SELECT FROM pg_publication_rel r WHERE prpubid = p.oid"
        " AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL)"
        " FROM pg_database d LEFT JOIN pg_publication p ON pubname = $1,"
        " (SELECT current_setting('max_replication_slots')::int) s(n) WHERE datname = current_database()";
    if (!(f->control = session_open(&f->options->source, SESSION_POSTGRES, err)) || name_slot(f, err) != 0)
        return -1;
    if (PQserverVersion(f->control) < OLDEST_VERSION)
        return error_set(err, "0A000", NULL, "following needs PostgreSQL 13 or later");
    /* Whoever waits for a lock holds up those behind it, so we never wait long. */
    if (session_run(f->control, "SET lock_timeout = '1s'; SET synchronous_commit = local", err) != 0)
        return -1;
    PGresult *facts = session_query(f->control, sql, f->slot, err);
    int status = facts ? judge_source(f, facts, err) : -1;
    PQclear(facts);
    char locked[2];
    if (status == 0 && f->journal &&
        session_value(f->control, "SELECT pg_advisory_lock(hashtextextended($1, 0))", f->slot, locked,
                      sizeof locked, err))
        return error_is(err, "55P03")
                   ? error_set(err, "55006", NULL, "another process follows slot \"%s\"", f->slot)
                   : -1;
    return status;
}

/* Making a slot waits for the transactions that are open, which may take any time. */
static PGresult *make_slot(struct follower *f, PGconn *session, bool of_own_slot, struct error *err)
{
    char sql[200];
    if (of_own_slot)
        snprintf(sql, sizeof sql, "CREATE_REPLICATION_SLOT \"%s\" LOGICAL pgoutput EXPORT_SNAPSHOT", f->slot);
    else
        snprintf(sql, sizeof sql,
                 "CREATE_REPLICATION_SLOT ectype_copy_%d TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT",
                 PQbackendPID(session));
    PQsendQuery(session, sql);
    for (int polls = 1; PQconsumeInput(session) && PQisBusy(session); polls++) {
        if (*f->options->stopping) {
            error_describe(err, "57014", NULL, "following was stopped");
            return NULL;
        }
        if (polls == SLOW_SLOT_POLLS)
            log_line(LOG_INFO, "waiting for transactions that are open on the source to end");
        poll(&(struct pollfd){PQsocket(session), POLLIN}, 1, POLL_MS);
    }
    PGresult *result = PQgetResult(session);
    if (PQresultStatus(result) == PGRES_TUPLES_OK)
        return result;
    session_error(session, result, err);
    PQclear(result);
    return NULL;
}

int slot_open_snapshot(struct follower *f, bool of_own_slot, struct error *err)
{
    enum { CONSISTENT_POINT = 1, SNAPSHOT_NAME };
    PGconn *session = session_open(&f->options->source, SESSION_REPLICATION, err);
    PGresult *made = session ? make_slot(f, session, of_own_slot, err) : NULL;
    int status = made && (f->snapshot = postgres_open(&f->options->source, err)) ? 0 : -1;
    if (status == 0) {
        struct postgres *postgres = (struct postgres *)f->snapshot;
        f->snapshot_position = position_parse(PQgetvalue(made, 0, CONSISTENT_POINT));
        snprintf(postgres->snapshot, sizeof postgres->snapshot, "%s", PQgetvalue(made, 0, SNAPSHOT_NAME));
        /* It is exported anew, so that it outlasts the session that made the slot. */
        status = postgres_session(postgres, 0, err)
                     ? session_value(postgres->sessions[0], "SELECT pg_export_snapshot()", NULL,
                                     postgres->snapshot, sizeof postgres->snapshot, err)
                     : -1;
    }
    PQclear(made);
    PQfinish(session);
    if (status == 0 && f->snapshot_position < f->position)
        return error_set(err, "55000", "Use another data folder or prefix.",
                         "the source is behind the topics, as after it was restored");
    return status;
}

static int drop_slot(PGconn *session, const char *name, bool *dropped, struct error *err)
{
    PGresult *result = session_query(session,
                                     "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots"
                                     " WHERE slot_name = $1 AND database = current_database()",
                                     name, err);
    *dropped = PQntuples(result) > 0;
    PQclear(result);
    return result ? 0 : -1;
}

int slot_prepare(struct follower *f, struct error *err)
{
    char confirmed[32], published[2], sql[100];
    bool dropped;
    if (session_value(f->control, "SELECT 1 FROM pg_publication WHERE pubname = $1", f->slot, published,
                      sizeof published, err) != 0 ||
        session_value(f->control,
                      "SELECT confirmed_flush_lsn FROM pg_replication_slots WHERE slot_name = $1"
                      " AND wal_status <> 'lost' AND database = current_database()",
                      f->slot, confirmed, sizeof confirmed, err) != 0)
        return -1;
    /* A slot whose first copy was cut short is of no use, and a new one brings a snapshot with it. */
    bool has_copy = journal_has_copy(f->journal);
    if (published[0] && confirmed[0] && position_parse(confirmed) <= f->position &&
        (has_copy || !f->journal->batches))
        return 0;
    if (has_copy)
        log_line(LOG_WARNING, "slot \"%s\" or its publication is lost, so every table is copied again",
                 f->slot);
    for (struct batch *batch = f->journal->batches; batch; batch = batch->next)
        batch->signature = "";
    snprintf(sql, sizeof sql, "CREATE PUBLICATION \"%s\"", f->slot);
    if (!(f->journal->slot = arena_string(&f->journal->arena, slice_of_string(f->slot))))
        return error_no_memory(err);
    if (journal_save(f->journal, err) != 0 || drop_slot(f->control, f->slot, &dropped, err) != 0 ||
        (!published[0] && session_run(f->control, sql, err) != 0) || survey_renew(f, err) != 0 ||
        survey_publish(f, err) != 0 || slot_open_snapshot(f, true, err) != 0)
        return -1;
    log_line(LOG_INFO,
             "made slot \"%s\". The source keeps its log for it until you run: ectype slots SOURCE --drop %s",
             f->slot, f->slot);
    f->seen_position = f->snapshot_position;
    return 0;
}

int slot_start_stream(struct follower *f, struct error *err)
{
    struct buffer sql = {0};
    /* We are silent while a table is copied. TCP's keepalives tell if we are gone. */
    if (!(f->stream = session_open(&f->options->source, SESSION_REPLICATION, err)) ||
        session_run(f->stream, "SET wal_sender_timeout = 0; SET tcp_keepalives_idle = 30", err) != 0)
        return -1;
    buffer_printf(&sql,
                  "START_REPLICATION SLOT \"%s\" LOGICAL %X/%X (proto_version '1', publication_names '%s')",
                  f->slot, (unsigned)(f->position >> 32), (unsigned)f->position, f->slot);
    return session_run_built(f->stream, &sql, err);
}

int slots_list(const struct location *source, FILE *out, struct error *err)
{
    static const char sql[] = "SELECT slot_name, CASE WHEN wal_status = 'lost' THEN 'lost' WHEN active THEN "
                              "'active' ELSE 'idle' END,"
                              " pg_size_pretty(pg_current_wal_lsn() - confirmed_flush_lsn), "
                              "pg_size_pretty(pg_current_wal_lsn() - restart_lsn)"
                              " FROM pg_replication_slots WHERE database = current_database() ORDER BY 1";
    PGconn *session = session_open(source, SESSION_POSTGRES, err);
    PGresult *result = session ? session_query(session, sql, NULL, err) : NULL;
    if (result)
        fprintf(out, "%-28s %-7s %12s %12s\n", "slot", "state", "lag", "log kept");
    for (int i = 0; i < PQntuples(result); i++)
        fprintf(out, "%-28s %-7s %12s %12s\n", PQgetvalue(result, i, 0), PQgetvalue(result, i, 1),
                PQgetvalue(result, i, 2), PQgetvalue(result, i, 3));
    PQclear(result);
    PQfinish(session);
    return result ? 0 : -1;
}

int slots_drop(const struct location *source, const char *name, struct error *err)
{
    PGconn *session = check_name(name, err) == 0 ? session_open(source, SESSION_POSTGRES, err) : NULL;
    char sql[100];
    bool dropped = false;
    int status = session ? drop_slot(session, name, &dropped, err) : -1;
    snprintf(sql, sizeof sql, "DROP PUBLICATION \"%s\"", name);
    if (status == 0 && (status = session_run(session, sql, err)) != 0 && error_is(err, "42704"))
        status = dropped ? 0 : error_set(err, "42704", NULL, "there is no slot or publication \"%s\"", name);
    PQfinish(session);
    return status;
}
