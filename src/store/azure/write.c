/* Writing a blob whole, or as blocks that stay unseen until their list is committed. */
#include "base/clock.h"
#include "store/azure/internal.h"
#include "store/azure/wire.h"
#include "store/http/crypto.h"
#include "store/http/range.h"
#include "store/http/xml.h"

struct error *azure_check_name(const struct backend *backend, const char *path)
{
	if (!*path)
		return error_new(ERR_USAGE, "%s is a container, and cannot be a file",
				 backend->url_prefix);
	if (!azure_can_store(path))
		return error_new(ERR_FAILED,
				 "cannot write %s%s: in Azure, U+F05C stands for a backslash",
				 backend->url_prefix, path);
	return NULL;
}

/* Runs the request that makes a blob appear. */
static struct error *publish(struct azure_call *call, const struct store_write *how)
{
	call->create = how->mode == WRITE_CREATE;
	TRY(http_call_run(&call->http));
	if (how->stamp)
		*how->stamp = http_etag_parse(http_call_header(&call->http, "ETag"));
	return NULL;
}

static struct azure_call put_blob_call(struct backend *backend, const char *path)
{
	struct azure_call call = azure_call_new(backend, "PUT", "write", path);
	http_add_header(&call.http.request, "x-ms-blob-type", "BlockBlob");
	return call;
}

struct error *azure_put(struct backend *backend, const char *path, const struct store_write *how,
			struct span bytes)
{
	TRY(azure_check_name(backend, path));
	SCOPED(azure_call_release) struct azure_call call = put_blob_call(backend, path);
	call.http.request.body = bytes;
	return publish(&call, how);
}

/* One request suits both kinds of account: it makes a real directory, or else a placeholder. */
struct error *azure_make_dir(struct backend *backend, const char *path, bool durable)
{
	(void)durable;
	if (!*path)
		return NULL;
	TRY(azure_check_name(backend, path));
	SCOPED(str_drop) char *placeholder = str_format("%s/", path);
	SCOPED(azure_call_release) struct azure_call call = put_blob_call(backend, placeholder);
	http_add_header(&call.http.request, "x-ms-meta-hdi_isfolder", "true");
	call.create = true;
	SCOPED(error_drop)
	struct error *err = error_ignore(http_call_run(&call.http), ERR_CONFLICT);
	return str_equal(call.code, "OperationNotSupportedOnDirectory") ? NULL : TAKE(err);
}

/* Blocks belong to a name and not to an upload, so a token keeps two writers' blocks apart. */
struct error *azure_upload_begin(struct backend *backend, struct backend_upload *upload)
{
	TRY(azure_check_name(backend, upload->path));
	upload->state = memory_zeroed(1, TOKEN_SIZE);
	random_token(upload->state);
	return NULL;
}

/* All the ids of a blob must have the same length. */
static char *block_id(const struct backend_upload *upload, unsigned number)
{
	SCOPED(str_drop) char *id = str_format("%s%08u", (const char *)upload->state, number);
	return base64_encode(id, strlen(id));
}

struct error *azure_upload_part(struct backend *backend, struct backend_upload *upload,
				const struct backend_part *part)
{
	SCOPED(str_drop) char *id = block_id(upload, part->number);
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "PUT", "write", upload->path);
	query_add(&call.query, "comp", "block");
	query_add(&call.query, "blockid", id);
	call.http.request.body = part->bytes;
	return http_call_run(&call.http);
}

/* <Latest> also finds a committed block, so the list can be sent again after a lost reply. */
struct error *azure_upload_complete(struct backend *backend, struct backend_upload *upload,
				    unsigned parts, uint64_t size)
{
	(void)size;
	SCOPED(buffer_release) struct buffer body = { 0 };
	buffer_format(&body, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
	for (unsigned number = 1; number <= parts; number++) {
		SCOPED(str_drop) char *id = block_id(upload, number);
		xml_add_element(&body, "Latest", id);
	}
	buffer_format(&body, "</BlockList>");
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "PUT", "write", upload->path);
	query_add(&call.query, "comp", "blocklist");
	http_add_header(&call.http.request, "Content-Type", "application/xml");
	call.http.request.body = (struct span){ body.data, body.size };
	return publish(&call, upload->how);
}

/* No request takes blocks back. The service drops the uncommitted ones after a week. */
void azure_upload_end(struct backend *backend, struct backend_upload *upload, bool completed)
{
	(void)backend, (void)completed;
	free(upload->state);
}
