#include "server/service_manager.h"

#include "build_config.h"

#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

static void notify(const char *state)
{
#ifdef HAVE_SYSTEMD
    sd_notify(0, state);
#else
    (void)state;
#endif
}

void service_manager_ready(void)
{
    notify("READY=1");
}

void service_manager_stopping(void)
{
    notify("STOPPING=1");
}
