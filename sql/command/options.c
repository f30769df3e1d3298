#include "sql/command/options.h"

#include <stdio.h>
#include <strings.h>

static const char *integer_text(struct command *command, int32_t integer)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%d", integer);
    const char *text = arena_string(&command->arena, slice_of_string(digits));
    if (!text)
        error_no_memory(command->err);
    return text;
}

const char *option_text(struct command *command, const PgQuery__DefElem *option)
{
    const PgQuery__Node *value = option->arg;
    /* The grammar takes a bare word for the name of a type. */
    if (value && value->node_case == PG_QUERY__NODE__NODE_TYPE_NAME && value->type_name->n_names == 1)
        value = value->type_name->names[0];
    switch (value ? value->node_case : PG_QUERY__NODE__NODE__NOT_SET) {
    case PG_QUERY__NODE__NODE_STRING:
        return value->string->sval;
    case PG_QUERY__NODE__NODE_INTEGER:
        return integer_text(command, value->integer->ival);
    case PG_QUERY__NODE__NODE_FLOAT:
        return value->float_->fval;
    case PG_QUERY__NODE__NODE_BOOLEAN:
        return value->boolean->boolval ? "true" : "false";
    default:
        error_describe(command->err, "42601", value ? "Put the value in single quotes." : NULL,
                       "%s requires a parameter", option->defname);
        command_blame(command, option->location);
        return NULL;
    }
}

int option_bool(struct command *command, const PgQuery__DefElem *option, bool *flag)
{
    static const char *const words[] = {"false", "true", "off", "on", "0", "1"};
    const char *text = option->arg ? option_text(command, option) : "true";
    if (!text)
        return -1;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *flag = i % 2;
            return 0;
        }
    return error_set(command->err, "42601", NULL, "%s requires a Boolean value", option->defname);
}

int option_check_once(struct command *command, PgQuery__Node *const *options, size_t position)
{
    const PgQuery__DefElem *option = options[position]->def_elem;
    for (size_t i = 0; i < position; i++)
        if (strcmp(options[i]->def_elem->defname, option->defname) == 0) {
            error_describe(command->err, "42601", NULL, "conflicting or redundant options");
            return command_blame(command, option->location);
        }
    return 0;
}
