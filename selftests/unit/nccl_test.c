// SPDX-License-Identifier: GPL-2.0
/* What the NCCL plugin makes of a job's settings, and of hosts in a made-up sysfs. */
#include <arpa/inet.h>
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "nccl/address.h"
#include "nccl/groups.h"
#include "nccl/log.h"
#include "tap.h"

#define TEXT_MAX	2048

static char scratch[32] = "/tmp/mpnic-nccl.XXXXXX", root[64], warned[TEXT_MAX];
static char offered[STRIPE_PORTS_MAX + 8][16];
static const char *devices[ARRAY_SIZE(offered) + 1];
static unsigned int device_count;
static struct host host;
static struct planes planes;
static struct groups groups;

static __printf(5, 6) void logger(enum nccl_level level, unsigned long topics, const char *file,
				  int line, const char *fmt, ...)
{
	va_list ap;

	va_start(ap, fmt);
	if (level == NCCL_LEVEL_WARN)
		vsnprintf(warned, sizeof(warned), fmt, ap);
	va_end(ap);
}

/* A want that begins with ! is part of a refusal. */
static void check_outcome(const char *name, int err, const char *got, const char *want)
{
	if (*want != '!')
		check_str(err ? warned : got, want, name);
	else if (!check(err == -EINVAL && strstr(warned, want + 1), "%s", name))
		printf("# got '%s'\n", err ? warned : got);
	*warned = '\0';
}

static void make_parents(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
}

/* A value that begins with @ makes a link to that path. */
static __printf(2, 3) void put(const char *value, const char *fmt, ...)
{
	char path[PATH_MAX], target[PATH_MAX];
	int len = sprintf(path, "%s/", root);
	FILE *file;
	va_list ap;

	va_start(ap, fmt);
	vsnprintf(path + len, sizeof(path) - len, fmt, ap);
	va_end(ap);
	make_parents(path);
	if (*value == '@') {
		snprintf(target, sizeof(target), "%s/%s", root, value + 1);
		if (symlink(target, path))
			abort();
		return;
	}
	file = fopen(path, "w");
	fprintf(file, "%s\n", value);
	fclose(file);
}

static void new_host(void)
{
	static unsigned int count;

	snprintf(root, sizeof(root), "%s/%u", scratch, count++);
	memset(devices, 0, sizeof(devices));
	device_count = 0;
	host = (struct host){ .sysfs = root, .devices = devices };
}

/* "pci0000:00/..." from "00/01:00.0/02:00.0", as a link to it. */
static const char *pci(const char *where, int node, const char *vendor, const char *class)
{
	static char link[256];
	char number[16];

	snprintf(link, sizeof(link), "@devices/pci0000:%.2s", where);
	for (const char *step = where; (step = strchr(step, '/')); step++)
		str_append(link, sizeof(link), "/0000:%.7s", step + 1);
	snprintf(number, sizeof(number), "%d", node);
	put(number, "%s/numa_node", link + 1);
	put(vendor, "%s/vendor", link + 1);
	put(class, "%s/class", link + 1);
	put(link, "bus/pci/devices%s", strrchr(link, '/'));
	return link;
}

static void gpu(const char *where, int node)
{
	pci(where, node, "0x10de", "0x030200");
}

static void rdma_device(const char *name, const char *ifname)
{
	str_copy(offered[device_count], name, sizeof(offered[0]));
	devices[device_count] = offered[device_count];
	device_count++;
	put("1: CA", "class/infiniband/%s/node_type", name);
	put("4: ACTIVE", "class/infiniband/%s/ports/1/state", name);
	if (ifname)
		put(ifname, "class/infiniband/%s/ports/1/gid_attrs/ndevs/0", name);
}

static void soft_device(const char *name, const char *ifname)
{
	rdma_device(name, ifname);
	put(ifname, "class/infiniband/%s/parent", name);
}

static void plane(unsigned int device, unsigned int number, const char *ifname)
{
	struct module_port *port = &host.module.ports[host.module.count++];

	*port = (struct module_port){
		.device_id = device + 1, .plane = number, .ifindex = 100 + number, .here = true,
	};
	snprintf(port->ifname, sizeof(port->ifname), "mp%u", device);
	str_copy(port->name, ifname, sizeof(port->name));
}

/* The next of mlx5_0 with eth0, mlx5_1 with eth1 and so on, as a plane of an mpnic device. */
static void nic(const char *where, int node, unsigned int device, unsigned int number)
{
	char name[16], ifname[16];

	snprintf(name, sizeof(name), "mlx5_%u", device_count);
	snprintf(ifname, sizeof(ifname), "eth%u", device_count);
	rdma_device(name, ifname);
	put(pci(where, node, "0x15b3", "0x020000"), "class/infiniband/%s/device", name);
	plane(device, number, ifname);
}

/* "0=mlx5_0:1 1=rxe0:1~; 0=...", where ~ marks Soft-RoCE. */
static void check_planes(const char *name, int err, const char *want)
{
	char got[TEXT_MAX] = "";

	for (unsigned int i = 0; !err && i < planes.count; i++)
		str_append(got, sizeof(got), "%s%u=%s:%u%s",
			   !i ? "" : planes.set[i] == planes.set[i - 1] ? " " : "; ",
			   planes.ports[i].plane, planes.ports[i].device, planes.ports[i].number,
			   planes.ports[i].soft ? "~" : "");
	check_outcome(name, err, got, want);
}

static void check_found(const char *name, const char *want)
{
	check_planes(name, planes_find(&host, &planes), want);
}

/* "NEAR/ALL ...", as masks of ports. */
static void check_groups(const char *name, const char *want)
{
	int err = planes_find(&host, &planes);
	char got[TEXT_MAX] = "";

	groups_make(root, &planes, false, &groups);
	for (unsigned int i = 0; i < groups.count; i++)
		str_append(got, sizeof(got), "%s%lx/%lx", i ? " " : "",
			   groups.groups[i].members.near, groups.groups[i].members.ports);
	check_outcome(name, err, got, want);
}

static void test_topologies(void)
{
	char where[2][64];

	new_host();
	for (int i = 0; i < 8; i++) {
		snprintf(where[0], 64, "%d0/%d0:01.0/%d1:00.0/%d2:00.0/%d3:00.0", i, i, i, i, i);
		snprintf(where[1], 64, "%d0/%d0:01.0/%d1:00.0/%d2:01.0/%d4:00.0", i, i, i, i, i);
		gpu(where[0], i / 4);
		nic(where[1], i / 4, 0, i);
	}
	check_groups("a NIC beside each of 8 GPUs is a device, and the others stand by",
		     "1/ff 2/ff 4/ff 8/ff 10/ff 20/ff 40/ff 80/ff");

	new_host();
	for (int i = 0; i < 2; i++) {
		gpu(i ? "80/80:01.0/81:00.0/82:00.0/83:00.0" : "00/00:01.0/01:00.0/02:00.0/03:00.0",
		    i);
		for (int port = 0; port < 2; port++) {
			snprintf(where[0], 64, "%d0/%d0:01.0/%d1:00.0/%d2:01.0/%d4:00.%d", 8 * i,
				 8 * i, 8 * i, 8 * i, 8 * i, port);
			nic(where[0], i, i, port);
		}
	}
	check_groups("a dual-port NIC per GPU, each under its own mpnic device", "3/3 c/c");

	new_host();
	gpu("00/00:01.0/01:00.0/02:00.0/03:00.0/04:00.0/05:00.0", 0);
	gpu("00/00:01.0/01:00.0/02:08.0/06:00.0/07:00.0/08:00.0", 0);
	gpu("40/40:01.0/41:00.0/42:00.0/43:00.0", 0);
	nic("00/00:01.0/01:00.0/02:04.0/09:00.0/0a:00.0/0b:00.0", 0, 0, 0);
	nic("40/40:01.0/41:00.0/42:01.0/44:00.0", 0, 0, 1);
	nic("00/00:01.0/01:00.0/02:04.0/09:00.0/0a:10.0/0c:00.0", 0, 0, 2);
	nic("40/40:01.0/41:00.0/42:02.0/45:00.0", 0, 0, 3);
	nic("20/20:01.0/21:00.0", 0, 0, 4);
	check_groups("two NICs per switch, and one on a root port of its own", "5/1f a/1f 10/1f");

	new_host();
	for (int i = 0; i < 4; i++) {
		snprintf(where[0], 64, "%d0/%d0:02.0/%d2:00.0", i, i, i);
		nic(where[0], i / 2, 0, i);
	}
	pci("00/00:1c.0/05:00.0", 0, "0x1a03", "0x030000");
	pci("10/10:03.0/15:00.0", 0, "0x10de", "0x068000");
	check_groups("with only a console and an NVSwitch, all planes are one device", "f/f");
	gpu("00/00:01.0/01:00.0", 0);
	check_groups("without switches, sockets divide the planes", "3/f c/f");

	new_host();
	gpu("00/00:01.0/01:00.0/02:00.0/03:00.0", 0);
	nic("00/00:01.0/01:00.0/02:01.0/04:00.2", 0, 0, 0);
	nic("00/00:01.0/01:00.0/02:01.0/04:01.3", 0, 0, 1);
	rdma_device("mlx5_2", "sf0");
	put("", "bus/pci/devices/0000:04:00.2/sf.2/sfnum");
	put("@devices/pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:01.0/0000:04:00.2/sf.2",
	    "class/infiniband/mlx5_2/device");
	plane(1, 0, "sf0");
	check_groups("virtual functions of one NIC", "3/3 4/4");
	check_str(strrchr(groups.groups[1].place.path, '/'), "/0000:04:00.2",
		  "a scalable function has its parent's PCI path");

	new_host();
	for (int i = 0; i < 4; i++) {
		snprintf(where[0], 64, "00/00:1%d.0", i);
		snprintf(where[1], 64, "00/00:0%d.0", i);
		gpu(where[0], -1);
		nic(where[1], -1, 0, i);
	}
	check_groups("a virtual machine with a flat topology", "f/f");
}

static void test_properties(void)
{
	struct stripe_port_info info[STRIPE_PORTS_MAX] = {
		{ 7, 400000, 1000, true }, { 7, 0, 500, true }, { 7, 200000, 2000, true },
	};
	struct nccl_properties_v12 first, second;

	new_host();
	gpu("00/00:01.0/01:00.0", 0);
	nic("00/00:02.0/02:00.0", 0, 0, 1);
	nic("00/00:03.0/03:00.0", 0, 0, 2);
	nic("80/80:01.0/81:00.0", 1, 0, 5);
	check_groups("two near planes and a far one", "3/7 4/7");
	group_describe(&groups, 0, &planes, info, true, &first);
	group_describe(&groups, 1, &planes, info, false, &second);
	check_str(first.name, "mpnic0/mlx5_0+mlx5_1", "a device's name lists its near ports");
	check_str(strrchr(second.pci_path, '/'), "/0000:81:00.0", "its path is of a near port");
	check(first.mbps == 800000 && second.mbps == 200000,
	      "its speed is that of its near ports, even of one that is down");
	check(first.guid == second.guid && first.port != second.port,
	      "two devices on one chip do not share their speed");
	check(first.rail != second.rail && first.plane == 1 && second.plane == 5,
	      "rails and planes tell them apart");
	check(first.max_connections == 500 && first.max_group == 8 && second.parts[0] == 1,
	      "limits are those of the least port");
	check(first.memory == 7 && second.memory == 5, "CUDA pointers need nvidia-peermem");
	info[2].dmabuf = false;
	group_describe(&groups, 0, &planes, info, true, &first);
	check(first.memory == 3, "dma-buf needs the standbys too");
	put("800 Gb/sec (4X XDR)", "class/infiniband/mlx5_0/ports/1/rate");
	check(sysfs_mbps(root, &planes.ports[0]) == 800000 && !sysfs_mbps(root, &planes.ports[1]),
	      "a speed beyond those of verbs is read");
	check(!sysfs_has_peer_memory(root), "nvidia-peermem is absent");
	put("560.35", "module/nvidia_peermem/version");
	check(sysfs_has_peer_memory(root), "and then found");

	groups_make(root, &planes, true, &groups);
	check(groups.count == 1 && groups.groups[0].members.near == 7, "a user's list stays one");

	new_host();
	soft_device("rxe0", "eth0");
	plane(0, 0, "eth0");
	check_groups("Soft-RoCE", "1/1");
	group_describe(&groups, 0, &planes, info, true, &first);
	check(!first.pci_path && first.memory == 1, "has no PCI path, and takes no GPU memory");
}

static void test_finding(void)
{
	new_host();
	check_found("no RDMA at all", "!libibverbs finds no RDMA device");
	soft_device("a_rxe_mp0", "mp0");
	check_found("no mpnic device", "!MPNIC_RDMA_DEVICES");
	plane(0, 0, "eth0");
	check_found("Soft-RoCE on the mpnic device is no plane", "!mp0 plane 0: eth0 has no RDMA");
	soft_device("b_rxe_eth0", "eth0");
	check_found("Soft-RoCE on a port is one", "0=b_rxe_eth0:1~");
	rdma_device("mlx5_1", "eth0");
	check_found("hardware goes before it", "0=mlx5_1:1");
	check(planes.ports[0].ifindex == 100, "and prefers the port's GIDs");
	rdma_device("mlx5_0", "eth9");
	put("eth0", "class/infiniband/mlx5_0/ports/1/gid_attrs/ndevs/4");
	check_found("a container's interface of the same name does not mislead", "0=mlx5_1:1");
	put("eth9.100", "class/infiniband/mlx5_0/ports/1/gid_attrs/ndevs/12");
	plane(0, 2, "eth9.100");
	check_found("a VLAN as a port", "0=mlx5_1:1 2=mlx5_0:1");
	devices[3] = NULL;
	check(!planes_find(&host, &planes) && planes.count == 1 &&
	      strstr(warned, "mp0 plane 2: mlx5_0 is not offered"),
	      "a device that a container lacks is left out, with a warning");

	new_host();
	rdma_device("mlx4_0", NULL);
	put("4: ACTIVE", "class/infiniband/mlx4_0/ports/2/state");
	put(pci("00/00:02.0/02:00.0", 0, "0x15b3", "0x020700"), "class/infiniband/mlx4_0/device");
	for (int i = 0; i < 2; i++) {
		put("0xffff", "class/net/ib%d/pkey", i);
		put(i ? "1" : "0", "class/net/ib%d/dev_port", i);
		put("", "class/net/ib%d/device/infiniband/mlx4_0/name", i);
	}
	plane(0, 0, "ib1");
	plane(0, 1, "ib0");
	check_found("InfiniBand, with two ports on one device", "0=mlx4_0:2 1=mlx4_0:1");

	host.module.count = 0;
	host.published = (struct hints_planes){ 3, {
		{ "mp0", "ib0", "mlx4_0", 1, 3, 0 },
		{ "mp0", "ib7", "gone_0", 1, 4, 0 },
		{ "mp1", "ib1", "mlx4_0", 2, 0, 0 },
	} };
	check_found("mpnicd's file serves where the device is hidden", "3=mlx4_0:1; 0=mlx4_0:2");
	check(planes_have_device(&host, "mp1") && !planes_have_device(&host, "mp") &&
	      !planes_have_device(&host, ""), "an mpnic device is known by its whole name");
	host.only = "mp1";
	check_found("and can be used alone", "0=mlx4_0:2");
	host.only = NULL;
}

static struct settings settings;
static struct stripe_config config;

static int read_with(const char *name, const char *value)
{
	int err;

	setenv(name, value, 1);
	err = settings_read(&settings, &config);
	unsetenv(name);
	return err;
}

static void test_lists(void)
{
	static const char both[] = "0=mlx5_0:1 1=mlx5_1:1";
	static const char *const cases[][3] = {
		{ "a plain list", "mlx5_0,mlx5_1", both },
		{ "with blanks", " mlx5_0 , mlx5_1 ", both },
		{ "with only blanks", "mlx5_0 mlx5_1", both },
		{ "from ls, a name per line", "mlx5_0\nmlx5_1\n", both },
		{ "with marks at its end", "mlx5_0,mlx5_1,;", both },
		{ "from an env file of Windows", "\"mlx5_0,mlx5_1\"\r", both },
		{ "pasted from a page", "\ufeff\u201cmlx5_0,\u00a0mlx5_1\u200b\u201d", both },
		{ "copied from NCCL_IB_HCA", "=mlx5_0:1,mlx5_1:1", both },
		{ "copied from rdma link", "mlx5_0/1,mlx5_1/1", both },
		{ "two lists", "mlx5_1; mlx4_0:2,mlx5_0", "0=mlx5_1:1; 0=mlx4_0:2 1=mlx5_0:1" },
		{ "a plane that the host lacks", "mlx5_0,-,mlx5_1", "0=mlx5_0:1 2=mlx5_1:1" },
		{ "a device that sysfs does not show", "sim0:2", "0=sim0:2" },
		{ "a gap", "mlx5_0,,mlx5_1", "!no name for plane 1" },
		{ "a gap at the start", ",mlx5_1", "!no name for plane 0" },
		{ "only marks", ",;", "!names no device" },
		{ "a prefix", "mlx5", "!choose from mlx5_0, mlx5_1, mlx4_0" },
		{ "capitals", "MLX5_0", "!MLX5_0, which is no RDMA device" },
		{ "an escape", "a\033[2Jb", "!a?[2Jb" },
		{ "an interface", "eth1", "!name its RDMA device, mlx5_1" },
		{ "an exclusion", "^mlx5_0", "!cannot exclude" },
		{ "a name twice", "mlx5_0,mlx5_1;mlx5_0:1", "!mlx5_0 twice" },
		{ "port 0", "mlx5_0:0", "!ports count from 1" },
		{ "NCCL's rail and plane", "mlx5_0:1:0:1", "!write DEVICE or DEVICE:PORT" },
		{ "a port that is not there", "mlx5_0:2", "!no such port" },
		{ "a device of two ports", "mlx4_0", "!has several ports" },
		{ "iWARP", "irdma0", "!neither RoCE nor InfiniBand" },
		{ "a device without its provider", "bnxt_re0", "!install its provider" },
		{ "33 planes",
		  "-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,-,mlx5_0",
		  "!at most 32" },
	};
	char many[SETTING_MAX + 1] = "";

	new_host();
	nic("00/00:02.0/02:00.0", 0, 0, 0);
	nic("00/00:03.0/03:00.0", 0, 0, 1);
	rdma_device("mlx4_0", NULL);
	put("", "class/infiniband/mlx4_0/ports/2/state");
	rdma_device("irdma0", NULL);
	put("4: RNIC", "class/infiniband/irdma0/node_type");
	rdma_device("bnxt_re0", NULL);
	devices[device_count - 1] = "sim0";
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_planes(cases[i][0], read_with("MPNIC_RDMA_DEVICES", cases[i][1]) ?:
			     planes_parse(&host, settings.devices, &planes),
			     cases[i][2]);
	for (int i = 1; i <= STRIPE_PORTS_MAX + 1; i++)
		str_append(many, sizeof(many), "sim0:%d;", i);
	check_planes("65 ports", planes_parse(&host, many, &planes), "!64 in all");
	memset(many, 'x', SETTING_MAX);
	check_planes("an endless list", read_with("MPNIC_RDMA_DEVICES", many), "!is longer than");
}

static void test_numbers(void)
{
	static const char *const cases[][3] = {
		{ "MPNIC_RDMA_TIMEOUT", "", "300000 -1 -1 -1" },
		{ "MPNIC_RDMA_TIMEOUT", "'60'\r", "60000 -1 -1 -1" },
		{ "MPNIC_RDMA_TIMEOUT", "1.5", "1500 -1 -1 -1" },
		{ "MPNIC_RDMA_TIMEOUT", "2 min", "120000 -1 -1 -1" },
		{ "MPNIC_RDMA_TIMEOUT", "0", "0 -1 -1 -1" },
		{ "MPNIC_RDMA_TIMEOUT", "infinity", "0 -1 -1 -1" },
		{ "MPNIC_RDMA_TIMEOUT", "-1", "!set it to seconds" },
		{ "MPNIC_RDMA_TIMEOUT", "1,5", "!set it to seconds" },
		{ "MPNIC_RDMA_TIMEOUT", "99999999999", "!up to a year" },
		{ "NCCL_IB_GID_INDEX", "3 ", "300000 3 -1 -1" },
		{ "NCCL_IB_GID_INDEX", "-1", "300000 -1 -1 -1" },
		{ "NCCL_IB_TC", "0x6a", "300000 -1 106 -1" },
		{ "NCCL_IB_TC", "256", "!from 0 to 255" },
		{ "NCCL_IB_TC", "AF31", "!NCCL_IB_TC is \"AF31\"" },
		{ "NCCL_IB_SL", "0", "300000 -1 -1 0" },
		{ "NCCL_IB_SL", "16", "!from 0 to 15" },
		{ "NCCL_SOCKET_FAMILY", "ipv4", "!AF_INET or AF_INET6" },
	};
	char name[128], got[128];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int err = read_with(cases[i][0], cases[i][1]);

		snprintf(name, sizeof(name), "%s=%.*s", cases[i][0],
			 (int)strcspn(cases[i][1], "\r"), cases[i][1]);
		snprintf(got, sizeof(got), "%lu %d %d %d", config.timeout_ns / 1000000,
			 config.gid_index, config.traffic_class, config.service_level);
		check_outcome(name, err, got, cases[i][2]);
	}
	check(!read_with("NCCL_IB_PKEY", "2") && config.pkey_index == 2, "NCCL_IB_PKEY=2");
	check(!read_with("MPNIC_RDMA_DEVICE", "mlx5_0") &&
	      strstr(warned, "MPNIC_RDMA_DEVICE is ignored"), "a misspelt setting is pointed out");
}

/* interfaces: "NAME=ADDRESS ...". A name that ends in ! has no carrier. */
static void check_address(const char *name, const char *interfaces, const char *want)
{
	static struct sockaddr_in mask = { .sin_family = AF_INET };
	char copy[512], *rest = copy, got[INET6_ADDRSTRLEN] = "";
	union stripe_address addresses[16] = {}, chosen = {};
	struct ifaddrs all[16] = { { .ifa_name = "no-address", .ifa_flags = IFF_RUNNING } };
	int count = 1, err;

	mask.sin_addr.s_addr = htonl(0xffffff00);
	str_copy(copy, interfaces, sizeof(copy));
	for (char *text; (text = strsep(&rest, " ")); count++) {
		union stripe_address *address = &addresses[count];
		char *ifname = strsep(&text, "="), *mark = strchr(ifname, '!');
		bool six = strchr(text, ':');

		if (mark)
			*mark = '\0';
		address->sa.sa_family = six ? AF_INET6 : AF_INET;
		inet_pton(address->sa.sa_family, text,
			  six ? (void *)&address->in6.sin6_addr : &address->in.sin_addr);
		all[count - 1].ifa_next = &all[count];
		all[count] = (struct ifaddrs){
			.ifa_name = ifname,
			.ifa_flags = IFF_UP | (mark ? 0 : IFF_RUNNING) |
				     (strcmp(ifname, "lo") ? 0 : IFF_LOOPBACK),
			.ifa_addr = &address->sa,
			.ifa_netmask = six ? NULL : (void *)&mask,
		};
	}
	err = address_choose(all, &settings, &host.module, &chosen);
	inet_ntop(chosen.sa.sa_family, chosen.sa.sa_family == AF_INET6 ?
		  (void *)&chosen.in6.sin6_addr : &chosen.in.sin_addr, got, sizeof(got));
	check_outcome(name, err, got, want);
}

static void test_addresses(void)
{
	static const char many[] = {
		"lo=127.0.0.1 docker0=172.17.0.1 eth10=10.0.10.1 eth1=10.0.1.1 eth2!=10.0.2.1 mp0!=10.9.0.1 eth1=fe80::1 eth3=fe80::3 mp0!=fe80::9 eth1=fd00::1"
	};
	static const char *const cases[][2] = {
		{ "", "10.9.0.1" },
		{ "lo", "127.0.0.1" },
		{ "eth1", "10.0.10.1" },
		{ "=eth1", "10.0.1.1" },
		{ "\"=bond0, =eth1\"", "10.0.1.1" },
		{ "^docker", "10.0.10.1" },
		{ "^=docker0,eth10", "10.0.1.1" },
		{ "eth3", "fe80::3" },
		{ "eth2", "!choose from lo, docker0, eth10, eth1, eth3" },
		{ "=eth", "!matches no interface" },
	};
	char name[64];

	new_host();
	plane(0, 0, "eth1");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(name, sizeof(name), "NCCL_SOCKET_IFNAME=%s", cases[i][0]);
		read_with("NCCL_SOCKET_IFNAME", cases[i][0]);
		check_address(name, many, cases[i][1]);
	}
	read_with("NCCL_SOCKET_FAMILY", "AF_INET6");
	check_address("IPv6, where the mpnic device is only link-local", many, "fd00::1");
	check_address("IPv6 on a host without", "lo=127.0.0.1", "!NCCL_SOCKET_FAMILY");
	host.module.ports[0].here = false;
	read_with("NCCL_COMM_ID", "10.0.1.77:23456");
	check_address("the subnet of NCCL_COMM_ID", many, "10.0.1.1");
	read_with("NCCL_COMM_ID", "");
	check_address("a device that is in another namespace", many, "10.0.10.1");
	check_address("InfiniBand first", "eth0=10.0.0.1 ib0=10.1.0.1", "10.1.0.1");
	check_address("docker before loopback", "lo=127.0.0.1 docker0=172.17.0.1", "172.17.0.1");
	check_address("loopback at last", "lo=127.0.0.1 eth0!=10.0.0.1", "127.0.0.1");
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

int main(void)
{
	if (!mkdtemp(scratch) || clearenv())
		return 1;
	log_start(logger);
	log_started();
	test_topologies();
	test_properties();
	test_finding();
	test_lists();
	test_numbers();
	test_addresses();
	nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	return tap_done();
}
