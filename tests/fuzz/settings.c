/* Configuration files: INI, and Hadoop's XML. */
#include "base/config.h"
#include "fuzz/fuzz.h"
#include "store/webhdfs/internal.h"

void fuzz(const struct buffer *input)
{
	SCOPED(config_release) struct config config = { 0 };
	SCOPED(site_release) struct site site = { 0 };
	if (accepted(config_parse(input->data, "config", &config)))
		for (size_t i = 0; i < config.count; i++)
			assert(config_has_section(&config, config.items[i].section) ||
			       config.items[i].key);
	/* An include would read this machine's files. */
	if (!memmem(input->data, input->size, "href", 4) &&
	    accepted(site_parse(input, "site.xml", &site)))
		for (size_t i = 0; i < site.count; i++)
			free(site_get(&site, "%s", site.items[i].name));
}
