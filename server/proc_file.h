/* server/proc_file.h: figures from the kernel's files of one line. */
#pragma once

/* 0 if the file cannot be read, or has none. */
double proc_file_second_number(const char *path);
