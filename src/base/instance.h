/* A name for this run of the program, by which an HTTP input knows its own server's requests. */
#pragma once

#define INSTANCE_HEADER "Logpond-Instance"

/* Random, and the same until the process ends. Any thread may call. */
const char *instance_name(void);
