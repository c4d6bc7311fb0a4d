// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "stripe/directory.h"

static int grow(struct directory *directory)
{
	uint32_t size = MAX(2 * directory->size, 16);
	struct party **parties = reallocarray(directory->parties, size, sizeof(void *));

	if (!parties)
		return -ENOMEM;
	memset(parties + directory->size, 0, (size - directory->size) * sizeof(void *));
	directory->parties = parties;
	directory->size = size;
	return 0;
}

int directory_add(struct directory *directory, struct party *party)
{
	int err = random_fill(party->name.secret, sizeof(party->name.secret));

	if (!err && directory->count == directory->size)
		err = grow(directory);
	if (err)
		return err;
	while (directory->parties[directory->first_free])
		directory->first_free++;
	party->name.id = htobe32(directory->first_free);
	directory->parties[directory->first_free] = party;
	directory->count++;
	return 0;
}

void directory_remove(struct directory *directory, const struct party *party)
{
	uint32_t id = be32toh(party->name.id);

	directory->parties[id] = NULL;
	directory->first_free = MIN(directory->first_free, id);
	directory->count--;
}

bool name_equal(const struct wire_name *a, const struct wire_name *b)
{
	uint32_t difference = a->id ^ b->id;

	for (size_t i = 0; i < sizeof(a->secret); i++)
		difference |= a->secret[i] ^ b->secret[i];
	return !difference;
}

struct party *directory_find(const struct directory *directory, const struct wire_name *name)
{
	uint32_t id = be32toh(name->id);
	struct party *party = id < directory->size ? directory->parties[id] : NULL;

	return party && name_equal(&party->name, name) ? party : NULL;
}
