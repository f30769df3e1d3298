#include "server/proc_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double proc_file_second_number(const char *path)
{
    char line[128] = "";
    FILE *file = fopen(path, "re");
    const char *second = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (file)
        fclose(file);
    return second ? strtod(second, NULL) : 0;
}
