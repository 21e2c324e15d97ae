/* Reads the [rule] sections. */
#pragma once

#include "config/setting.h"
#include "record/rule/rule.h"

extern const struct setting rule_settings[];

/* Adds the section's rule to the list, even if it has mistakes. Returns whether it has none. */
bool rule_settings_read(struct rule_list *rules, const struct section *section,
                        struct problems *problems);
