/* The home folders that stand in for the user's in the sandbox. Ordinary steps share one that
 * lasts. test.prepare has its own, so that a clean trial can start from a copy of what it alone
 * wrote. */
#pragma once

#include "slot.h"

#define BB_HOME_LASTING "home"
#define BB_HOME_PREPARED "prepared-home"
#define BB_HOME_CLEAN "clean-home"

/* Copies what test.prepare wrote into the lasting home, and gives that to the next steps. */
int bb_home_share_prepared(struct bb_slot *slot, struct bb_error *err);
/* Gives the next steps an empty home or, with `prepared`, the one that test.prepare left. */
int bb_home_use_clean(struct bb_slot *slot, bool prepared, struct bb_error *err);
