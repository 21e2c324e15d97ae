/* Which path does what, and who may ask for it. */
#pragma once

#include "web/web_request.h"

/* Answers the request, or starts a job that will. */
void web_routes_answer(struct web_request *request, const char *path);
