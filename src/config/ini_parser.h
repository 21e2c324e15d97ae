/* Turns the text of one INI file into sections. For ini_file.c alone. */
#pragma once

#include "config/ini_file.h"

/* Appends to the sections of `ini`. Their places point to `name`. */
void ini_parser_run(struct ini *ini, const char *name, struct slice text,
                    struct problems *problems);
