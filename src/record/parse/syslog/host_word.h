/* Weighs whether a word in a syslog header names a host. Senders leave the host out at will, so the
 * word in its place may as well start the message. */
#pragma once

#include "base/slice.h"

/* An IP address, or a name with a digit, a dot, a hyphen or an underscore. */
bool host_word_is_evident(struct slice word);

/* Java's "pool-1-thread-1" or "http-nio-8080-exec-1" */
bool host_word_names_thread(struct slice word);

/* The level in F5's "notice", busybox's "daemon.info", AIX's "auth|security:info", Monolog's
 * "shop.INFO" or ESXi's "In(14)". Empty for any other word, such as "example.info". */
struct slice host_word_level(struct slice word);

/* For a word between a time and a tag. It is a host unless the two read like "Disk error:". */
bool host_word_fits_tag(struct slice word, struct slice app, bool has_pid);

/* For a word between a time and a message with no tag. Where a host `is_expected`, any uncommon
 * word in lower case will do. */
bool host_word_fits_message(struct slice word, struct slice message, bool is_expected);

/* Whether `text` starts in a device's own format, which no sentence leads up to: CEF, LEEF, a code
 * such as %LINK-3-UPDOWN, or comma-separated values. */
bool host_word_starts_event(struct slice text);
