# SPDX-License-Identifier: GPL-2.0
# Flags and rules that the programs and their unit tests share.

DAEMON := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))
TOP := $(abspath $(DAEMON)/..)
B ?= $(TOP)/build
OBJ := $(B)/obj
LIB := $(OBJ)/lib.a

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

# lib/ is an archive and libraries are linked as needed, so that mpctl does not
# load at each start what only the daemon uses.
LIB_PKGS := libmnl libnl-route-3.0 json-c
MPCTL_PKGS := $(LIB_PKGS) ncursesw smartcols
MPNICD_PKGS := $(LIB_PKGS) libibverbs libsodium libsystemd
ALL_PKGS := $(sort $(MPCTL_PKGS) $(MPNICD_PKGS))

PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
PKG_CFLAGS := $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(ALL_PKGS))))
VERSION_FILE := $(wildcard $(TOP)/kernel/lib/base.h)
VERSION := $(shell sed -n 's/^.define MPNIC_VERSION[[:space:]]*"\(.*\)"/\1/p' /dev/null $(VERSION_FILE))
ALL_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -DMPNIC_VERSION=\"$(or $(VERSION),unknown)\" \
	-I$(DAEMON) -I$(TOP) -include lib/util/glibc.h $(PKG_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS := -Wall -Wextra -Wno-unused-parameter -Wshadow -Wmissing-prototypes \
	-Wstrict-prototypes $(if $(filter 1,$(WERROR)),-Werror) $(CFLAGS)

Q := $(if $(filter 1,$(V)),,@)
objects = $(patsubst $(DAEMON)/%.c,$(OBJ)/%.o,$(wildcard $(DAEMON)/$(1)/*.c $(DAEMON)/$(1)/*/*.c))

# All that goes into the NCCL plugin, and so is GPL-2.0 OR MIT.
PLUGIN_SOURCES := $(wildcard $(DAEMON)/nccl/*.c $(DAEMON)/stripe/*.c) $(DAEMON)/lib/util/util.c
PLUGIN_OBJECTS := $(patsubst $(DAEMON)/%.c,$(OBJ)/%.o,$(PLUGIN_SOURCES))
$(PLUGIN_OBJECTS): private ALL_CFLAGS += -fPIC -fno-semantic-interposition

define link
@echo "  LD      $(notdir $@)"
$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) -Wl,--as-needed \
	$(shell $(PKG_CONFIG) --libs $(1)) -lcsv -lm $(LDLIBS)
endef

$(OBJ)/%.o: $(DAEMON)/%.c $(DAEMON)/common.mk $(VERSION_FILE)
	@echo "  CC      daemon/$*.o"
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

$(LIB): $(call objects,lib)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

-include $(wildcard $(OBJ)/*/*.d $(OBJ)/*/*/*.d)
