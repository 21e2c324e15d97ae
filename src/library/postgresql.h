/* libpq, loaded at its first call. */
#pragma once

#include <libpq-fe.h>

#include "library/library.h"

#define PQclear LAZY(pq, PQclear)
#define PQconnectPoll LAZY(pq, PQconnectPoll)
#define PQconnectStartParams LAZY(pq, PQconnectStartParams)
#define PQconninfo LAZY(pq, PQconninfo)
#define PQconninfoFree LAZY(pq, PQconninfoFree)
#define PQconninfoParse LAZY(pq, PQconninfoParse)
#define PQconsumeInput LAZY(pq, PQconsumeInput)
#define PQerrorMessage LAZY(pq, PQerrorMessage)
#define PQfinish LAZY(pq, PQfinish)
#define PQflush LAZY(pq, PQflush)
#define PQgetResult LAZY(pq, PQgetResult)
#define PQgetvalue LAZY(pq, PQgetvalue)
#define PQisBusy LAZY(pq, PQisBusy)
#define PQlibVersion LAZY(pq, PQlibVersion)
#define PQntuples LAZY(pq, PQntuples)
#define PQparameterStatus LAZY(pq, PQparameterStatus)
#define PQputCopyData LAZY(pq, PQputCopyData)
#define PQputCopyEnd LAZY(pq, PQputCopyEnd)
#define PQresultErrorField LAZY(pq, PQresultErrorField)
#define PQresultStatus LAZY(pq, PQresultStatus)
#define PQsendQuery LAZY(pq, PQsendQuery)
#define PQsendQueryParams LAZY(pq, PQsendQueryParams)
#define PQserverVersion LAZY(pq, PQserverVersion)
#define PQsetNoticeProcessor LAZY(pq, PQsetNoticeProcessor)
#define PQsetnonblocking LAZY(pq, PQsetnonblocking)
#define PQsocket LAZY(pq, PQsocket)
#define PQstatus LAZY(pq, PQstatus)
#define PQtransactionStatus LAZY(pq, PQtransactionStatus)
