/* Tells systemd how the server is doing. Does nothing unless systemd started it. */
#pragma once

void service_manager_ready(void);
void service_manager_stopping(void);
