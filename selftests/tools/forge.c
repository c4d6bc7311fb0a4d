// SPDX-License-Identifier: GPL-2.0
/* Speak the wire format to one lab host from another that has no device: as
 * many peers at once, or as one that sends bad packets. It knows link-local
 * addresses only, so nothing that it sends can be routed.
 */
#include <arpa/inet.h>
#include <err.h>
#include <getopt.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>

#include "forge.h"

struct options opt = {
	.key = LAB_KEY,
	.count = 1,
	.host.sin6_family = AF_INET6,
};

static void show_usage(int status)
{
	fputs("usage: forge [OPTION...] ADDRESS PORT...\n"
	      "ADDRESS is the link-local address of the host's port on the first plane.\n"
	      "Without --send, pose as N peers: print \"ready\" once all have a session,\n"
	      "then answer and acknowledge until killed.\n"
	      "  --count N       peers, or packets (1)\n"
	      "  --announce IPV4 once idle, announce this address plus N from the Nth peer\n"
	      "  --cells N       once ready, send N cells, eight from each peer in turn, and print\n"
	      "                  the time that each took\n"
	      "  --fabric-id N   (0)\n"
	      "  --future        add unknown flags, feature bits and trailing bytes\n"
	      "  --node MAC      claim this identity and MAC\n"
	      "  --key HEX       32 digits (the lab's key; all zeroes for an open fabric)\n"
	      "  --send KIND     good: knock broadcast cell piece ack poll ping reset\n"
	      "                  bad: empty short-header short-knock short-frame short-ping\n"
	      "                  geneve-flags option-class option-length type plane version\n"
	      "                  old-version altered cut-hello unproven-hello stray-reset\n"
	      "                  unknown-session other-address far-number far-serial lane\n"
	      "                  no-segments gso-without-tcp bad-piece cut-ack future-ack\n"
	      "                  unsent-ack noise\n"
	      "With --send:\n"
	      "  --ask IPV4      before and after, ask for this address of the host by ARP, and\n"
	      "                  fail unless frames and acks pass; a good ack needs it\n"
	      "  --stale         make the packet in one session, and send it in the next\n"
	      "  --wrong-tag     spoil the tag\n", status ? stderr : stdout);
	exit(status);
}

static uint32_t parse_number(const char *name, unsigned long min, unsigned long max)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, 10);

	if (end == optarg || *end || value < min || value > max)
		errx(2, "--%s takes a number from %lu to %lu", name, min, max);
	return value;
}

static void add_port(const struct ifaddrs *list, const char *name)
{
	for (; list; list = list->ifa_next) {
		const struct sockaddr_in6 *sin6 = (const void *)list->ifa_addr;

		if (!sin6 || sin6->sin6_family != AF_INET6 || strcmp(list->ifa_name, name) ||
		    !IN6_IS_ADDR_LINKLOCAL(&sin6->sin6_addr))
			continue;
		memcpy(opt.own[opt.planes].link_local, &sin6->sin6_addr.s6_addr[8],
		       sizeof(opt.own->link_local));
		opt.port[opt.planes++] = sin6->sin6_scope_id;
		return;
	}
	errx(2, "%s has no link-local address", name);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "count", required_argument, NULL, 'c' },
		{ "announce", required_argument, NULL, 'A' },
		{ "cells", required_argument, NULL, 'C' },
		{ "fabric-id", required_argument, NULL, 'f' },
		{ "future", no_argument, NULL, 'F' },
		{ "node", required_argument, NULL, 'n' },
		{ "key", required_argument, NULL, 'k' },
		{ "send", required_argument, NULL, 's' },
		{ "ask", required_argument, NULL, 'a' },
		{ "stale", no_argument, NULL, 'S' },
		{ "wrong-tag", no_argument, NULL, 'w' },
		{ "help", no_argument, NULL, 'h' },
		{}
	};
	struct ifaddrs *addresses;
	size_t len;
	int c;

	while ((c = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (c) {
		case 'c':
			opt.count = parse_number("count", 1, MAX_PEERS);
			break;
		case 'C':
			opt.cells = parse_number("cells", 1, INT32_MAX);
			break;
		case 'f':
			opt.fabric_id = parse_number("fabric-id", 0, MPNIC_MAX_FABRIC_ID);
			break;
		case 'F':
			opt.future = true;
			break;
		case 'n':
			opt.node = ether_aton(optarg);
			if (!opt.node)
				errx(2, "--node takes a MAC address");
			break;
		case 'k':
			if (sodium_hex2bin(opt.key, sizeof(opt.key), optarg, strlen(optarg), NULL,
					   &len, NULL) || len != sizeof(opt.key))
				errx(2, "--key takes 32 hexadecimal digits");
			break;
		case 's':
			opt.kind = optarg;
			break;
		case 'a':
			if (inet_pton(AF_INET, optarg, &opt.asked) != 1)
				errx(2, "--ask takes an IPv4 address");
			break;
		case 'A':
			if (inet_pton(AF_INET, optarg, &opt.announced) != 1)
				errx(2, "--announce takes an IPv4 address");
			break;
		case 'S':
			opt.stale = true;
			break;
		case 'w':
			opt.wrong_tag = true;
			break;
		default:
			show_usage(c == 'h' ? 0 : 2);
		}
	}
	if (argc - optind < 2 || argc - optind - 1 > MPNIC_MAX_PLANES)
		show_usage(2);
	if (inet_pton(AF_INET6, argv[optind], &opt.host.sin6_addr) != 1 ||
	    !IN6_IS_ADDR_LINKLOCAL(&opt.host.sin6_addr))
		errx(2, "%s is not a link-local IPv6 address", argv[optind]);
	if (getifaddrs(&addresses))
		err(1, "getifaddrs");
	while (++optind < argc)
		add_port(addresses, argv[optind]);
	freeifaddrs(addresses);
	opt.host.sin6_port = htons(MPNIC_DEFAULT_UDP_PORT);
	opt.host.sin6_scope_id = opt.port[0];
}

int main(int argc, char **argv)
{
	uint64_t start;

	if (sodium_init() < 0)
		errx(1, "cannot start libsodium");
	parse_options(argc, argv);
	open_socket();

	if (opt.kind) {
		send_kind();
		return 0;
	}
	setlinebuf(stdout);
	if (opt.count > 1)
		knock_as_stranger();
	start = now_ns();
	connect_peers(opt.count);
	printf("ready after %ju ns\n", (uintmax_t)(now_ns() - start));
	if (opt.cells) {
		/* The host is still proving the last peers' paths. */
		while (serve(RETRY_MS))
			;
		printf("a cell took %ju ns\n", (uintmax_t)send_cells(opt.cells));
	}
	if (opt.announced.s_addr) {
		announce();
		puts("announced");
	}
	for (;;)
		serve(-1);
}
