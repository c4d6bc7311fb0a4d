# SPDX-License-Identifier: GPL-2.0
# Builds these in $(B)/sim:
#
#   sim          runs one scenario; "sim --help" lists what it takes
#   sim-checked  the same under ASan and UBSan; not built by default
#   properties   the seeded properties, under both; "make run" runs them
#   threads      channels of one peer on real threads

override B := $(abspath $(or $(B),../../build))/sim
Q := $(if $(filter 1,$(V)),,@)

.DELETE_ON_ERROR:
.PHONY: all run

all: $(B)/sim $(B)/properties $(B)/threads

include module.mk

FAST := $(CC) -O2 -g
CHECKED := $(CC) -O1 -g -fsanitize=address,undefined -fno-sanitize=alignment \
	-fno-sanitize-recover=all
THREADED := $(FAST) -pthread -D_GNU_SOURCE -DSHIM_THREADS=2

$(eval $(call module_rules,$(B)/fast,$(FAST)))
$(eval $(call module_rules,$(B)/checked,$(CHECKED)))
$(eval $(call module_rules,$(B)/threaded,$(THREADED)))

MODEL := world packet port switch ring stack flow tcp
model = $(call module_objects,$(1)) $(patsubst %,$(1)/%.o,$(MODEL) $(2))

$(B)/sim: $(call model,$(B)/fast,main options fault)
	$(Q)$(FAST) -o $@ $^ $(MODULE_LIBS)

$(B)/sim-checked: $(call model,$(B)/checked,main options fault)
	$(Q)$(CHECKED) -o $@ $^ $(MODULE_LIBS)

$(B)/properties: $(call model,$(B)/checked,properties prove trial)
	$(Q)$(CHECKED) -o $@ $^ $(MODULE_LIBS)

$(B)/threads: $(filter-out %/shim/clock.o,$(call module_objects,$(B)/threaded)) \
	      $(B)/threaded/threads.o
	$(Q)$(THREADED) -o $@ $^ $(MODULE_LIBS)

run: $(B)/properties
	@$(B)/properties $(PROPERTIES)
