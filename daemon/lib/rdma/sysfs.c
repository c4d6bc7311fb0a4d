// SPDX-License-Identifier: GPL-2.0
/* What sysfs shows of an RDMA port: its GIDs and its counters. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/rdma/rdma.h"
#include "lib/util/util.h"

/* Tables have up to 1,024 entries, and the kernel fills the lowest that is free. */
#define GID_GAP_MAX	16
/* The headers that the kernel allows for: IPv6, UDP, the longest of RoCE, and the CRC. */
#define ROCE_HEADROOM	96
#define ROCE_MTU_MIN	256
#define ROCE_MTU_MAX	4096
#define WORD_MAX	64

static int open_port(const char *root, const struct rdma_link *link)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/ports/%u", root, link->name, link->port);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int read_line(int port, const char *dir, const char *name, char line[WORD_MAX])
{
	char path[2 * WORD_MAX];
	ssize_t len;
	int fd;

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	fd = openat(port, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT ? -ENOENT : -EIO;
	len = read(fd, line, WORD_MAX - 1);
	close(fd);
	if (len < 0)
		return -EIO;
	line[len] = '\0';
	line[strcspn(line, "\n")] = '\0';
	return 0;
}

enum gid_rank {
	GID_EMPTY,
	GID_UNFIT,
	GID_LINK_LOCAL,
	GID_IPV6,
	GID_IPV4,
};

static enum gid_rank read_gid(int port, int index, const char *ifname, struct in6_addr *addr)
{
	char name[16], line[WORD_MAX];

	snprintf(name, sizeof(name), "%d", index);
	if (read_line(port, "gid_attrs/types", name, line))
		return GID_EMPTY;
	if (strcmp(line, "RoCE v2") || read_line(port, "gid_attrs/ndevs", name, line) ||
	    strcmp(line, ifname) || read_line(port, "gids", name, line) ||
	    inet_pton(AF_INET6, line, addr) != 1 || IN6_IS_ADDR_UNSPECIFIED(addr))
		return GID_UNFIT;
	if (IN6_IS_ADDR_V4MAPPED(addr))
		return GID_IPV4;
	return IN6_IS_ADDR_LINKLOCAL(addr) ? GID_LINK_LOCAL : GID_IPV6;
}

void rdma_gid_find(const char *root, const struct rdma_link *link, const char *ifname,
		   struct rdma_gid *gid)
{
	int port = open_port(root, link), gap = 0;
	enum gid_rank best = GID_UNFIT;

	*gid = (struct rdma_gid){ .index = -1 };
	if (port < 0)
		return;
	for (int i = 0; best < GID_IPV4 && gap < GID_GAP_MAX; i++) {
		struct in6_addr addr = {};
		enum gid_rank rank = read_gid(port, i, ifname, &addr);

		gap = rank == GID_EMPTY ? gap + 1 : 0;
		if (rank > best) {
			best = rank;
			*gid = (struct rdma_gid){ i, addr };
		}
	}
	close(port);
}

const char *rdma_gid_format(const struct rdma_gid *gid, char buf[INET6_ADDRSTRLEN])
{
	if (IN6_IS_ADDR_V4MAPPED(&gid->addr))
		return inet_ntop(AF_INET, &gid->addr.s6_addr32[3], buf, INET6_ADDRSTRLEN);
	return inet_ntop(AF_INET6, &gid->addr, buf, INET6_ADDRSTRLEN);
}

uint32_t rdma_mtu_within(uint32_t mtu)
{
	for (uint32_t size = ROCE_MTU_MAX; size >= ROCE_MTU_MIN; size /= 2)
		if (size + ROCE_HEADROOM <= mtu)
			return size;
	return 0;
}

/* Each is the sum of the files that exist. The lines are mlx5, bnxt_re, irdma and rxe. */
static const struct {
	const char *name;
	const char *files[8];
	const char *fallback;	/* among the InfiniBand counters */
} kinds[RDMA_COUNTERS] = {
	[RDMA_TX_PACKETS] = { "tx_packets", {
		"tx_pkts",
		"ip4OutPkts", "ip6OutPkts",
		"sent_pkts",
	}, "port_xmit_packets" },
	[RDMA_RX_PACKETS] = { "rx_packets", {
		"rx_pkts",
		"ip4InPkts", "ip6InPkts",
		"rcvd_pkts",
	}, "port_rcv_packets" },
	[RDMA_RETRANSMITS] = { "retransmits", {
		"local_ack_timeout_err", "roce_adp_retrans",
		"to_retransmits",
		"completer_retry_err",
	}, NULL },
	[RDMA_RETRIES_EXCEEDED] = { "retries_exceeded", {
		"req_transport_retries_exceeded",
		"max_retry_exceeded",
		"retry_exceeded_err",
	}, NULL },
	[RDMA_SEQUENCE_ERRORS] = { "sequence_errors", {
		"packet_seq_err", "implied_nak_seq_err", "out_of_sequence",
		"seq_err_naks_rcvd", "oos_drop_count",
		"rcvd_seq_err", "out_of_seq_request",
	}, NULL },
	[RDMA_TX_CNPS] = { "tx_cnps", {
		"np_cnp_sent",
		"tx_cnp_pkts",
		"cnpSent",
	}, NULL },
	[RDMA_RX_CNPS] = { "rx_cnps", {
		"rp_cnp_handled", "rp_cnp_ignored",
		"rx_cnp_pkts",
		"cnpHandled", "cnpIgnored",
	}, NULL },
	[RDMA_ECN_MARKS] = { "ecn_marks", {
		"np_ecn_marked_roce_packets",
		"rx_ecn_marked_pkts",
		"RxECNMrkd",
	}, NULL },
};

const char *rdma_counter_name(enum rdma_counter counter)
{
	return kinds[counter].name;
}

static int add_file(int port, const char *dir, const char *name, uint64_t *sum)
{
	char line[WORD_MAX];
	int err = read_line(port, dir, name, line);
	uint64_t value;

	if (err)
		return err;
	if (!parse_uint(line, UINT64_MAX, &value))
		return -EIO;
	*sum += value;
	return 0;
}

/* A sum that lacked one of its parts for a moment would look like a reset. */
static bool read_counter(int port, enum rdma_counter counter, uint64_t *sum)
{
	bool found = false;

	for (const char *const *file = kinds[counter].files; *file; file++) {
		int err = add_file(port, "hw_counters", *file, sum);

		if (err == -EIO)
			return false;
		found |= !err;
	}
	if (found || !kinds[counter].fallback)
		return found;
	return !add_file(port, "counters", kinds[counter].fallback, sum);
}

void rdma_counters_read(const char *root, const struct rdma_link *link,
			struct rdma_counters *counters)
{
	int port = open_port(root, link);

	*counters = (struct rdma_counters){};
	if (port < 0)
		return;
	for (enum rdma_counter i = 0; i < RDMA_COUNTERS; i++)
		if (read_counter(port, i, &counters->values[i]))
			counters->present |= BIT(i);
	close(port);
}
