# SPDX-License-Identifier: GPL-2.0
# Builds the module's protocol code for user space, with the shim below it and host.c around
# it. $(call module_rules,DIR,COMPILER) compiles into DIR, and $(call module_objects,DIR) names
# the objects. Any other file of this folder or of the caller's is DIR/NAME.o.

SIM := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
MODULE_SRC := $(abspath $(or $(MPNIC_SRC),$(SIM)/../..))/kernel

# What deals with devices, routes and netlink is left out.
MODULE_FILES := $(filter-out path/output.c transport/inlet.c discovery/derive.c \
	discovery/addresses.c, \
	$(patsubst $(MODULE_SRC)/%,%,$(wildcard \
		$(addprefix $(MODULE_SRC)/,lib/*.c path/*.c transport/*.c discovery/*.c dev/receive.c))))
MODULE_HEADERS := $(wildcard $(addprefix $(MODULE_SRC)/,*.h */*.h))
SHIM_FILES := $(patsubst $(SIM)/%,%,$(wildcard $(SIM)/shim/*.c))
HOST_FILES := host.c host_io.c host_inspect.c frame.c
MADE := $(B)/include

# Like the kernel, this lets signed numbers wrap and words lie unaligned.
MODULE_FLAGS := -std=gnu11 -Wall -Werror=implicit-function-declaration \
	-Wno-address-of-packed-member -Wno-pointer-sign $(if $(filter 1,$(WERROR)),-Werror) \
	-fno-strict-aliasing -fwrapv -include $(SIM)/shim/kernel.h -iquote $(MODULE_SRC) \
	-iquote $(SIM) -idirafter $(MADE) -MMD -MP
MODULE_LIBS := -lsodium -lm

module_objects = $(patsubst %.c,$(1)/%.o,$(MODULE_FILES:%=kernel/%) $(SHIM_FILES) $(HOST_FILES))

define module_rules
$(1)/kernel/%.o: $(MODULE_SRC)/%.c | $(MADE)/counters.h
	@mkdir -p $$(@D)
	$$(Q)$(2) $$(MODULE_FLAGS) -c -o $$@ $$<

$(1)/%.o: $(CURDIR)/%.c | $(MADE)/counters.h
	@mkdir -p $$(@D)
	$$(Q)$(2) $$(MODULE_FLAGS) -c -o $$@ $$<

$(1)/%.o: $(SIM)/%.c | $(MADE)/counters.h
	@mkdir -p $$(@D)
	$$(Q)$(2) $$(MODULE_FLAGS) -c -o $$@ $$<

-include $$(wildcard $(1)/*.d $(1)/*/*.d $(1)/*/*/*.d)
endef

# Each kernel header that the system lacks becomes an empty file. The counters are listed
# for host_inspect.c; a plane's hides the device's of the same name.
$(MADE)/counters.h: $(MODULE_SRC)/../uapi/mpnic.h $(MODULE_HEADERS) $(MODULE_FILES:%=$(MODULE_SRC)/%)
	$(Q)sed -n 's/^#include <\(.*\)>/\1/p' $^ | sort -u | while read -r header; do \
		[ -e $(@D)/$$header ] || install -D -m 644 /dev/null $(@D)/$$header; done
	$(Q)sed -nE 's/^\tMPNIC_A_(DEV|PLANE)_STATS_([A-Z_]+),/\1(\2, \L\2)/p' $< | \
		sort -s -r -k 1.1,1.1 | awk '!seen[$$2]++' >$@
