/* Imports the records of an SQLite sink's database, which a server may still be writing. */
#pragma once

#include "import/import.h"

/* `head` is the start of the file. Reports what goes wrong, and counts it in the totals. */
void database_import_run(struct import *import, const char *path, struct slice head);
