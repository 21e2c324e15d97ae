/* libmicrohttpd, loaded at its first call. */
#pragma once

#include <microhttpd.h>

#include "library/library.h"

#define MHD_add_connection LAZY(microhttpd, MHD_add_connection)
#define MHD_add_response_header LAZY(microhttpd, MHD_add_response_header)
#define MHD_create_response_from_buffer LAZY(microhttpd, MHD_create_response_from_buffer)
#define MHD_create_response_from_callback LAZY(microhttpd, MHD_create_response_from_callback)
#define MHD_destroy_response LAZY(microhttpd, MHD_destroy_response)
#define MHD_get_connection_info LAZY(microhttpd, MHD_get_connection_info)
#define MHD_get_connection_values LAZY(microhttpd, MHD_get_connection_values)
#define MHD_get_connection_values_n LAZY(microhttpd, MHD_get_connection_values_n)
#define MHD_get_daemon_info LAZY(microhttpd, MHD_get_daemon_info)
#define MHD_get_reason_phrase_for LAZY(microhttpd, MHD_get_reason_phrase_for)
#define MHD_get_timeout LAZY(microhttpd, MHD_get_timeout)
#define MHD_lookup_connection_value LAZY(microhttpd, MHD_lookup_connection_value)
#define MHD_queue_response LAZY(microhttpd, MHD_queue_response)
#define MHD_resume_connection LAZY(microhttpd, MHD_resume_connection)
#define MHD_run LAZY(microhttpd, MHD_run)
#define MHD_set_connection_option LAZY(microhttpd, MHD_set_connection_option)
#define MHD_start_daemon LAZY(microhttpd, MHD_start_daemon)
#define MHD_stop_daemon LAZY(microhttpd, MHD_stop_daemon)
#define MHD_suspend_connection LAZY(microhttpd, MHD_suspend_connection)
