#include "sink/postgresql/pg_url.h"

#include <stdlib.h>

#include "base/memory.h"
#include "library/postgresql.h"

/* A bare @ or / in a password moves the rest of it to where libpq's messages would show it. */
static bool is_misplaced(const PQconninfoOption *option)
{
    if (!option->val || !option->val[0])
        return false;
    if (strcmp(option->keyword, "port") == 0)
        return option->val[strspn(option->val, "0123456789, ")] != '\0';
    if (strcmp(option->keyword, "host") == 0) /* one that starts with @ is an abstract socket */
        return strchr(option->val + 1, '@');
    return strcmp(option->keyword, "dbname") == 0 && strchr(option->val, '@');
}

static bool parse_url(const struct setting_value *value, void *field, struct error *error)
{
    /* libpq's own explanation quotes the URL. */
    PQconninfoOption *options = PQconninfoParse(value->text, NULL);
    bool sound = options;
    for (const PQconninfoOption *option = options; sound && option->keyword; option++)
        sound = !is_misplaced(option);
    PQconninfoFree(options);
    if (!sound)
        return error_set(error, "the URL is malformed, or has an option that libpq does not know; "
                                "write it like postgresql://USER@HOST:5432/DATABASE, and give a "
                                "password that has punctuation in the key \"password\"");
    *(char **)field = memory_strdup(value->text);
    return true;
}

static void release_url(void *field)
{
    free(*(char **)field);
}

const struct setting_type pg_url_setting = {
    .parse = parse_url, .release = release_url, .is_discreet = true};

void pg_url_claim_certificates(const char *url, struct sink_claims *claims)
{
    static const char *const keys[] = {"sslcert", "sslrootcert"};
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    for (const PQconninfoOption *option = options; option && option->keyword; option++) {
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            if (strcmp(option->keyword, keys[i]) == 0)
                sink_claims_add_certificate(claims, keys[i], option->val);
        }
    }
    PQconninfoFree(options);
}
