/* Secrets that are kept outside the configuration: in a file, or in a credential from systemd. */
#pragma once

#include "config/setting.h"

enum secret_source { SECRET_IN_LINE, SECRET_IN_FILE, SECRET_IN_CREDENTIAL };

/* Tells the source by the ending of `key`, and takes that ending off. */
enum secret_source secret_source_of(struct slice *key);

/* Credentials exist only within the service, so not for a command that is run from a shell. */
bool secret_is_in_reach(enum secret_source source);

/* The secret, without a line end, for the caller to free. `value` is its path, or its name. */
char *secret_read(enum secret_source source, const struct setting_value *value,
                  struct error *error);

/* Whether there is a URL like scheme://user:password@host in `text`. */
bool secret_is_in_url(const char *text);
