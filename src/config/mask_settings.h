/* Reads the [mask] sections. */
#pragma once

#include "config/setting.h"
#include "record/mask/mask.h"

extern const struct setting mask_settings[];

/* Adds a mask to the list, which is to be released whether or not there were problems. */
void mask_settings_read(struct mask_list *list, const struct section *section, const char *base,
                        struct problems *problems);
void mask_settings_release(struct mask_list *list);

/*
 * Gives each mask the counters of the mask with the same name in `earlier`, so that they survive a
 * reload.
 */
void mask_settings_carry_counts(struct mask_list list, struct mask_list earlier);
