// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>
#include <unistd.h>

#include "stripe/greeting.h"
#include "stripe/tcp.h"

int greeting_read(struct greeting_reader *reader, int fd)
{
	while (reader->have < sizeof(reader->greeting)) {
		ssize_t got = tcp_recv(fd, (char *)&reader->greeting + reader->have,
				       sizeof(reader->greeting) - reader->have);

		if (got < 0)
			return got;
		reader->have += got;
	}
	return reader->greeting.magic == htobe32(WIRE_MAGIC) ? 0 : -EPROTO;
}

/* It is the first thing on its stream, so there is room. */
int greeting_send(const struct wire_greeting *greeting, int fd)
{
	ssize_t sent = tcp_send(fd, greeting, sizeof(*greeting));

	if (sent < 0)
		return sent;
	return sent == sizeof(*greeting) ? 0 : -ENOBUFS;
}

static uint32_t planes_of(const struct stripe_config *config, uint64_t ports)
{
	uint32_t planes = 0;

	for_each_bit(i, ports)
		planes |= BIT(config->ports[i].plane);
	return planes;
}

struct wire_greeting greeting_make(const struct stripe_config *config,
				   enum wire_greeting_kind kind, const struct stripe_group *group)
{
	struct wire_greeting greeting = {
		.magic = htobe32(WIRE_MAGIC),
		.version = htobe16(WIRE_VERSION),
		.kind = kind,
	};

	if (!group)
		return greeting;
	greeting.address = address_to_wire(&config->address);
	greeting.planes = htobe32(planes_of(config, group->ports));
	greeting.near = htobe32(planes_of(config, group->near));
	gethostname(greeting.host, sizeof(greeting.host));
	return greeting;
}

static void append_planes(char *line, uint32_t planes)
{
	for_each_bit(i, planes)
		append(line, " %u", (unsigned int)i);
}

int greeting_check(const struct stripe_config *config, const struct stripe_group *group,
		   const struct wire_greeting *greeting, char *line)
{
	uint32_t ours = planes_of(config, group->ports), theirs = be32toh(greeting->planes);

	if (greeting->version != htobe16(WIRE_VERSION)) {
		append(line,
		       " speaks version %u of mpnic's RDMA protocol, and this host version %u; install the same plugin on every host of the job",
		       be16toh(greeting->version), WIRE_VERSION);
		return -EPROTO;
	}
	if (ours & theirs)
		return 0;
	append(line, " shares no plane with this host: it has planes");
	append_planes(line, theirs);
	append(line, ", and this host has");
	append_planes(line, ours);
	append(line, "; number the planes alike on every host");
	return -EPROTO;
}

void peer_name(char name[PEER_NAME_MAX], const char *host, const struct wire_address *address)
{
	char ip[INET6_ADDRSTRLEN];
	int length = 0;

	inet_ntop(address->version == 4 ? AF_INET : AF_INET6, address->ip, ip, sizeof(ip));
	/* It goes to the log, so it ends at the first byte that no host's name has. */
	while (host && length < STRIPE_NAME_MAX && host[length] > ' ' && host[length] <= '~')
		length++;
	if (length)
		snprintf(name, PEER_NAME_MAX, "%.*s (%s)", length, host, ip);
	else
		snprintf(name, PEER_NAME_MAX, "%s", ip);
}

struct wire_address address_to_wire(const union stripe_address *address)
{
	struct wire_address wire = { .version = 6, .port = address->in.sin_port };

	if (address->sa.sa_family == AF_INET) {
		wire.version = 4;
		memcpy(wire.ip, &address->in.sin_addr, sizeof(address->in.sin_addr));
	} else {
		memcpy(wire.ip, &address->in6.sin6_addr, sizeof(wire.ip));
	}
	return wire;
}

union stripe_address address_from_wire(const struct stripe_config *config,
				       const struct wire_address *wire)
{
	union stripe_address address = { .in6.sin6_port = wire->port };

	if (wire->version == 4) {
		address.in.sin_family = AF_INET;
		memcpy(&address.in.sin_addr, wire->ip, sizeof(address.in.sin_addr));
		return address;
	}
	address.in6.sin6_family = AF_INET6;
	memcpy(&address.in6.sin6_addr, wire->ip, sizeof(wire->ip));
	/* A link-local peer is on the link that this host listens on. */
	if (config->address.sa.sa_family == AF_INET6)
		address.in6.sin6_scope_id = config->address.in6.sin6_scope_id;
	return address;
}
