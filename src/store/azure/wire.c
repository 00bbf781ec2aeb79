#include "store/azure/wire.h"

#include <strings.h>

#include "store/http/date.h"
#include "store/http/range.h"
#include "store/http/url.h"
#include "store/http/xml.h"

#define BACKSLASH_STAND_IN "\xef\x81\x9c"

static char *substitute(const char *text, const char *old, const char *new)
{
	struct buffer result = { 0 };
	for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
		buffer_format(&result, "%.*s%s", (int)(found - text), text, new);
	buffer_format(&result, "%s", text);
	return buffer_take(&result);
}

char *azure_stored_name(const char *path)
{
	return substitute(path, "\\", BACKSLASH_STAND_IN);
}

bool azure_can_store(const char *path)
{
	return !strstr(path, BACKSLASH_STAND_IN);
}

static bool is_true(const char *text)
{
	return text && !strcasecmp(text, "true");
}

/* A blob as a listing or a HEAD describes it. Any of these may be NULL. */
struct description {
	const char *length, *modified, *etag, *tier, *resource_type, *is_folder;
};

static bool read_description(const struct description *blob, struct store_info *out)
{
	*out = (struct store_info){ STORE_FILE, .stamp = http_etag_parse(blob->etag) };
	/* The tier that Azure calls "Cold" can be read at once. */
	out->cold = str_equal(blob->tier, "Archive");
	bool whole = blob->length && str_to_u64(blob->length, &out->size) &&
		     http_date_parse(blob->modified, &out->modified);
	/*
	 * In a flat account, Hadoop's placeholder is an empty blob whose metadata calls it a
	 * folder.
	 */
	if (str_equal(blob->resource_type, "directory") || (is_true(blob->is_folder) && !out->size))
		out->kind = STORE_DIR;
	return whole || out->kind == STORE_DIR;
}

bool azure_read_properties(const struct strlist *headers, struct store_info *out)
{
	return read_description(
		&(struct description){ .length = http_header(headers, "Content-Length"),
				       .modified = http_header(headers, "Last-Modified"),
				       .etag = http_header(headers, "ETag"),
				       .tier = http_header(headers, "x-ms-access-tier"),
				       .resource_type = http_header(headers, "x-ms-resource-type"),
				       .is_folder =
					       http_header(headers, "x-ms-meta-hdi_isfolder") },
		out);
}

static const char *metadata_value(const struct xml *blob, const char *name)
{
	const struct xml *metadata = xml_child(blob, "Metadata");
	for (const struct xml *at = metadata ? metadata->first_child : NULL; at; at = at->next)
		if (!strcasecmp(at->name, name))
			return buffer_text(&at->text);
	return NULL;
}

static bool read_blob(const struct xml *blob, struct store_info *out)
{
	const struct xml *properties = xml_child(blob, "Properties");
	return read_description(
		&(struct description){ .length = xml_child_text(properties, "Content-Length"),
				       .modified = xml_child_text(properties, "Last-Modified"),
				       .etag = xml_child_text(properties, "Etag"),
				       .tier = xml_child_text(properties, "AccessTier"),
				       .resource_type = xml_child_text(properties, "ResourceType"),
				       .is_folder = metadata_value(blob, "hdi_isfolder") },
		out);
}

/* A name that XML cannot hold comes percent-encoded. NULL if it does not start with `prefix`. */
static char *read_name(const struct xml *name, const char *prefix)
{
	if (!name)
		return NULL;
	const char *text = buffer_text(&name->text);
	SCOPED(str_drop)
	char *stored =
		is_true(xml_attribute(name, "Encoded")) ? url_decode(text, false) : str_copy(text);
	const char *below = stored ? str_after(stored, prefix) : NULL;
	return below ? substitute(below, BACKSLASH_STAND_IN, "\\") : NULL;
}

static struct error *read_entry(const struct xml *element, const char *prefix,
				struct azure_batch *batch)
{
	SCOPED(str_drop) char *name = read_name(xml_child(element, "Name"), prefix);
	if (!name)
		return error_new(ERR_DAMAGED, "the listing has a name that was not asked for");
	struct store_info info = { STORE_DIR };
	if (xml_is(element, "Blob") && !read_blob(element, &info))
		return error_new(ERR_DAMAGED, "the listing has a blob without a size or a time");
	if (!*name || str_ends_with(name, "/"))
		info.kind = STORE_DIR;
	if (xml_child(xml_child(element, "Properties"), "ResourceType"))
		batch->hierarchical = true;
	ARRAY_PUSH(&batch->listed, (struct listing_entry){ TAKE(name), info });
	return NULL;
}

struct error *azure_read_batch(const struct buffer *xml, const char *prefix,
			       struct azure_batch *out)
{
	SCOPED(xml_drop) struct xml *root = NULL;
	TRY(xml_parse(xml->data, xml->size, &root));
	const struct xml *blobs = xml_child(root, "Blobs");
	if (!xml_is(root, "EnumerationResults") || !blobs)
		return error_new(ERR_DAMAGED, "the reply is not a listing");
	SCOPED(str_drop) char *stored_prefix = azure_stored_name(prefix);
	for (const struct xml *at = blobs->first_child; at; at = at->next)
		if (xml_is(at, "Blob") || xml_is(at, "BlobPrefix"))
			TRY(read_entry(at, stored_prefix, out));
	const char *next = xml_child_text(root, "NextMarker");
	out->listed.truncated = next && *next;
	out->listed.next_token = str_copy(next);
	return NULL;
}

void azure_batch_release(struct azure_batch *batch)
{
	listing_batch_release(&batch->listed);
	batch->hierarchical = false;
}
