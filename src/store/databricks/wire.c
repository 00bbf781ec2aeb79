#include "store/databricks/wire.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/path.h"
#include "store/http/retry.h"

/* The code decides the kind of error, because many come with a 400 or a 500 that misleads. */
static const struct known_code {
	const char *code;
	enum error_kind kind;
} known_codes[] = {
	{ "ABORTED", ERR_TRANSIENT }, /* a clash with another request: the name may be free */
	{ "ALREADY_EXISTS", ERR_CONFLICT },
	{ "ENDPOINT_NOT_FOUND", ERR_UNSUPPORTED },
	{ "FEATURE_DISABLED", ERR_DENIED },
	{ "PERMISSION_DENIED", ERR_DENIED },
	{ "REQUEST_LIMIT_EXCEEDED", ERR_TRANSIENT },
	{ "RESOURCE_ALREADY_EXISTS", ERR_CONFLICT },
	{ "RESOURCE_DOES_NOT_EXIST", ERR_NOT_FOUND },
	{ "RESOURCE_EXHAUSTED", ERR_TRANSIENT },
	{ "TEMPORARILY_UNAVAILABLE", ERR_TRANSIENT },
	{ "UNAUTHENTICATED", ERR_DENIED },
};

static bool asks_for_patience(const char *message)
{
	return message &&
	       (strstr(message, "Please try again later") || strstr(message, "Unexpected error") ||
		strstr(message, "RPC token bucket limit"));
}

/*
 * Does the workspace refuse to sign URLs for this network? That comes with a 500, but another try
 * would not help.
 */
static bool refuses_network(const json_t *problem)
{
	const json_t *details = json_object_get(problem, "details");
	for (size_t i = 0; i < json_array_size(details); i++)
		if (str_equal(json_member_text(json_array_get(details, i), "reason"),
			      "FILES_API_REQUESTER_NETWORK_ZONE_UNKNOWN"))
			return true;
	return false;
}

struct error *databricks_refusal(const struct http_reply *reply, const json_t *problem)
{
	if (reply->status / 100 == 3)
		return error_hint(error_new(ERR_DENIED, "the workspace answers with a redirect"),
				  "check DATABRICKS_HOST; a workspace behind Private Link can be "
				  "reached only from its own network");
	if (http_is_web_page(reply) && (http_succeeded(reply) || reply->status == 404))
		return error_hint(error_new(ERR_FAILED, "the reply is a web page"),
				  "check that DATABRICKS_HOST is the address of a workspace");
	const char *code = json_member_text(problem, "error_code");
	const char *message = json_member_text(problem, "message");
	struct error *err = http_refusal(reply, code, message);
	for (size_t i = 0; i < COUNT_OF(known_codes); i++)
		if (str_equal(code, known_codes[i].code))
			err->kind = known_codes[i].kind;
	if (err->kind == ERR_FAILED && asks_for_patience(message))
		err->kind = ERR_TRANSIENT;
	if (refuses_network(problem))
		err->kind = ERR_DENIED;
	return err;
}

static struct error *malformed(void)
{
	return error_new(ERR_FAILED, "Databricks describes a file in a form that is not known");
}

/* A field that is 0 may be left out. */
static bool read_count(const json_t *entry, const char *key, int64_t *out)
{
	const json_t *value = json_object_get(entry, key);
	*out = json_integer_value(value);
	return !value || (json_is_integer(value) && *out >= 0);
}

struct error *dbfs_read_info(const json_t *entry, struct store_info *out)
{
	int64_t size, modified;
	if (!json_member_text(entry, "path") || !read_count(entry, "file_size", &size) ||
	    !read_count(entry, "modification_time", &modified))
		return malformed();
	*out = (struct store_info){ .kind = STORE_DIR, .modified = modified };
	if (json_is_true(json_object_get(entry, "is_dir")))
		return NULL;
	out->kind = STORE_FILE;
	out->size = (uint64_t)size;
	stamp_set(&out->stamp, "%" PRId64 "-%" PRId64, modified, size);
	return NULL;
}

/* An empty directory has no array at all. */
static struct error *entries_of(const json_t *reply, const char *key, const json_t **out)
{
	*out = json_object_get(reply, key);
	return reply && (!*out || json_is_array(*out)) ? NULL : malformed();
}

struct error *dbfs_read_listing(const json_t *reply, const char *dir, store_visit_fn *visit,
				void *arg)
{
	const json_t *entries;
	TRY(entries_of(reply, "files", &entries));
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		struct store_info info;
		TRY(dbfs_read_info(entry, &info));
		SCOPED(str_drop) char *path = path_tidy(json_member_text(entry, "path"));
		/* A file lists as itself. */
		if (!str_equal(path, dir))
			TRY(visit(path_base(path), &info, arg));
	}
	return NULL;
}

struct store_info volume_file_info(uint64_t size, int64_t modified)
{
	struct store_info info = { STORE_FILE, size, modified, .coarse_stamp = true };
	stamp_set(&info.stamp, "%" PRId64, modified / SECOND);
	return info;
}

struct error *volume_read_batch(const json_t *reply, store_visit_fn *visit, void *arg)
{
	const json_t *entries;
	TRY(entries_of(reply, "contents", &entries));
	for (size_t i = 0; i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);
		int64_t size, modified;
		if (!json_member_text(entry, "name") || !read_count(entry, "file_size", &size) ||
		    !read_count(entry, "last_modified", &modified))
			return malformed();
		struct store_info info = { .kind = STORE_DIR, .modified = modified };
		if (!json_is_true(json_object_get(entry, "is_directory")))
			info = volume_file_info((uint64_t)size, modified);
		SCOPED(str_drop) char *name = path_tidy(json_member_text(entry, "name"));
		TRY(visit(name, &info, arg));
	}
	return NULL;
}
