#include "record/mask/credential_keys.h"

#include <ctype.h>

#include "base/memory.h"
#include "record/mask/mask.h"

enum { BOTH = MASK_PASSWORD | MASK_TOKEN };

enum usage {
    ANY_ENDING,
    HEADER,
    OWN_WORD, /* must start a word, since base64 may end in so short a name */
    IN_URL    /* it is the whole name of a query's parameter */
};

/* Each name must contain one of the stems in prefilter.c. The first name that fits is used. */
static const struct name {
    const char *text;
    unsigned kinds;
    enum usage usage;
} names[] = {
    {"password", MASK_PASSWORD, ANY_ENDING},
    {"passwords", MASK_PASSWORD, ANY_ENDING},
    {"passwd", MASK_PASSWORD, ANY_ENDING},
    {"passphrase", MASK_PASSWORD, ANY_ENDING},
    {"passcode", MASK_PASSWORD, ANY_ENDING},
    {"passwort", MASK_PASSWORD, ANY_ENDING},
    {"pwd", MASK_PASSWORD, ANY_ENDING},
    {"bypass", 0, ANY_ENDING},
    {"compass", 0, ANY_ENDING},
    {"askpass", 0, ANY_ENDING},
    {"pass", MASK_PASSWORD, ANY_ENDING},
    {"bindpw", MASK_PASSWORD, ANY_ENDING},
    {"rootpw", MASK_PASSWORD, ANY_ENDING},
    {"pw", MASK_PASSWORD, OWN_WORD},
    {"psk", MASK_PASSWORD, OWN_WORD},
    {"secret", BOTH, ANY_ENDING},
    {"secrets", BOTH, ANY_ENDING},
    {"credential", BOTH, ANY_ENDING},
    {"credentials", BOTH, ANY_ENDING},
    {"secretkey", BOTH, ANY_ENDING},
    {"secretkeybase", BOTH, ANY_ENDING},
    {"basicauth", BOTH, ANY_ENDING},
    {"privatekey", BOTH, ANY_ENDING},
    {"authorization", BOTH, HEADER},
    {"cookie", MASK_TOKEN, HEADER},
    {"cookies", MASK_TOKEN, ANY_ENDING},
    {"token", MASK_TOKEN, ANY_ENDING},
    {"jwt", MASK_TOKEN, ANY_ENDING},
    {"bearer", MASK_TOKEN, ANY_ENDING},
    {"apikey", MASK_TOKEN, ANY_ENDING},
    {"apikeys", MASK_TOKEN, ANY_ENDING},
    {"accesskey", MASK_TOKEN, ANY_ENDING},
    {"accountkey", MASK_TOKEN, ANY_ENDING},
    {"appkey", MASK_TOKEN, ANY_ENDING},
    {"authkey", MASK_TOKEN, ANY_ENDING},
    {"encryptionkey", MASK_TOKEN, ANY_ENDING},
    {"licensekey", MASK_TOKEN, ANY_ENDING},
    {"masterkey", MASK_TOKEN, ANY_ENDING},
    {"sessionkey", MASK_TOKEN, ANY_ENDING},
    {"signingkey", MASK_TOKEN, ANY_ENDING},
    {"subscriptionkey", MASK_TOKEN, ANY_ENDING},
    {"xamzsignature", MASK_TOKEN, ANY_ENDING},
    {"key", MASK_TOKEN, IN_URL},
    {"auth", MASK_TOKEN, IN_URL},
    {"sig", MASK_TOKEN, IN_URL},
    {"signature", MASK_TOKEN, IN_URL},
};

/* These may follow a name, as may digits. */
static const char *const suffixes[] = {"confirmation", "confirm", "again", "repeat", "hash",
                                       "value",        "plain",   "new",   "old",    "digest",
                                       "text",         "raw",     "string"};

/* Takes `word` off the key's end, passing over the marks between words. */
static bool take_ending(struct slice *key, const char *word)
{
    size_t at = key->length;
    for (size_t left = strlen(word); left; left--) {
        while (at && (key->data[at - 1] == '_' || key->data[at - 1] == '-' ||
                      key->data[at - 1] == '.' || key->data[at - 1] == ' '))
            at--;
        if (at == 0 || tolower((unsigned char)key->data[--at]) != word[left - 1])
            return false;
    }
    key->length = at;
    return true;
}

struct credential_key credential_keys_find(struct slice key)
{
    while (key.length && isdigit((unsigned char)key.data[key.length - 1]))
        key.length--;
    for (size_t i = 0; i < COUNT_OF(suffixes) && !take_ending(&key, suffixes[i]);)
        i++;
    for (const struct name *name = names; name < names + COUNT_OF(names); name++) {
        struct slice rest = key;
        if (!take_ending(&rest, name->text))
            continue;
        const unsigned char *first = (const unsigned char *)key.data + rest.length;
        bool starts_word =
            rest.length == 0 || !isalpha(first[-1]) || (islower(first[-1]) && isupper(first[0]));
        if (name->usage == IN_URL ? rest.length == 0 : name->usage != OWN_WORD || starts_word)
            return (struct credential_key){name->kinds, name->usage == HEADER,
                                           name->usage == IN_URL};
    }
    return (struct credential_key){0};
}

bool credential_keys_holds_query(struct slice key)
{
    return take_ending(&key, "query") || take_ending(&key, "querystring");
}
