/* The files of the folder page/, which are built into the program. */
#pragma once

#include "web/web_request.h"

/* Returns false, and does not answer, if there is no such file. */
bool web_page_answer(struct web_request *request, const char *path);
