// SPDX-License-Identifier: GPL-2.0
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <sys/param.h>

#include "lib/netlink/fields.h"
#include "lib/netlink/types.h"

/* Attributes are aligned to 4 bytes only, so numbers are copied through this. */
union number {
	uint8_t u8;
	uint16_t u16;
	uint32_t u32;
	uint64_t u64;
};

static uint64_t load(const void *from, size_t size)
{
	union number n;

	switch (size) {
	case sizeof(n.u8):
		return *(const uint8_t *)from;
	case sizeof(n.u16):
		return *(const uint16_t *)from;
	case sizeof(n.u32):
		return *(const uint32_t *)from;
	case sizeof(n.u64):
		memcpy(&n, from, sizeof(n));
		return n.u64;
	default:
		return 0;
	}
}

static void store(void *to, size_t size, uint64_t value)
{
	if (size == sizeof(uint8_t))
		*(uint8_t *)to = value;
	else if (size == sizeof(uint16_t))
		*(uint16_t *)to = value;
	else if (size == sizeof(uint32_t))
		*(uint32_t *)to = value;
	else
		*(uint64_t *)to = value;
}

static void read_counters(const struct nlattr *nest, uint64_t *counters, size_t count)
{
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, nest) {
		if (mnl_attr_get_type(attr) < count)
			counters[mnl_attr_get_type(attr)] = load(mnl_attr_get_payload(attr),
								 mnl_attr_get_payload_len(attr));
	}
}

static void read_value(const struct field *f, const struct nlattr *attr, void *to)
{
	const void *payload = mnl_attr_get_payload(attr);
	size_t len = mnl_attr_get_payload_len(attr);
	struct mpnic_addr *addr = to;
	struct prefix *prefix = to;

	switch (f->type) {
	case FIELD_U8 ... FIELD_U64:
		store(to, f->size, load(payload, len));
		break;
	case FIELD_FLAG:
		*(bool *)to = true;
		break;
	case FIELD_STRING:
		str_copy(to, payload, MIN(len + 1, f->size));
		break;
	case FIELD_BINARY:
		memcpy(to, payload, MIN(len, f->size));
		break;
	case FIELD_ADDRESS:
		addr->len = len == 4 || len == 16 ? len : 0;
		memcpy(addr->bytes, payload, addr->len);
		break;
	case FIELD_PREFIX:
		if (len != 4 + 1 && len != 16 + 1)
			break;
		prefix->addr.len = len - 1;
		memcpy(prefix->addr.bytes, payload, prefix->addr.len);
		prefix->len = ((const uint8_t *)payload)[len - 1];
		break;
	case FIELD_COUNTERS:
		read_counters(attr, to, f->size / sizeof(uint64_t));
		break;
	default:
		break;
	}
}

static void read_field(const struct field *f, const struct nlattr *attr, char *object)
{
	char *to = object + f->offset;
	void *companion = object + f->companion;
	unsigned int *count = companion;

	if (f->shape == SHAPE_LIST && *count == f->room)
		return;
	if (f->shape == SHAPE_LIST)
		to += (size_t)f->size * (*count)++;
	else if (f->shape == SHAPE_SIZED)
		*count = MIN(mnl_attr_get_payload_len(attr), f->size);
	else if (f->shape == SHAPE_OPTIONAL)
		*(bool *)companion = true;
	read_value(f, attr, to);
}

static void read_attr(const struct field_table *table, const struct nlattr *attr, void *object,
		      nest_fn fn)
{
	uint16_t type = mnl_attr_get_type(attr);

	if (type >= table->count)
		return;
	if (table->by_attr[type].type != FIELD_NEST)
		read_field(&table->by_attr[type], attr, object);
	else if (fn)
		fn(attr, object);
}

void fields_read(const struct field_table *table, const struct nlmsghdr *msg, void *object,
		 nest_fn fn)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, msg, sizeof(struct genlmsghdr))
		read_attr(table, attr, object, fn);
}

void fields_read_nest(const struct field_table *table, const struct nlattr *nest, void *object,
		      nest_fn fn)
{
	const struct nlattr *attr;

	mnl_attr_for_each_nested(attr, nest)
		read_attr(table, attr, object, fn);
}

static void write_number(const struct field *f, struct nlmsghdr *req, uint16_t attr,
			 const char *object)
{
	size_t width = f->type == FIELD_FLAG ? 0 : BIT(f->type - FIELD_U8);
	uint64_t value = load(object + f->offset, f->size);
	union number n;

	if (f->shape == SHAPE_OPTIONAL ? !*(const bool *)(object + f->companion) : !value)
		return;
	store(&n, width, value);
	mnl_attr_put(req, attr, width, &n);
}

bool fields_write(const struct field_table *table, struct nlmsghdr *req, const void *object)
{
	for (size_t attr = 0; attr < table->count; attr++) {
		const struct field *f = &table->by_attr[attr];
		const char *text = NULL;

		if (f->type >= FIELD_U8 && f->type <= FIELD_FLAG)
			write_number(f, req, attr, object);
		else if (f->type == FIELD_STRING)
			memcpy(&text, (const char *)object + f->offset, sizeof(text));
		if (text && strlen(text) > MPNIC_NOTE_LEN)
			return false;
		if (text)
			mnl_attr_put_strz(req, attr, text);
	}
	return true;
}
