#include "client/config_file.h"

#include "base/buffer.h"

#include <errno.h>
#include <yaml.h>

struct config_file {
    const char *path;
    struct options *options;
    yaml_document_t document;
    char place[sizeof((struct error *)0)->context];
};

static const char *place_of(struct config_file *file, yaml_mark_t mark)
{
    snprintf(file->place, sizeof file->place, "%s, line %zu", file->path, mark.line + 1);
    return file->place;
}

static int refuse(struct config_file *file, const yaml_node_t *node, const char *problem, struct error *err)
{
    return error_set(err, "F0000", NULL, "%s: %s", place_of(file, node->start_mark), problem);
}

static const yaml_node_t *node_at(struct config_file *file, int index)
{
    return yaml_document_get_node(&file->document, index);
}

/* `key` is optional. */
static int put_scalar(struct config_file *file, int option, const yaml_node_t *key, const yaml_node_t *value,
                      struct error *err)
{
    if (value->type != YAML_SCALAR_NODE || (key && key->type != YAML_SCALAR_NODE))
        return refuse(file, value, "expected a single value", err);
    struct buffer text = {0};
    if (key)
        buffer_printf(&text, "%s=", (const char *)key->data.scalar.value);
    buffer_append(&text, value->data.scalar.value, value->data.scalar.length);
    const char *place = place_of(file, value->start_mark);
    int result = text.failed ? error_no_memory(err)
                             : options_put(file->options, option, buffer_slice(&text), place, err);
    buffer_free(&text);
    return result;
}

static int put_values(struct config_file *file, int option, const yaml_node_t *value, struct error *err)
{
    if (!file->options->specs[option].repeatable || value->type == YAML_SCALAR_NODE)
        return put_scalar(file, option, NULL, value, err);
    if (value->type == YAML_SEQUENCE_NODE) {
        for (const int *item = value->data.sequence.items.start; item < value->data.sequence.items.top;
             item++)
            if (put_scalar(file, option, NULL, node_at(file, *item), err) != 0)
                return -1;
        return 0;
    }
    for (const yaml_node_pair_t *pair = value->data.mapping.pairs.start; pair < value->data.mapping.pairs.top;
         pair++)
        if (put_scalar(file, option, node_at(file, pair->key), node_at(file, pair->value), err) != 0)
            return -1;
    return 0;
}

static int option_of(struct config_file *file, const yaml_node_pair_t *pair)
{
    const yaml_node_t *key = node_at(file, pair->key);
    return options_find(file->options, slice_of(key->data.scalar.value, key->data.scalar.length));
}

static int read_mapping(struct config_file *file, const yaml_node_t *root, struct error *err)
{
    if (root->type != YAML_MAPPING_NODE)
        return refuse(file, root, "expected lines of the form `option: value`", err);
    const yaml_node_pair_t *first = root->data.mapping.pairs.start;
    for (const yaml_node_pair_t *pair = first; pair < root->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key = node_at(file, pair->key);
        if (key->type != YAML_SCALAR_NODE)
            return refuse(file, key, "expected the name of an option", err);
        int option = option_of(file, pair);
        if (option < 0) {
            error_describe(err, "F0000", NULL, "%s: unknown option \"%s\"", place_of(file, key->start_mark),
                           (const char *)key->data.scalar.value);
            return options_suggest(file->options, "",
                                   slice_of(key->data.scalar.value, key->data.scalar.length), err);
        }
        if (strcmp(file->options->specs[option].name, "config") == 0)
            return refuse(file, key, "a configuration file cannot name another", err);
        for (const yaml_node_pair_t *earlier = first; earlier < pair; earlier++)
            if (option_of(file, earlier) == option)
                return refuse(file, key, "this option is given twice", err);
        if (put_values(file, option, node_at(file, pair->value), err) != 0)
            return -1;
    }
    return 0;
}

static int read_document(struct config_file *file, yaml_parser_t *parser, bool first, struct error *err)
{
    if (!yaml_parser_load(parser, &file->document))
        return error_set(err, "F0000", NULL, "%s: %s", place_of(file, parser->problem_mark),
                         parser->problem ? parser->problem : "out of memory");
    const yaml_node_t *root = yaml_document_get_root_node(&file->document);
    int result = 0;
    if (root)
        result =
            first ? read_mapping(file, root, err) : refuse(file, root, "expected only one document", err);
    yaml_document_delete(&file->document);
    return result;
}

int config_file_read(const char *path, struct options *options, struct error *err)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return error_set(err, "F0000", NULL, "could not open %s: %s", path, strerror(errno));
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) {
        fclose(stream);
        return error_no_memory(err);
    }
    yaml_parser_set_input_file(&parser, stream);
    struct config_file file = {.path = path, .options = options};
    int result =
        read_document(&file, &parser, true, err) != 0 ? -1 : read_document(&file, &parser, false, err);
    yaml_parser_delete(&parser);
    fclose(stream);
    return result;
}
