/* libcurl, loaded at its first call. */
#pragma once

#include <curl/curl.h>

#include "library/library.h"

/* libcurl's header makes macros of these, to check their arguments. */
#undef curl_easy_getinfo
#undef curl_easy_setopt

#define curl_easy_cleanup LAZY(curl, curl_easy_cleanup)
#define curl_easy_getinfo LAZY(curl, curl_easy_getinfo)
#define curl_easy_init LAZY(curl, curl_easy_init)
#define curl_easy_setopt LAZY(curl, curl_easy_setopt)
#define curl_easy_strerror LAZY(curl, curl_easy_strerror)
#define curl_easy_unescape LAZY(curl, curl_easy_unescape)
#define curl_free LAZY(curl, curl_free)
#define curl_getdate LAZY(curl, curl_getdate)
#define curl_global_init LAZY(curl, curl_global_init)
#define curl_multi_add_handle LAZY(curl, curl_multi_add_handle)
#define curl_multi_cleanup LAZY(curl, curl_multi_cleanup)
#define curl_multi_info_read LAZY(curl, curl_multi_info_read)
#define curl_multi_init LAZY(curl, curl_multi_init)
#define curl_multi_perform LAZY(curl, curl_multi_perform)
#define curl_multi_poll LAZY(curl, curl_multi_poll)
#define curl_multi_remove_handle LAZY(curl, curl_multi_remove_handle)
#define curl_multi_wakeup LAZY(curl, curl_multi_wakeup)
#define curl_slist_append LAZY(curl, curl_slist_append)
#define curl_slist_free_all LAZY(curl, curl_slist_free_all)
