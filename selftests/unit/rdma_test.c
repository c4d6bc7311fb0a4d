// SPDX-License-Identifier: GPL-2.0
/* Drivers' counters and GID tables in a mock sysfs; cards, probes and their trails. */
#include <arpa/inet.h>
#include <endian.h>
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "mpnicd/rdma/roce.h"
#include "tap.h"

static char root[32] = "/tmp/mpnic-rdma.XXXXXX";
static struct rdma_link mock = { .port = 1 };

/* A value of NULL makes a file that cannot be read. */
static void put_file(const char *dir, const char *name, const char *value)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s/ports/1/%s/%s%s", root, mock.name, dir, name,
		 value ? "" : "/");
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = value ? fopen(path, "w") : NULL;
	if (file) {
		fprintf(file, "%s\n", value);
		fclose(file);
	}
}

/* files: "name=value ...", where a bare name is unreadable. */
static void check_counters(const char *driver, const char *files, const char *want)
{
	char copy[512], got[256] = "", *rest = copy;
	struct rdma_counters c;

	str_copy(mock.name, driver, sizeof(mock.name));
	str_copy(copy, files, sizeof(copy));
	for (char *value; (value = strsep(&rest, " "));) {
		const char *name = strsep(&value, "=");

		put_file(strncmp(name, "port_", 5) ? "hw_counters" : "counters", name, value);
	}
	rdma_counters_read(root, &mock, &c);
	for (unsigned int i = 0; i < RDMA_COUNTERS; i++)
		if (c.present & BIT(i))
			str_append(got, sizeof(got), "%s=%lu ", rdma_counter_name(i), c.values[i]);
	check_str(got, want, driver);
}

static void test_counters(void)
{
	check_counters("mlx5 counters",
		       "port_xmit_packets=9 local_ack_timeout_err=1 roce_adp_retrans=2 packet_seq_err=4 out_of_sequence=8 np_cnp_sent=5 rp_cnp_handled=6",
		       "tx_packets=9 retransmits=3 sequence_errors=12 tx_cnps=5 rx_cnps=6 ");
	check_counters("bnxt_re counters",
		       "tx_pkts=7 port_xmit_packets=7 to_retransmits=1 oos_drop_count=2 rx_cnp_pkts=3",
		       "tx_packets=7 retransmits=1 sequence_errors=2 rx_cnps=3 ");
	check_counters("irdma counters", "ip4InPkts=1 ip6InPkts=2 cnpSent=4 RxECNMrkd=5",
		       "rx_packets=3 tx_cnps=4 ecn_marks=5 ");
	check_counters("unreadable counters leave the rest",
		       "packet_seq_err out_of_sequence=8 np_cnp_sent=N/A roce_adp_retrans=2",
		       "retransmits=2 ");
}

static int best_gid_after(const char *index, const char *type, const char *ifname, const char *addr)
{
	struct rdma_gid gid;

	put_file("gid_attrs/types", index, type);
	put_file("gid_attrs/ndevs", index, ifname);
	put_file("gids", index, addr);
	rdma_gid_find(root, &mock, "p0", &gid);
	return gid.index;
}

static void test_gids(void)
{
	check(best_gid_after("0", "IB/RoCE v1", "p0", "fe80::1") < 0, "a RoCE v1 GID is none");
	check(best_gid_after("1", "RoCE v2", "p0", "fe80::1") == 1, "link-local will do");
	check(best_gid_after("3", "RoCE v2", "p0", "fd00::1") == 3, "routable IPv6 is better");
	check(best_gid_after("5", "RoCE v2", "p0.7", "::ffff:10.0.7.1") == 3, "an upper's is not");
	check(best_gid_after("11", "RoCE v2", "p0", "::ffff:10.0.0.1") == 11,
	      "IPv4 is best, past a gap");
	check(rdma_mtu_within(1500) == 1024 && rdma_mtu_within(4191) == 2048 &&
	      rdma_mtu_within(9000) == 4096, "RoCE's MTU leaves room for its headers");
}

static uint32_t pass_card(const char *format, unsigned int planes, struct mpnic_peer *peer)
{
	struct roce_card card = { .token = 0xfeedbeef }, got;
	struct mpnic_witness witness = {};
	struct mpnic_info info = {};
	uint32_t fitted;

	for (unsigned int i = 0; i < planes; i++) {
		char text[INET6_ADDRSTRLEN];

		snprintf(text, sizeof(text), format, i + 1, 7 * i + 1, 3 * i + 1);
		inet_pton(AF_INET6, text, &card.addresses[i].gid);
		card.addresses[i].qpn = 0xfedc00 + i;
		card.words[i] = i % 2 ? MPNIC_WORD_CUT_OFF : 1;
		card.plane_mask |= BIT(i);
		witness.words[i] = 1;
	}
	mpnic_witness_put(&info, &witness);
	fitted = roce_card_put(&info, &card);
	peer->info_len = info.len;
	memcpy(peer->info, info.bytes, info.len);
	roce_card_get(peer, &got);
	for_each_plane(i, fitted)
		if (memcmp(&got.addresses[i], &card.addresses[i], sizeof(got.addresses[i])) ||
		    got.words[i] != card.words[i])
			return 0;
	return got.token == card.token && got.plane_mask == fitted ? fitted : 0;
}

static void test_cards(void)
{
	static struct mpnic_peer peer;
	struct roce_card card;
	uint32_t fitted;

	check(pass_card("::ffff:10.%u.0.9", 16, &peer) == 0xffff, "a card holds 16 IPv4 planes");
	fitted = pass_card("::ffff:10.%u.%u.%u", 32, &peer);
	check(fitted >= 0xff && fitted != ~0U, "of 32 it holds those that fit");
	check(pass_card("2001:db8:%x:1:ba3f:d2ff:fe%02x:%x", 8, &peer) == 0xff, "or 8 IPv6 planes");
	/* The card's length follows the witness's 14 bytes and its own type. */
	peer.info[15]--;
	roce_card_get(&peer, &card);
	check(!card.plane_mask, "a card that is cut short has no planes");
}

static void test_probes(void)
{
	struct roce_probe good = { ROCE_VERSION, ROCE_REQUEST, 2, 0, htobe32(7), 1 }, bad, out;

	check(roce_probe_parse(&good, sizeof(good), 2, 7, &out) == ROCE_REQUEST, "a request");
	check(!roce_probe_parse(&good, sizeof(good), 2, 8, &out), "another's token is a stray");
	check(!roce_probe_parse(&good, sizeof(good), 1, 7, &out), "so is another plane");
	check(!roce_probe_parse(&good, sizeof(good) - 1, 2, 7, &out), "and a short one");
	bad = good;
	bad.version++;
	check(!roce_probe_parse(&bad, sizeof(bad), 2, 7, &out), "and another version");

	good.nonce = htobe32(1);
	check(!roce_probe_class(&good, 0), "without TrafficClass=, some probes have NCCL's class");
	good.nonce = htobe32(1 | ROCE_NONCE_UCX);
	check(roce_probe_class(&good, 0) == 106, "and the others UCX's");
	check(roce_probe_class(&good, 160) == 160, "with it, all have that one");
}

static void test_trails(void)
{
	const struct sentry_trail silent = { .unanswered = 10, .asked_ms = 10000 };
	const struct sentry_trail stalled = { .unanswered = 1, .asked_ms = 10000 };
	const uint64_t alive[2] = { 12500, 12000 }, died[2] = { 10600, 4000 };

	check(roce_trail_fails(&silent, alive, 13000), "silence from a live daemon is a failure");
	check(!roce_trail_fails(&silent, died, 13000), "from one that has just died it is not");
	check(!roce_trail_fails(&silent, alive, 30000), "nor once it has died since");
	check(!roce_trail_fails(&stalled, alive, 13000), "nor when we were stalled ourselves");
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

int main(void)
{
	if (!mkdtemp(root))
		return 1;
	test_counters();
	test_gids();
	test_cards();
	test_probes();
	test_trails();
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return tap_done();
}
