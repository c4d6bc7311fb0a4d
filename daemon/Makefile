# SPDX-License-Identifier: GPL-2.0
# Builds $(B)/mpctl and $(B)/mpnicd. WERROR=1 makes warnings fatal.

include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

PROGRAMS := $(foreach p,mpctl mpnicd,$(if $(wildcard $(p)/main.c),$(B)/$(p)))

all: $(PROGRAMS)

$(B)/mpctl: $(call objects,mpctl) $(LIB)
	$(call link,$(MPCTL_PKGS))

$(B)/mpnicd: $(call objects,mpnicd) $(LIB)
	$(call link,$(MPNICD_PKGS))

# For tools that parse the source, such as clang-tidy.
cflags:
	@echo $(ALL_CPPFLAGS)

clean:
	rm -rf $(OBJ) $(B)/mpctl $(B)/mpnicd

.PHONY: all cflags clean
