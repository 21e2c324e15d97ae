/* Finds the numbers of payment cards. */
#pragma once

#include "record/mask/secrets.h"

/* Marks the card that starts at the digit `at`, if there is one. */
void cards_find(struct secrets *secrets, size_t at);

/* Marks what may be the first half of a card at the end of the text. */
void cards_find_cut(struct secrets *secrets);
