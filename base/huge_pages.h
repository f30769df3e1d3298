/* base/huge_pages.h: memory that is read at random, where the CPU's cache of page addresses would mostly
 * miss. Other memory keeps small pages, which waste less. */
#pragma once

/* Flags for jemalloc's mallocx(), naming an arena that asks the kernel for huge pages; or 0 if there is none.
 * Any thread may call. */
int huge_pages_flags(void);
