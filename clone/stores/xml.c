#include "clone/stores/xml.h"

#include "base/buffer.h"

#include <expat.h>

struct walk {
    XML_Parser parser;
    int (*visit)(void *context, const char *name, const char *text, struct error *err);
    void *context;
    struct error *err;
    struct buffer text;
    bool failed;
};

static void begin_element(void *data, const char *name, const char **attributes)
{
    (void)name;
    (void)attributes;
    buffer_clear(&((struct walk *)data)->text);
}

static void take_text(void *data, const char *text, int size)
{
    buffer_append(&((struct walk *)data)->text, text, (size_t)size);
}

static void end_element(void *data, const char *name)
{
    struct walk *walk = data;
    const char *text = buffer_string(&walk->text);
    if (walk->failed)
        return;
    walk->failed = (walk->text.failed ? error_no_memory(walk->err)
                                      : walk->visit(walk->context, name, text, walk->err)) != 0;
    if (walk->failed)
        XML_StopParser(walk->parser, XML_FALSE);
    buffer_clear(&walk->text);
}

int xml_walk(struct slice document,
             int (*visit)(void *context, const char *name, const char *text, struct error *err),
             void *context, struct error *err)
{
    struct walk walk = {XML_ParserCreate(NULL), visit, context, err};
    if (!walk.parser)
        return error_no_memory(err);
    /* S3 sends spaces to keep the connection alive during a long operation. */
    while (document.size > 0 && document.data[0] <= ' ')
        document = slice_after(document, 1);
    XML_SetUserData(walk.parser, &walk);
    XML_SetElementHandler(walk.parser, begin_element, end_element);
    XML_SetCharacterDataHandler(walk.parser, take_text);
    bool parsed = XML_Parse(walk.parser, (const char *)document.data, (int)document.size, 1) == XML_STATUS_OK;
    if (!parsed && !walk.failed)
        error_describe(err, "08P01", NULL, "the server's reply is not XML: %s",
                       XML_ErrorString(XML_GetErrorCode(walk.parser)));
    XML_ParserFree(walk.parser);
    buffer_free(&walk.text);
    return parsed ? 0 : -1;
}

struct search {
    const char *name;
    char *text;
    size_t size;
    bool found;
};

static int look_at(void *context, const char *name, const char *text, struct error *err)
{
    struct search *search = context;
    (void)err;
    if (!search->found && strcmp(name, search->name) == 0 && strlen(text) < search->size) {
        memcpy(search->text, text, strlen(text) + 1);
        search->found = true;
    }
    return 0;
}

bool xml_find(struct slice document, const char *name, char *text, size_t size)
{
    struct search search = {name, text, size};
    struct error ignored;
    text[0] = '\0';
    xml_walk(document, look_at, &search, &ignored);
    return search.found;
}
