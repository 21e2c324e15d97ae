/* Imports a file of lines. A first pass finds which bookmarks fit and in which year the file
 * starts, and reads no further than that needs. The last stores what is new, and any between
 * them compare the file with the store. */
#pragma once

#include "import/import.h"

/* Borrows a regular file, which is a copy of a pipe unless it `may_grow`. Reports what goes wrong,
 * and counts it in the totals. */
void text_import_run(struct import *import, int fd, const char *path, bool may_grow);
