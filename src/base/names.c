#include "base/names.h"

uint32_t names_find(const struct names *names, const char *name)
{
	uint64_t hash = index_hash(name, strlen(name));
	const uint32_t *number;
	for (size_t tried = 0; (number = index_next(&names->index, hash, &tried));)
		if (str_equal(names->list.items[*number], name))
			return *number;
	return NO_NAME;
}

uint32_t names_add(struct names *names, const char *name)
{
	uint32_t number = names_find(names, name);
	if (number != NO_NAME)
		return number;
	number = (uint32_t)names->list.count;
	index_add(&names->index, index_hash(name, strlen(name)), number);
	strlist_add(&names->list, name);
	return number;
}

void names_release(struct names *names)
{
	strlist_release(&names->list);
	index_release(&names->index);
}
