# SPDX-License-Identifier: GPL-2.0
obj-m += mpnic.o

mpnic-y := kernel/main.o
mpnic-y += $(addprefix kernel/netlink/, \
	accel.o command.o dump.o event.o family.o link.o load.o policy.o probe.o)
mpnic-y += $(addprefix kernel/dev/, \
	accel.o claim.o divert.o \
	device.o ethtool.o flow.o gro.o identity.o plane.o pods.o port.o receive.o socket.o summary.o)
mpnic-y += $(addprefix kernel/discovery/, \
	addresses.o announce.o derive.o directory.o fanout.o fdb.o filter.o flood.o handshake.o \
	listed.o question.o registry.o relay.o tag.o traffic.o)
mpnic-y += $(addprefix kernel/transport/, \
	ack.o cell.o channel.o channels.o congestion.o copy.o fq.o inlet.o loss.o piece.o \
	receiver.o rehash.o reorder.o schedule.o sender.o transmit.o)
mpnic-y += $(addprefix kernel/path/, \
	aim.o echo.o health.o load.o output.o packet.o path.o ping.o probe.o underlay.o)
mpnic-y += $(addprefix kernel/lib/, frame.o keyring.o stats.o)

ccflags-y += -I$(src)/kernel -I$(obj)
# Linux before 5.18 is written in C89.
ccflags-y += $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)
# RHEL sets this. A new warning must not leave a host without its module after an upgrade.
ccflags-$(CONFIG_WERROR) += $(if $(filter -Werror,$(KCFLAGS)),,-Wno-error)

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $< $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) \
		  $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) > $@

$(obj)/probed.h: $(src)/scripts/make/compat-probe.sh FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/, $(mpnic-y)): $(obj)/probed.h
targets += probed.h
clean-files += probed.h
