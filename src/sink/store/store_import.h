/* Lets `logpond import` write records into a store. */
#pragma once

#include "sink/importer.h"

extern const struct importer_type store_importer;
