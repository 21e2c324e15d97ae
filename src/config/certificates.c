#include "config/certificates.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/notice.h"
#include "config/ini_line.h"
#include "net/tls.h"

#define WARNING_TIME (14 * DAY)

/* Two kinds, so that the log tells of the change from one to the other. */
#define EXPIRING "certificate_expiring"
#define EXPIRED "certificate_expired"

void certificate_list_add(struct certificate_list *list, const struct section *section,
                          const char *base, const char *key, const char *name)
{
    const struct ini_entry *entry = section_find(section, key);
    struct certificate found = {.key = key, .place = entry ? entry->place : section->place};
    found.path = *name == '/' ? memory_strdup(name) : memory_printf("%s/%s", base, name);
    struct stat status;
    if (stat(found.path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !tls_find_expiry(found.path, &found.expiry)) {
        free(found.path);
        return;
    }
    found.section = section->name ? memory_printf("%s %s", section->kind, section->name)
                                  : memory_strdup(section->kind);
    list->items = memory_resize(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count++] = found;
}

void certificate_list_add_tls(struct certificate_list *list, const struct section *section,
                              const char *base)
{
    static const char *const keys[] = {"cert", "ca"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct ini_entry *entry = section_find(section, keys[i]);
        char *name = entry ? ini_line_unquote(slice_from_text(entry->value)) : NULL;
        if (name)
            certificate_list_add(list, section, base, keys[i], name);
        free(name);
    }
}

void certificate_list_free(struct certificate_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].section);
        free(list->items[i].path);
    }
    free(list->items);
    *list = (struct certificate_list){0};
}

/* The kind of warning that the certificate deserves, or NULL. */
static const char *kind_of(const struct certificate *certificate)
{
    int64_t left = certificate->expiry - clock_wall();
    if (left > WARNING_TIME)
        return NULL;
    return left < 0 ? EXPIRED : EXPIRING;
}

bool certificate_check(const struct certificate *certificate, struct error *error)
{
    const char *kind = kind_of(certificate);
    if (!kind)
        return true;
    char date[sizeof "yyyy-mm-dd hh:mm UTC"] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){certificate->expiry / SECOND}, &parts))
        strftime(date, sizeof date, "%F %R UTC", &parts);
    return error_set(error, "a certificate in %s, the %s of [%s], %s on %s; renew it, and reload",
                     certificate->path, certificate->key, certificate->section,
                     strcmp(kind, EXPIRED) == 0 ? "expired" : "expires", date);
}

void certificate_list_review(const struct certificate_list *list)
{
    struct notice_list stale = notice_list_take();
    for (size_t i = 0; i < list->count; i++) {
        const struct certificate *certificate = &list->items[i];
        struct error warning;
        const char *kind = kind_of(certificate);
        if (!kind || certificate_check(certificate, &warning))
            continue;
        char *subject = memory_printf("%s %s", certificate->section, certificate->key);
        notice_raise(kind, subject, "%s", warning.text);
        for (size_t j = 0; j < stale.count; j++) {
            struct notice *notice = &stale.items[j];
            if (strcmp(notice->kind, kind) == 0 && strcmp(notice->subject, subject) == 0)
                notice->kind = "";
        }
        free(subject);
    }
    for (size_t i = 0; i < stale.count; i++) {
        const struct notice *notice = &stale.items[i];
        if (strcmp(notice->kind, EXPIRING) == 0 || strcmp(notice->kind, EXPIRED) == 0)
            notice_withdraw(notice->kind, notice->subject);
    }
    notice_list_free(&stale);
}
