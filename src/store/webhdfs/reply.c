#include "store/webhdfs/reply.h"

#include <inttypes.h>

#include "base/json.h"
#include "store/backend.h"

#define JSON_SPACE " \t\r\n"

static struct error *unexpected(const char *what)
{
	return error_new(ERR_DAMAGED, "the reply is not %s", what);
}

static bool read_status(json_t *object, struct file_status *out)
{
	const char *type;
	json_int_t size, modified, id = 0, children = 0;
	if (json_unpack(object, "{s:s, s:I, s:I, s?I, s?I}", "type", &type, "length", &size,
			"modificationTime", &modified, "fileId", &id, "childrenNum", &children) ||
	    size < 0)
		return false;
	*out = (struct file_status){ STORE_SPECIAL, children > 0, (uint64_t)size, modified,
				     (uint64_t)id };
	const char *permission = json_member_text(object, "permission");
	out->mode = permission ? (unsigned)strtoul(permission, NULL, 8) & 01777 : 0777;
	if (str_equal(type, "FILE"))
		out->kind = STORE_FILE;
	if (str_equal(type, "DIRECTORY"))
		out->kind = STORE_DIR;
	return true;
}

struct error *reply_read_status(const struct buffer *body, struct file_status *out)
{
	json_auto_t *document = json_parse_object(body);
	if (!read_status(json_object_get(document, "FileStatus"), out))
		return unexpected("the status of a file");
	return NULL;
}

/* The id stays out of the stamp, which must be the same through a gateway that hides it. */
struct store_info file_status_info(const struct file_status *status)
{
	struct store_info info = { status->kind, status->size, status->modified };
	stamp_set(&info.stamp, "%" PRId64 "-%" PRIu64, status->modified, status->size);
	info.withheld = store_withheld_by(status->mode, status->kind == STORE_DIR);
	if (status->kind == STORE_SPECIAL)
		info.problem = "a symbolic link";
	return info;
}

/* These two return where they ended, or NULL. */
static const char *read_entry(const char *at, const char *end, struct dir_entries *out)
{
	json_error_t parsed;
	json_auto_t *object = json_loadb(at, (size_t)(end - at), JSON_DISABLE_EOF_CHECK, &parsed);
	const char *name = json_string_value(json_object_get(object, "pathSuffix"));
	struct file_status status;
	if (!name || !read_status(object, &status))
		return NULL;
	ARRAY_PUSH(out, (struct dir_entry){ str_copy(name), status });
	return at + parsed.position;
}

static const char *read_entries(const char *at, const char *end, struct dir_entries *out)
{
	if (at[strspn(at, JSON_SPACE)] == ']')
		return at;
	while ((at = read_entry(at, end, out))) {
		at += strspn(at, JSON_SPACE);
		if (*at != ',')
			return at;
		at++;
	}
	return NULL;
}

static bool read_envelope(const struct buffer *text, bool *more)
{
	json_auto_t *document = json_parse_object(text);
	json_int_t remaining = 0;
	bool known = !json_unpack(document, "{s:{s:[!]}}", "FileStatuses", "FileStatus") ||
		     !json_unpack(document, "{s:{s:{s:{s:[!]}}, s:I}}", "DirectoryListing",
				  "partialListing", "FileStatuses", "FileStatus",
				  "remainingEntries", &remaining);
	*more = remaining > 0;
	return known;
}

/*
 * Parsed as one JSON tree, a million entries would take gigabytes. So the entries of the reply's
 * only array are parsed one by one, and then the text around the array.
 */
static bool read_listing(const struct buffer *body, struct dir_entries *out)
{
	const char *text = buffer_text(body), *end = text + body->size, *array = strchr(text, '[');
	const char *rest = array ? read_entries(array + 1, end, out) : NULL;
	if (!rest)
		return false;
	SCOPED(buffer_release) struct buffer envelope = { 0 };
	buffer_add(&envelope, text, (size_t)(array + 1 - text));
	buffer_add(&envelope, rest, (size_t)(end - rest));
	return read_envelope(&envelope, &out->more);
}

static void keep_first(struct dir_entries *entries, size_t count)
{
	while (entries->count > count)
		free(entries->items[--entries->count].name);
}

struct error *reply_read_listing(const struct buffer *body, struct dir_entries *out)
{
	size_t before = out->count;
	if (read_listing(body, out))
		return NULL;
	keep_first(out, before);
	return unexpected("a whole listing");
}

void dir_entries_release(struct dir_entries *entries)
{
	keep_first(entries, 0);
	free(entries->items);
	*entries = (struct dir_entries){ 0 };
}

struct error *reply_read_boolean(const struct buffer *body, bool *out)
{
	json_auto_t *document = json_parse_object(body);
	const json_t *answer = json_object_get(document, "boolean");
	*out = json_is_true(answer);
	return json_is_boolean(answer) ? NULL : unexpected("true or false");
}

struct error *reply_read_token(const struct buffer *body, char **out)
{
	json_auto_t *document = json_parse_object(body);
	const json_t *token = json_object_get(document, "Token");
	*out = str_copy(json_string_value(json_object_get(token, "urlString")));
	return *out || json_is_null(token) ? NULL : unexpected("a delegation token");
}

static char *text_of(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));
	return str_copy(text ? text : "");
}

void reply_read_exception(const struct buffer *body, struct remote_exception *out)
{
	json_auto_t *document = json_parse_object(body);
	const json_t *exception = json_object_get(document, "RemoteException");
	*out = (struct remote_exception){ text_of(exception, "exception"),
					  text_of(exception, "javaClassName"),
					  text_of(exception, "message") };
}

void remote_exception_release(struct remote_exception *exception)
{
	free(exception->name);
	free(exception->java_class);
	free(exception->message);
	*exception = (struct remote_exception){ 0 };
}
