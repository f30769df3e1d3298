#include "sql/session/set.h"

#include "sql/session/state.h"

#include <stdio.h>

static void append_identifier(struct buffer *out, const char *name)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyz_0123456789";
    if (*name > '9' && !name[strspn(name, plain)]) {
        buffer_append_string(out, name);
        return;
    }
    buffer_append_quoted(out, '"', '"', slice_of_string(name));
}

/* The grammar allows one cast: SET TIME ZONE INTERVAL '...', whose fields say how the text is read. */
static int append_interval(const struct session *session, struct buffer *out, const PgQuery__TypeCast *cast,
                           struct error *err)
{
    const struct type *type;
    int32_t typmod;
    struct arena arena = {0};
    struct value value;
    bool is_read = parse_type_name(cast->type_name, NULL, &session->environment, &type, &typmod, err) == 0 &&
                   value_from_text(type, typmod, slice_of_string(cast->arg->a_const->sval->sval),
                                   &format_default, &arena, &value, err) == 0;
    if (is_read) {
        buffer_append_string(out, "INTERVAL '");
        value_to_text(type, &value, &format_default, out);
        buffer_append_byte(out, '\'');
    }
    arena_free(&arena);
    return is_read ? 0 : -1;
}

static int append_argument(const struct session *session, struct buffer *out, const PgQuery__Node *argument,
                           bool identifier, struct error *err)
{
    if (argument->node_case == PG_QUERY__NODE__NODE_TYPE_CAST)
        return append_interval(session, out, argument->type_cast, err);
    if (argument->node_case != PG_QUERY__NODE__NODE_A_CONST)
        return error_set(err, "42601", NULL, "SET takes only constants");

    const PgQuery__AConst *constant = argument->a_const;
    if (constant->val_case == PG_QUERY__A__CONST__VAL_IVAL)
        buffer_printf(out, "%d", constant->ival->ival);
    else if (constant->val_case == PG_QUERY__A__CONST__VAL_FVAL)
        buffer_append_string(out, constant->fval->fval);
    else if (constant->val_case != PG_QUERY__A__CONST__VAL_SVAL)
        return error_set(err, "42601", NULL, "SET takes only numbers, strings and names");
    else if (identifier)
        append_identifier(out, constant->sval->sval);
    else
        buffer_append_string(out, constant->sval->sval);
    return 0;
}

/* A NULL value is the default. */
static int set_value(struct session *session, const char *name, const char *value, bool local,
                     struct error *err)
{
    struct settings *settings = &session->settings;
    int64_t isolation = settings_number(settings, SETTING_TRANSACTION_ISOLATION);
    if (value && setting_find(name) == &setting_table[SETTING_MIN_POSITION] &&
        freshness_check_position(session, value, err) != 0)
        return -1;
    if (settings_set(settings, name, value, local ? LAYER_LOCAL : LAYER_SESSION, err) != 0)
        return -1;
    if (setting_find(name) == &setting_table[SETTING_TRANSACTION_ISOLATION] && session->xact.pinned &&
        settings_number(settings, SETTING_TRANSACTION_ISOLATION) != isolation)
        return error_set(err, "25001", NULL,
                         "SET TRANSACTION ISOLATION LEVEL must be called before any query");
    return 0;
}

static int set_arguments(struct session *session, const char *name, PgQuery__Node *const *arguments,
                         size_t count, bool local, struct error *err)
{
    const struct setting *setting = setting_find(name);
    unsigned flags = setting ? setting->flags : 0;
    if (count > 1 && !(flags & SETTING_IS_LIST))
        return error_set(err, "22023", NULL, "SET %s takes only one argument", name);

    struct buffer text = {0};
    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++) {
        buffer_append_string(&text, i > 0 ? ", " : "");
        result = append_argument(session, &text, arguments[i], flags & SETTING_HOLDS_NAMES, err);
    }
    const char *value = buffer_string(&text);
    if (result == 0)
        result = text.failed ? error_no_memory(err) : set_value(session, name, value, local, err);
    buffer_free(&text);
    return result;
}

int set_transaction_modes(struct session *session, PgQuery__Node *const *modes, size_t count,
                          bool as_defaults, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        const PgQuery__DefElem *mode = modes[i]->def_elem;
        char name[SESSION_NAME_BYTES];
        snprintf(name, sizeof name, "%s%s", as_defaults ? "default_" : "", mode->defname);
        if (set_arguments(session, name, &mode->arg, 1, false, err) != 0)
            return -1;
    }
    return 0;
}

static int set_modes(struct session *session, const PgQuery__VariableSetStmt *set, struct error *err)
{
    bool as_defaults = strcmp(set->name, "SESSION CHARACTERISTICS") == 0;
    if (!as_defaults && strcmp(set->name, "TRANSACTION") != 0)
        return error_set(err, "0A000", NULL, "SET %s is not supported", set->name);
    if (!as_defaults && !xact_spans_statements(session))
        session_warn(session, "25P01", "SET TRANSACTION can only be used in transaction blocks");
    return set_transaction_modes(session, set->args, set->n_args, as_defaults, err);
}

int set_execute(struct session *session, const PgQuery__Node *statement, const char **tag, struct error *err)
{
    const PgQuery__VariableSetStmt *set = statement->variable_set_stmt;
    const char *current;
    *tag = "SET";
    if (set->is_local && set->kind != PG_QUERY__VARIABLE_SET_KIND__VAR_SET_MULTI &&
        !xact_spans_statements(session))
        session_warn(session, "25P01", "SET LOCAL can only be used in transaction blocks");

    switch (set->kind) {
    case PG_QUERY__VARIABLE_SET_KIND__VAR_SET_VALUE:
        return set_arguments(session, set->name, set->args, set->n_args, set->is_local, err);
    case PG_QUERY__VARIABLE_SET_KIND__VAR_SET_CURRENT:
        current = settings_text(&session->settings, set->name, err);
        return current ? set_value(session, set->name, current, set->is_local, err) : -1;
    case PG_QUERY__VARIABLE_SET_KIND__VAR_SET_MULTI:
        return set_modes(session, set, err);
    case PG_QUERY__VARIABLE_SET_KIND__VAR_RESET_ALL:
        *tag = "RESET";
        return settings_reset_all(&session->settings, err);
    default:
        *tag = set->kind == PG_QUERY__VARIABLE_SET_KIND__VAR_RESET ? "RESET" : "SET";
        return set_value(session, set->name, NULL, set->is_local, err);
    }
}

static const struct result_column show_all_columns[] = {
    {"name", &type_text, NO_TYPMOD},
    {"setting", &type_text, NO_TYPMOD},
    {"description", &type_text, NO_TYPMOD},
};

static bool shows_all(const PgQuery__VariableShowStmt *statement)
{
    return strcmp(statement->name, "all") == 0;
}

int show_describe(struct session *session, const PgQuery__VariableShowStmt *statement, struct arena *arena,
                  struct query_shape *shape, struct error *err)
{
    if (shows_all(statement)) {
        shape->columns = show_all_columns;
        shape->column_count = COUNT_OF(show_all_columns);
        return 0;
    }
    if (!settings_text(&session->settings, statement->name, err))
        return -1;
    const struct setting *setting = setting_find(statement->name);
    struct result_column column = {setting ? setting->name : statement->name, &type_text, NO_TYPMOD};
    shape->columns = arena_copy(arena, &column, sizeof column);
    shape->column_count = 1;
    return shape->columns ? 0 : error_no_memory(err);
}

static struct value text_value(const char *text)
{
    return value_bytes(text, strlen(text));
}

/* It is copied, since the setting may change while the portal is suspended. */
static int show_one(struct session *session, const char *name, struct arena *arena, struct value *value,
                    struct error *err)
{
    const char *text = settings_text(&session->settings, name, err);
    if (!text)
        return -1;
    *value = text_value(text);
    return value_keep(value, arena) ? 0 : error_no_memory(err);
}

int show_rows(struct session *session, const PgQuery__VariableShowStmt *statement, struct arena *arena,
              struct value **values, size_t *row_count, struct error *err)
{
    *row_count = shows_all(statement) ? SETTING_COUNT : 1;
    struct value *row = *values = arena_array(arena, *row_count * COUNT_OF(show_all_columns), sizeof *row);
    if (!row)
        return error_no_memory(err);
    if (!shows_all(statement))
        return show_one(session, statement->name, arena, row, err);
    for (size_t i = 0; i < SETTING_COUNT; i++, row += COUNT_OF(show_all_columns)) {
        row[0] = text_value(setting_table[i].name);
        row[2] = text_value(setting_table[i].description);
        if (show_one(session, setting_table[i].name, arena, &row[1], err) != 0)
            return -1;
    }
    return 0;
}
