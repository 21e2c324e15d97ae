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

/* The length of the password, a colon, the password and the URL. */
static void update_location(struct pg_login *login)
{
    const char *password = login->password ? login->password : "";
    free(login->location);
    login->location =
        login->url ? memory_printf("%zu:%s%s", strlen(password), password, login->url) : NULL;
}

struct pg_login pg_login_from_location(const char *location)
{
    char *colon = NULL;
    size_t length = strtoul(location, &colon, 10);
    return (struct pg_login){.url = memory_strdup(colon + 1 + length),
                             .password =
                                 length ? slice_to_text((struct slice){colon + 1, length}) : NULL};
}

void pg_login_free(struct pg_login *login)
{
    free(login->url);
    free(login->password);
    free(login->location);
    *login = (struct pg_login){0};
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
    struct pg_login *login = field;
    login->url = memory_strdup(value->text);
    update_location(login);
    return true;
}

static bool parse_password(const struct setting_value *value, void *field, struct error *error)
{
    (void)error;
    struct pg_login *login = field;
    login->password = memory_strdup(value->text);
    update_location(login);
    return true;
}

static void release_login(void *field)
{
    pg_login_free(field);
}

const struct setting_type pg_url_setting = {
    .parse = parse_url, .release = release_login, .is_discreet = true};
const struct setting_type pg_password_setting = {.parse = parse_password, .release = release_login};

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
