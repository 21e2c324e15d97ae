/* The part of `logpond explain` that shows what each rule does to a record. */
#pragma once

#include "record/rule/rule.h"

/* Applies the rules to one record, and appends each one's verdict and changes. */
void explain_rules(const struct rule_list *rules, struct rule_subjects subject,
                   struct rule_scratch *scratch, struct buffer *out);
