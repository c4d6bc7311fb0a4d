// SPDX-License-Identifier: GPL-2.0
/* Attaches an XDP program that passes everything to each DEVICE, until it is killed.
 * Before Linux 5.13, only that makes a veth receive as a NIC does, with GRO.
 */
#include <err.h>
#include <linux/bpf.h>
#include <net/if.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct bpf_insn pass[] = {
	{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0, .imm = XDP_PASS },
	{ .code = BPF_JMP | BPF_EXIT },
};

int main(int argc, char **argv)
{
	/* Being static, they have no bytes that are not zero but those that are set. */
	static union bpf_attr load, link;
	int program;

	load.prog_type = BPF_PROG_TYPE_XDP;
	load.insn_cnt = sizeof(pass) / sizeof(*pass);
	load.insns = (uintptr_t)pass;
	load.license = (uintptr_t)"GPL";
	program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	if (program < 0)
		err(1, "cannot load the program");
	link.link_create.prog_fd = program;
	link.link_create.attach_type = BPF_XDP;
	for (int i = 1; i < argc; i++) {
		link.link_create.target_ifindex = if_nametoindex(argv[i]);
		if (syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link)) < 0)
			err(1, "cannot attach it to %s", argv[i]);
	}
	puts("attached");
	fflush(stdout);
	pause();
	return 0;
}
