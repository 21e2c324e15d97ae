#include "base/notice.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/diag.h"
#include "base/error.h"
#include "base/memory.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct notice_list standing;

static struct notice *find(const char *kind, const char *subject)
{
    for (size_t i = 0; i < standing.count; i++) {
        struct notice *notice = &standing.items[i];
        if (strcmp(notice->kind, kind) == 0 && strcmp(notice->subject, subject) == 0)
            return notice;
    }
    return NULL;
}

void notice_list_add(struct notice_list *list, const char *kind, const char *subject,
                     const char *text)
{
    list->items = memory_resize(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (struct notice){kind, memory_strdup(subject), memory_strdup(text)};
}

void notice_raise(const char *kind, const char *subject, const char *format, ...)
{
    struct error message;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&mutex);
    struct notice *known = find(kind, subject);
    if (known) {
        free(known->text);
        known->text = memory_strdup(message.text);
    } else {
        notice_list_add(&standing, kind, subject, message.text);
    }
    pthread_mutex_unlock(&mutex);
    if (!known)
        diag(DIAG_WARNING, "%s", message.text);
}

void notice_withdraw(const char *kind, const char *subject)
{
    pthread_mutex_lock(&mutex);
    struct notice *notice = find(kind, subject);
    if (notice) {
        free(notice->subject);
        free(notice->text);
        const struct notice *last = &standing.items[--standing.count];
        memmove(notice, notice + 1, (size_t)(last - notice) * sizeof *notice);
    }
    pthread_mutex_unlock(&mutex);
}

struct notice_list notice_list_take(void)
{
    struct notice_list copy = {0};
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < standing.count; i++)
        notice_list_add(&copy, standing.items[i].kind, standing.items[i].subject,
                        standing.items[i].text);
    pthread_mutex_unlock(&mutex);
    return copy;
}

void notice_list_free(struct notice_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].subject);
        free(list->items[i].text);
    }
    free(list->items);
    *list = (struct notice_list){0};
}
