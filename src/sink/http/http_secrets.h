/* Keeps a sink's URL and headers out of its messages, which quote receivers and libcurl. */
#pragma once

#include "sink/http/http_settings.h"

/* Puts stars over each longer part of them in `text`. */
void http_secrets_hide(const struct http_settings *settings, char *text);
