#include "base/instance.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"

static char name[17];

static void choose_name(void)
{
    uint64_t number = 0;
    random_fill(&number, sizeof number);
    snprintf(name, sizeof name, "%016" PRIx64, number);
}

const char *instance_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_name);
    return name;
}
