#include "server/http/console.h"

/* The assembler copies the file in, with a zero byte after it. The build gives it the folder. */
#define EMBED(symbol, name)                                                                                  \
    __asm__(".pushsection .rodata\n.global " #symbol "\n.hidden " #symbol "\n" #symbol                       \
            ":\n.incbin \"" CONSOLE_FOLDER "/" name "\"\n.byte 0\n.popsection");                             \
    extern const char symbol[] /* NOLINT(bugprone-macro-parentheses) */

EMBED(console_page, "index.html");
EMBED(console_script, "console.js");
EMBED(console_style, "console.css");
EMBED(console_description, "openapi.json");

static const struct file {
    const char *name, *type, *text;
} files[] = {
    {"", "text/html; charset=utf-8", console_page},
    {"console.js", "text/javascript; charset=utf-8", console_script},
    {"console.css", "text/css; charset=utf-8", console_style},
    {"openapi.json", "application/json", console_description},
};

static const struct file *file_of(const struct http_call *call)
{
    for (const struct file *file = files; file < files + COUNT_OF(files); file++)
        if (strcmp(file->name, call->names[0]) == 0)
            return file;
    return NULL;
}

bool console_has_file(const struct http_call *call)
{
    return file_of(call) != NULL;
}

int console_file(struct http_call *call, struct error *err)
{
    const struct file *file = file_of(call);
    if (!file)
        return error_set(err, "42704", NULL, "no such file");
    call->answer.type = file->type;
    buffer_append_string(&call->answer.body, file->text);
    return 0;
}
