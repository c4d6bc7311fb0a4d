# SPDX-License-Identifier: GPL-2.0
# Builds the programs and the NCCL plugin in $(B). WERROR=1 makes warnings fatal.

include $(dir $(lastword $(MAKEFILE_LIST)))common.mk

PROGRAMS := $(addprefix $(B)/,mpctl mpnicd mpnic-rdma-bench)
PLUGIN := $(B)/libnccl-net-mpnic.so

all: $(PROGRAMS) $(PLUGIN)

$(B)/mpctl: $(call objects,mpctl) $(LIB)
	$(call link,$(MPCTL_PKGS))

$(B)/mpnicd: $(call objects,mpnicd) $(LIB)
	$(call link,$(MPNICD_PKGS))

# It finds the plugin beside itself too, as in $(B).
$(B)/mpnic-rdma-bench: private override LDLIBS += -Wl,--enable-new-dtags,-rpath,'$$ORIGIN'
$(B)/mpnic-rdma-bench: $(call objects,rdma-bench) $(LIB)
	$(call link,json-c)

$(PLUGIN): $(PLUGIN_OBJECTS) nccl/exports.map
	@echo "  LD      $(notdir $@)"
	$(Q)$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -o $@ $(PLUGIN_OBJECTS) -Wl,-soname,$(notdir $@) \
		-Wl,--version-script,nccl/exports.map -Wl,-z,defs -Wl,-z,relro -Wl,-z,now \
		-Wl,--as-needed $(shell $(PKG_CONFIG) --libs libibverbs)

plugin: $(PLUGIN) $(B)/mpnic-rdma-bench

# For tools that parse the source, such as clang-tidy.
cflags:
	@echo $(ALL_CPPFLAGS)

clean:
	rm -rf $(OBJ) $(PROGRAMS) $(PLUGIN)

.PHONY: all plugin cflags clean
