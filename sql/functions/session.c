/* Functions that tell the time, or something about the session. */
#include "base/clock.h"
#include "sql/functions/implementation.h"
#include "types/datetime.h"
#include "types/text.h"

static int result_name(struct value *out, const char *name)
{
    return result_slice(out, text_as_name(slice_of_string(name)));
}

static int version(const struct call *call, struct value *out)
{
    (void)call;
    return result_slice(out, slice_of_string("PostgreSQL 15.0 (ectype " ECTYPE_VERSION ")"));
}

static int user(const struct call *call, struct value *out)
{
    return result_name(out, call->environment->user);
}

static int database(const struct call *call, struct value *out)
{
    return result_name(out, call->environment->database);
}

static int backend_pid(const struct call *call, struct value *out)
{
    return result_integer(out, call->environment->backend_pid);
}

static int transaction_start(const struct call *call, struct value *out)
{
    return result_integer(out, call->environment->format.now);
}

static int statement_start(const struct call *call, struct value *out)
{
    return result_integer(out, call->environment->statement_start);
}

static int wall_clock(const struct call *call, struct value *out)
{
    (void)call;
    return result_integer(out, timestamp_of_clock(clock_wall_us()));
}

/* Pools call it when they take a connection back. No lock can have been taken. */
static int unlock_all(const struct call *call, struct value *out)
{
    (void)call;
    return result_slice(out, slice_of_string(""));
}

const struct implementation session_functions[] = {
    {"pg_advisory_unlock_all", "", unlock_all},
    {"version", "", version},
    {"current_user", "", user},
    {"session_user", "", user},
    {"current_database", "", database},
    {"pg_backend_pid", "", backend_pid},
    {"now", "", transaction_start},
    {"transaction_timestamp", "", transaction_start},
    {"statement_timestamp", "", statement_start},
    {"clock_timestamp", "", wall_clock},
    {0},
};
