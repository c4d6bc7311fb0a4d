// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/util.h"
#include "nccl/sysfs.h"

#define WORD_MAX	64
#define RDMA_DEVICE	"%s/class/infiniband/%s"
/* A GID table has up to 1,024 entries, and the kernel fills the lowest that is free. */
#define GID_GAP_MAX	16
#define VENDOR_NVIDIA	0x10de
#define CLASS_DISPLAY	0x03

static __printf(1, 2) bool exists(const char *fmt, ...)
{
	char path[PATH_MAX];
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(path, sizeof(path), fmt, ap);
	va_end(ap);
	return !access(path, F_OK);
}

/* The file's first line, which is empty if it cannot be read. */
static const char *read_word(char word[WORD_MAX], const char *dir, const char *name)
{
	char path[PATH_MAX];
	ssize_t len = 0;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		len = read(fd, word, WORD_MAX - 1);
		close(fd);
	}
	word[len > 0 ? len : 0] = '\0';
	word[strcspn(word, "\n")] = '\0';
	return word;
}

static long read_number(const char *dir, const char *name, long otherwise)
{
	char word[WORD_MAX];

	return *read_word(word, dir, name) ? strtol(word, NULL, 0) : otherwise;
}

bool sysfs_is_soft(const char *root, const char *device)
{
	return exists(RDMA_DEVICE "/parent", root, device);
}

bool sysfs_is_channel_adapter(const char *root, const char *device)
{
	char dir[SYSFS_PATH_MAX];

	snprintf(dir, sizeof(dir), RDMA_DEVICE, root, device);
	return read_number(dir, "node_type", 1) == 1;
}

bool sysfs_has_port(const char *root, const char *device, unsigned int number)
{
	return exists(RDMA_DEVICE "/ports/%u", root, device, number);
}

uint32_t sysfs_mbps(const char *root, const struct stripe_port *port)
{
	char dir[SYSFS_PATH_MAX];

	snprintf(dir, sizeof(dir), RDMA_DEVICE "/ports/%u", root, port->device, port->number);
	return 1000 * (uint32_t)read_number(dir, "rate", 0);
}

/* The first GID that is the interface's, or -1. VLANs and macvlans have theirs after the port's. */
static int first_gid(const char *port_dir, const char *ifname)
{
	char name[WORD_MAX], word[WORD_MAX];

	for (int i = 0, gap = 0; gap < GID_GAP_MAX; i++) {
		snprintf(name, sizeof(name), "gid_attrs/ndevs/%d", i);
		if (!strcmp(read_word(word, port_dir, name), ifname))
			return i;
		gap = *word ? 0 : gap + 1;
	}
	return -1;
}

/* InfiniBand's GIDs name no interface. IPoIB's is on the same PCI function, and has its port. */
static bool is_ipoib_of(const char *root, const char *ifname, const struct stripe_port *port)
{
	char dir[SYSFS_PATH_MAX];

	snprintf(dir, sizeof(dir), "%s/class/net/%s", root, ifname);
	return exists("%s/pkey", dir) && exists("%s/device/infiniband/%s", dir, port->device) &&
	       read_number(dir, "dev_port", 0) + 1 == port->number;
}

/* dir ends in DEVICE/ports/NUMBER. */
static void name_port(const char *root, const char *dir, struct stripe_port *port)
{
	const char *device = dir + strlen(root) + strlen("/class/infiniband/");

	snprintf(port->device, sizeof(port->device), "%.*s", (int)strcspn(device, "/"), device);
	port->number = strtoul(strrchr(dir, '/') + 1, NULL, 10);
}

/*
 * Hardware goes before Soft-RoCE on the same port. Among the rest the lowest GID wins, since a
 * container's macvlan on another port may have the same name.
 */
bool sysfs_port_of(const char *root, const char *ifname, struct stripe_port *port)
{
	char pattern[SYSFS_PATH_MAX];
	long best = LONG_MAX;
	glob_t dirs = {};

	snprintf(pattern, sizeof(pattern), RDMA_DEVICE "/ports/*", root, "*");
	glob(pattern, 0, NULL, &dirs);
	for (size_t i = 0; i < dirs.gl_pathc; i++) {
		struct stripe_port candidate = *port;
		long rank;

		name_port(root, dirs.gl_pathv[i], &candidate);
		rank = is_ipoib_of(root, ifname, &candidate) ? 0 :
		       first_gid(dirs.gl_pathv[i], ifname);
		if (rank < 0)
			continue;
		rank += sysfs_is_soft(root, candidate.device) ? UINT16_MAX : 0;
		if (rank < best) {
			best = rank;
			*port = candidate;
		}
	}
	globfree(&dirs);
	return best != LONG_MAX;
}

bool sysfs_has_peer_memory(const char *root)
{
	return exists("%s/module/nvidia_peermem/version", root) ||
	       exists("%s/kernel/mm/memory_peers/nv_mem/version", root) ||
	       exists("%s/kernel/mm/memory_peers/nv_mem_nc/version", root);
}

static void read_place(const char *link, struct pci_place *place)
{
	char path[PATH_MAX];

	*place = (struct pci_place){ .node = -1 };
	if (!realpath(link, path) || strlen(path) >= sizeof(place->path))
		return;
	/* A scalable function lies below the PCI function that it is part of. */
	for (char *slash; (slash = strrchr(path, '/')) && !exists("%s/vendor", path);)
		*slash = '\0';
	str_copy(place->path, path, sizeof(place->path));
	place->node = (int)read_number(place->path, "numa_node", -1);
}

void sysfs_place(const char *root, const char *device, struct pci_place *place)
{
	char link[SYSFS_PATH_MAX];

	snprintf(link, sizeof(link), RDMA_DEVICE "/device", root, device);
	read_place(link, place);
}

unsigned int sysfs_gpus(const char *root, struct pci_place gpus[SYSFS_GPUS_MAX])
{
	char pattern[SYSFS_PATH_MAX];
	unsigned int count = 0;
	glob_t dirs = {};

	snprintf(pattern, sizeof(pattern), "%s/bus/pci/devices/*", root);
	glob(pattern, 0, NULL, &dirs);
	for (size_t i = 0; i < dirs.gl_pathc && count < SYSFS_GPUS_MAX; i++)
		if (read_number(dirs.gl_pathv[i], "vendor", 0) == VENDOR_NVIDIA &&
		    read_number(dirs.gl_pathv[i], "class", 0) >> 16 == CLASS_DISPLAY)
			read_place(dirs.gl_pathv[i], &gpus[count++]);
	globfree(&dirs);
	return count;
}
