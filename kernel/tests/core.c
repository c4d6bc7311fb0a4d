// SPDX-License-Identifier: GPL-2.0
/* The code under test. Kbuild links no object into two modules. */
#include "sim.h"

#include "../ack.c"
#include "../balance.c"
#include "../keep.c"
#include "../path.c"
#include "../probe.c"
#include "../reorder.c"
#include "../repair.c"
#include "../scout.c"
#include "../segment.c"
#include "../send.c"
#include "../session.c"
#include "../stats.c"
#include "../window.c"
