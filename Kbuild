# SPDX-License-Identifier: GPL-2.0
obj-m += mpnic.o

mpnic-y := $(addprefix kernel/, \
	main.o link.o device.o ethtool.o netlink.o command.o dump.o event.o \
	plane.o port.o census.o socket.o peer.o fdb.o listed.o \
	receive.o gro.o deliver.o output.o tag.o hello.o flood.o derive.o \
	session.o send.o balance.o window.o repair.o keep.o path.o probe.o \
	scout.o reorder.o ack.o segment.o stats.o)

# The property tests are a module of their own, never installed.
ifneq ($(MPNIC_TESTS),)
obj-m += mpnic_test.o
mpnic_test-y := $(addprefix kernel/tests/, core.o sim.o suite.o)
endif

ccflags-y += -I$(src)/kernel -I$(obj)

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $< $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
		  $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) > $@

$(obj)/probed.h: $(src)/scripts/compat-probe.sh FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/, $(mpnic-y) $(mpnic_test-y)): $(obj)/probed.h
targets += probed.h
clean-files += probed.h
