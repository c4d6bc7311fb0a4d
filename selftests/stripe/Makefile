# SPDX-License-Identifier: GPL-2.0
# Builds these in $(B)/stripe:
#
#   tests    the seeded schedules and the directed tests, under ASan and UBSan; "make run"
#   measure  the figures of "make bench"
#   cost     one more of them, for callgrind; not built by default

override B := $(abspath $(or $(B),../../build))/stripe
Q := $(if $(filter 1,$(V)),,@)

.DELETE_ON_ERROR:
.PHONY: all run tests measure cost

all: tests measure
tests measure cost: %: $(B)/%

include engine.mk

FAST := $(CC) -O2 -g
CHECKED := $(CC) -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

$(eval $(call stripe_rules,$(B)/fast,$(FAST)))
$(eval $(call stripe_rules,$(B)/checked,$(CHECKED)))

TEST_PARTS := main promise schedule setup calls pair planes flushes streams

$(B)/tests: $(call stripe_objects,$(B)/checked,$(TEST_PARTS))
	$(Q)$(CHECKED) -o $@ $^

$(B)/measure $(B)/cost: $(B)/%: $(call stripe_objects,$(B)/fast) $(B)/fast/%.o
	$(Q)$(FAST) -o $@ $^

run: tests
	@$(B)/tests $(CASES)
