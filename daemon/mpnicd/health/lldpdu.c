// SPDX-License-Identifier: GPL-2.0
/* The few TLVs of IEEE 802.1AB that name a switch and its port. */
#include <arpa/inet.h>
#include <string.h>
#include <sys/param.h>

#include "lib/util/text.h"
#include "lib/util/util.h"
#include "mpnicd/health/lldp.h"

enum tlv_type {
	TLV_END,
	TLV_CHASSIS_ID,
	TLV_PORT_ID,
	TLV_TTL,
	TLV_PORT_DESCRIPTION,
	TLV_SYSTEM_NAME,
	TLV_CAPABILITIES = 7,
	TLV_TYPES
};

/* Subtypes of the ids. In both, that of a network address is the next. */
#define CHASSIS_ID_MAC		4
#define PORT_ID_MAC		3
#define IANA_IPV4		1
#define IANA_IPV6		2
#define CAPABILITY_BRIDGE	0x04

struct tlv {
	const uint8_t *value;
	size_t len;
};

static void take_text(char text[SWITCH_TEXT_MAX], const uint8_t *value, size_t len)
{
	char raw[SWITCH_TEXT_MAX] = "";

	memcpy(raw, value, MIN(len, sizeof(raw) - 1));
	text_escape(text, SWITCH_TEXT_MAX, raw);
}

static void take_id(char text[SWITCH_TEXT_MAX], struct tlv id, uint8_t mac_subtype)
{
	bool is_address = id.value[0] == mac_subtype + 1;
	const uint8_t *value = id.value + 1;
	size_t len = id.len - 1;

	text[0] = '\0';
	if (id.value[0] == mac_subtype) {
		for (size_t i = 0; i < len; i++)
			str_append(text, SWITCH_TEXT_MAX, "%s%02x", i ? ":" : "", value[i]);
	} else if (is_address && len == 1 + sizeof(struct in_addr) && value[0] == IANA_IPV4) {
		inet_ntop(AF_INET, value + 1, text, SWITCH_TEXT_MAX);
	} else if (is_address && len == 1 + sizeof(struct in6_addr) && value[0] == IANA_IPV6) {
		inet_ntop(AF_INET6, value + 1, text, SWITCH_TEXT_MAX);
	} else {
		take_text(text, value, len);
	}
}

static bool split(const uint8_t *data, size_t len, struct tlv tlvs[TLV_TYPES])
{
	while (len >= 2 && data[0] >> 1 != TLV_END) {
		size_t size = (data[0] & 1) << 8 | data[1];
		unsigned int type = data[0] >> 1;

		if (size > len - 2)
			return false;
		if (type < TLV_TYPES)
			tlvs[type] = (struct tlv){ data + 2, size };
		data += 2 + size;
		len -= 2 + size;
	}
	return true;
}

bool lldp_parse(const uint8_t *data, size_t len, struct far_end *end)
{
	struct tlv t[TLV_TYPES] = {};

	if (!split(data, len, t) || t[TLV_CHASSIS_ID].len < 2 || t[TLV_PORT_ID].len < 2 ||
	    t[TLV_TTL].len < 2 || !(t[TLV_TTL].value[0] | t[TLV_TTL].value[1]))
		return false;

	/* The forms that people know best, as "mpctl cabling" chooses them. */
	if (t[TLV_SYSTEM_NAME].len)
		take_text(end->name, t[TLV_SYSTEM_NAME].value, t[TLV_SYSTEM_NAME].len);
	else
		take_id(end->name, t[TLV_CHASSIS_ID], CHASSIS_ID_MAC);
	if (t[TLV_PORT_ID].value[0] == PORT_ID_MAC && t[TLV_PORT_DESCRIPTION].len)
		take_text(end->switch_port, t[TLV_PORT_DESCRIPTION].value,
			  t[TLV_PORT_DESCRIPTION].len);
	else
		take_id(end->switch_port, t[TLV_PORT_ID], PORT_ID_MAC);
	end->is_bridge = t[TLV_CAPABILITIES].len >= 4 &&
			 t[TLV_CAPABILITIES].value[3] & CAPABILITY_BRIDGE;
	return true;
}
