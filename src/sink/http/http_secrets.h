/* Keeps a sink's URL and headers out of its messages, which quote receivers and libcurl. */
#pragma once

#include "sink/http/http_settings.h"

/* Overwrites with stars each part of the URL or headers that occurs in `text`, except very short
 * parts. */
void http_secrets_hide(const struct http_settings *settings, char *text);
