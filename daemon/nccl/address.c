// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "nccl/address.h"
#include "nccl/log.h"

/* How far an address can be reached from. */
enum reach {
	REACH_NONE,
	REACH_HOST,
	REACH_LINK,
	REACH_ANY,
};

static enum reach reach_of(const struct ifaddrs *entry, int family)
{
	const union stripe_address *address = (const void *)entry->ifa_addr;

	if (!address || (family && address->sa.sa_family != family))
		return REACH_NONE;
	if (address->sa.sa_family != AF_INET && address->sa.sa_family != AF_INET6)
		return REACH_NONE;
	if (entry->ifa_flags & IFF_LOOPBACK)
		return REACH_HOST;
	if (address->sa.sa_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&address->in6.sin6_addr))
		return REACH_LINK;
	return REACH_ANY;
}

/* NCCL's syntax: a list of prefixes, after ^ for all others, and after = for whole names. */
static bool is_listed(const char *name, const char *list)
{
	bool others = *list == '^', whole;

	list += others;
	whole = *list == '=';
	for (size_t len; *(list += strspn(list, ",= ")); list += len) {
		len = strcspn(list, ", ");
		if (!strncmp(name, list, len) && (!whole || !name[len]))
			return !others;
	}
	return others;
}

static const struct ifaddrs *find_listed(const struct ifaddrs *all, const char *list, int family)
{
	const struct ifaddrs *found = NULL;
	enum reach best = REACH_NONE;

	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		if (!(entry->ifa_flags & IFF_RUNNING) || reach_of(entry, family) <= best ||
		    !is_listed(entry->ifa_name, list))
			continue;
		best = reach_of(entry, family);
		found = entry;
	}
	return found;
}

/* It need not have carrier: its planes may be about to return. */
static const struct ifaddrs *find_mpnic(const struct ifaddrs *all,
					const struct module_ports *module, int family)
{
	for (unsigned int i = 0; i < module->count; i++)
		for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
			if (module->ports[i].here && entry->ifa_flags & IFF_UP &&
			    !strcmp(entry->ifa_name, module->ports[i].ifname) &&
			    reach_of(entry, family) == REACH_ANY)
				return entry;
	return NULL;
}

static const uint8_t *bytes_of(const struct sockaddr *sa, size_t *len)
{
	const union stripe_address *address = (const void *)sa;

	*len = sa->sa_family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	if (sa->sa_family == AF_INET)
		return (const void *)&address->in.sin_addr;
	return address->in6.sin6_addr.s6_addr;
}

static bool is_in_subnet(const struct ifaddrs *entry, const struct sockaddr *other)
{
	const uint8_t *ours, *theirs, *mask;
	size_t len;

	if (!reach_of(entry, other->sa_family) || !entry->ifa_netmask)
		return false;
	ours = bytes_of(entry->ifa_addr, &len);
	theirs = bytes_of(other, &len);
	mask = bytes_of(entry->ifa_netmask, &len);
	while (len--)
		if ((ours[len] ^ theirs[len]) & mask[len])
			return false;
	return true;
}

/* root is HOST:PORT or [ADDRESS]:PORT. */
static const struct ifaddrs *find_beside(const struct ifaddrs *all, const char *root, int family)
{
	const struct addrinfo hints = { .ai_family = family };
	bool bracket = *root == '[';
	char host[NI_MAXHOST];
	struct addrinfo *info;

	snprintf(host, sizeof(host), "%.*s", (int)strcspn(root + bracket, bracket ? "]" : ":"),
		 root + bracket);
	if (!*host || getaddrinfo(host, NULL, &hints, &info))
		return NULL;
	while (all && !is_in_subnet(all, info->ai_addr))
		all = all->ifa_next;
	freeaddrinfo(info);
	return all;
}

static const struct ifaddrs *find_as_nccl(const struct ifaddrs *all,
					  const struct settings *settings)
{
	return find_listed(all, "ib", settings->family) ?:
	       find_beside(all, settings->root, settings->family) ?:
	       find_listed(all, "^docker,lo,virbr", settings->family) ?:
	       find_listed(all, "docker", settings->family) ?:
	       find_listed(all, "lo", settings->family) ?:
	       find_listed(all, "virbr", settings->family);
}

static int refuse(const struct ifaddrs *all, const struct settings *settings)
{
	const char *kind = !settings->family ? "an address" :
			   settings->family == AF_INET ? "an IPv4 address (NCCL_SOCKET_FAMILY)" :
							 "an IPv6 address (NCCL_SOCKET_FAMILY)";
	char list[LOG_LINE_MAX / 2] = "=";

	for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
		if (entry->ifa_flags & IFF_RUNNING && reach_of(entry, settings->family) &&
		    !is_listed(entry->ifa_name, list))
			str_append(list, sizeof(list), "%s%s", list[1] ? ", " : "",
				   entry->ifa_name);
	if (!list[1])
		return log_fail(-EINVAL,
				"no interface is up with %s, which set-up needs: give one an address",
				kind);
	return log_fail(-EINVAL,
			"NCCL_SOCKET_IFNAME is \"%.128s\", which matches no interface that is up with %s: choose from %s",
			settings->ifnames, kind, list + 1);
}

int address_choose(const struct ifaddrs *all, const struct settings *settings,
		   const struct module_ports *module, union stripe_address *address)
{
	const struct ifaddrs *found;
	char text[NI_MAXHOST] = "";
	socklen_t len;

	if (*settings->ifnames)
		found = find_listed(all, settings->ifnames, settings->family);
	else
		found = find_mpnic(all, module, settings->family) ?: find_as_nccl(all, settings);
	if (!found)
		return refuse(all, settings);
	len = found->ifa_addr->sa_family == AF_INET ? sizeof(address->in) : sizeof(address->in6);
	*address = (union stripe_address){ .in6 = {} };
	memcpy(address, found->ifa_addr, len);
	getnameinfo(&address->sa, len, text, sizeof(text), NULL, 0, NI_NUMERICHOST);
	log_info("set-up uses %s on %s", text, found->ifa_name);
	return 0;
}
