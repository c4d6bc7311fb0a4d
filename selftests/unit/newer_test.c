// SPDX-License-Identifier: GPL-2.0
/* What mpctl makes of a newer module's messages: attributes and values that it does not know. */
#include <linux/genetlink.h>

#include "lib/netlink/names.h"
#include "lib/netlink/netlink.h"
#include "mpctl/show/monitor.h"
#include "mpctl/show/status.h"
#include "tap.h"

#define NEW	200

static struct mpnic_status status;

static union {
	struct nlmsghdr hdr;
	char bytes[4096];
} buffer;

/* A new nest whose member has a number that means something outside it. */
static void put_news(struct nlmsghdr *msg, uint16_t known)
{
	struct nlattr *nest = mnl_attr_nest_start(msg, NEW);

	mnl_attr_put_u32(msg, known, 7);
	mnl_attr_nest_end(msg, nest);
	mnl_attr_put_strz(msg, NEW + 1, "odd length");
}

static struct nlmsghdr *message(uint8_t cmd)
{
	struct nlmsghdr *msg = mnl_nlmsg_put_header(&buffer);
	struct genlmsghdr *genl = mnl_nlmsg_put_extra_header(msg, sizeof(*genl));

	genl->cmd = cmd;
	genl->version = MPNIC_FAMILY_VERSION + 1;
	return msg;
}

static void test_device(void)
{
	struct nlmsghdr *msg = message(MPNIC_CMD_DEV_GET);
	struct nlattr *plane, *stats;
	static struct mpnic_dev dev;
	char text[128];

	mnl_attr_put_u32(msg, MPNIC_A_DEV_MTU, 8898);
	put_news(msg, MPNIC_A_DEV_MTU);
	plane = mnl_attr_nest_start(msg, MPNIC_A_DEV_PLANE);
	mnl_attr_put_u8(msg, MPNIC_A_PLANE_INDEX, 0);
	put_news(msg, MPNIC_A_PLANE_INDEX);
	mnl_attr_put_u8(msg, MPNIC_A_PLANE_STATE, NEW);
	mnl_attr_put_u8(msg, MPNIC_A_PLANE_REASON, NEW);
	stats = mnl_attr_nest_start(msg, MPNIC_A_PLANE_STATS);
	mnl_attr_put_u64(msg, MPNIC_A_PLANE_STATS_MAX + 1, UINT64_MAX);
	mnl_attr_put_u64(msg, MPNIC_A_PLANE_STATS_TX_BYTES, 42);
	mnl_attr_nest_end(msg, stats);
	mnl_attr_nest_end(msg, plane);
	mpnic_parse_dev(msg, &dev);

	check(dev.mtu == 8898 && dev.plane_mask == BIT(0) &&
	      dev.planes[0].stats[MPNIC_A_PLANE_STATS_TX_BYTES] == 42,
	      "new attributes and counters leave the known ones alone");
	check_str(mpnic_state_name(dev.planes[0].state), "unknown", "a new state has a name");
	status_from_dev(&status, &dev, 0);
	status_summary(&status, text, sizeof(text));
	check_str(text, "0 of 1 plane up", "and does not count as capacity");
	status_reason(&dev.planes[0], NULL, text, sizeof(text));
	check_str(text, "a reason that needs a newer mpctl", "a new reason is shown as such");
}

static void test_event(void)
{
	struct nlmsghdr *msg = message(MPNIC_CMD_PATH_NTF);
	struct mpnic_event event;
	char text[128];

	mnl_attr_put_u8(msg, MPNIC_A_EVENT_PLANE, 2);
	put_news(msg, MPNIC_A_EVENT_PLANE);
	mnl_attr_put_strz(msg, MPNIC_A_EVENT_NAME, "h2");
	mnl_attr_put_u8(msg, MPNIC_A_EVENT_STATE, NEW);
	mnl_attr_put_u8(msg, MPNIC_A_EVENT_DIRECTION, NEW);
	mpnic_parse_event(msg, &event);
	event_describe(&event, text, sizeof(text));
	check_str(text, "plane 2 to h2: unknown, fails", "an event claims no more than is known");
}

static void test_overflow(void)
{
	struct nlmsghdr *msg = message(MPNIC_CMD_DEV_GET);
	static struct mpnic_dev dev;
	char filler[400];

	memset(filler, 'x', sizeof(filler));
	mnl_attr_put(msg, MPNIC_A_DEV_IFNAME, sizeof(filler), filler);
	mnl_attr_put(msg, MPNIC_A_DEV_INFO, sizeof(filler), filler);
	mnl_attr_put_u64(msg, MPNIC_A_DEV_UDP_PORT, 4789);
	for (int i = 0; i <= MPNIC_MAX_KEYS; i++)
		mnl_attr_put(msg, MPNIC_A_DEV_FINGERPRINT, sizeof(filler), filler);
	mpnic_parse_dev(msg, &dev);
	check(strlen(dev.ifname) == IF_NAMESIZE - 1 && dev.info_len == MPNIC_INFO_LEN &&
	      dev.n_fingerprints == MPNIC_MAX_KEYS && dev.udp_port == 4789 && !dev.ifindex &&
	      !dev.give_up_ms && !dev.version[0],
	      "what has grown longer, wider or more numerous stays in its member");
}

int main(void)
{
	test_device();
	test_event();
	test_overflow();
	return tap_done();
}
