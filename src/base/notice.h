/* Standing warnings: what is wrong now, or will be soon, though records still flow. Each is logged
 * when it is raised, and shows in the status until it is withdrawn. Any thread may call. */
#pragma once

#include "base/buffer.h"

/* `kind` is a constant word such as "clock", and `subject` tells notices of one kind apart: a
 * sink's name, say, or "". Raising one that stands changes its text, and logs nothing. */
void notice_raise(const char *kind, const char *subject, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void notice_withdraw(const char *kind, const char *subject);

struct notice {
    const char *kind;
    char *subject;
    char *text;
};

struct notice_list {
    struct notice *items;
    size_t count;
};

/* A copy of those that stand, the oldest first. */
struct notice_list notice_list_take(void);

/* Adds a warning to the copy alone, and logs nothing. */
void notice_list_add(struct notice_list *list, const char *kind, const char *subject,
                     const char *text);
void notice_list_free(struct notice_list *list);
