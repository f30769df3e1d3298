/* Stands in for libFuzzer in the unit tests: gives a fuzzer its seeds, among which is all that it has found.
 * usage: NAME_fuzzer NAME SEEDS */
#include "fuzzer.h"

#include <stdio.h>
#include <stdlib.h>

static uint8_t read_digits(const char **at, const char *digits, size_t most, int base)
{
    char number[4] = "";
    size_t count = strspn(*at, digits) < most ? strspn(*at, digits) : most;
    memcpy(number, *at, count);
    *at += count;
    return (uint8_t)strtoul(number, NULL, base);
}

/* As printf's %b does. */
static uint8_t read_escape(const char **at)
{
    char kind = *(*at)++;
    if (kind == 'x')
        return read_digits(at, "0123456789abcdef", 2, 16);
    if (kind == '0')
        return read_digits(at, "01234567", 3, 8);
    assert(kind && strchr("nrt\\", kind));
    return kind == 'n' ? '\n' : kind == 'r' ? '\r' : kind == 't' ? '\t' : '\\';
}

static void replay(char *text)
{
    size_t size = 0;
    for (const char *at = text; *at && *at != '\n';) {
        char byte = *at++;
        text[size++] = (char)(byte == '\\' ? read_escape(&at) : byte);
    }
    assert(size > 0);
    uint8_t *exact = malloc(size); /* so that the sanitizer sees a read past the end */
    assert(exact);
    LLVMFuzzerTestOneInput(memcpy(exact, text, size), size);
    free(exact);
}

int main(int argc, char **argv)
{
    FILE *seeds = argc == 3 ? fopen(argv[2], "re") : NULL;
    assert(seeds);
    char *line = NULL;
    size_t room = 0, count = 0, name_size = strlen(argv[1]);
    while (getline(&line, &room, seeds) > 0) {
        if (strncmp(line, argv[1], name_size) == 0 && line[name_size] == ' ') {
            replay(line + name_size + 1);
            count++;
        }
    }
    free(line);
    fclose(seeds);
    return count == 0;
}
