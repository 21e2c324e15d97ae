#pragma once

#include "sink/importer.h"

extern const struct importer_type store_importer;
