// Sends three records to HOST:PORT through ACE's own remote logging.
#include <ace/Log_Msg.h>
#include <cstdio>

int main(int argc, char *argv[])
{
    if (argc != 2) {
        std::fprintf(stderr, "usage: %s HOST:PORT\n", argv[0]);
        return 2;
    }
    if (ACE_LOG_MSG->open("ace_client", ACE_Log_Msg::LOGGER, argv[1]) == -1) {
        std::perror(argv[1]);
        return 1;
    }
    ACE_DEBUG((LM_INFO, "hello\n"));
    ACE_DEBUG((LM_WARNING, "disk %d%% full", 91));
    ACE_ERROR((LM_ERROR, "two\nlines caf\xc3\xa9\n"));
    return 0;
}
