/*
 * Chooses the address at which `send` reaches the server on this machine, from its configuration.
 */
#pragma once

#include "net/tls.h"
#include "server/configuration.h"

/*
 * Chooses among the inputs that would let this machine in, and uses RELP if one takes it. TLS is
 * the only choice if `files` names any, and otherwise the last resort.
 */
bool own_input_choose(const struct configuration *configuration, const struct tls_files *files,
                      struct endpoint *to, struct error *error);
