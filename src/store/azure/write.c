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

struct blocks {
	char token[TOKEN_SIZE];
	char *ids[AZURE_MOST_BLOCKS]; /* each is written by one thread only */
};

/* Blocks belong to a name and not to an upload, so a token keeps two writers' blocks apart. */
struct error *azure_upload_begin(struct backend *backend, struct backend_upload *upload)
{
	TRY(azure_check_name(backend, upload->path));
	struct blocks *blocks = upload->state = NEW(struct blocks);
	random_token(blocks->token);
	upload->id = blocks->token;
	return NULL;
}

/* All the ids of a blob must have the same length. */
static char *new_block_id(const struct blocks *blocks, unsigned number)
{
	SCOPED(str_drop) char *id = str_format("%s%08u", blocks->token, number);
	return base64_encode(id, strlen(id));
}

struct error *azure_upload_part(struct backend *backend, struct backend_upload *upload,
				const struct backend_part *part)
{
	struct blocks *blocks = upload->state;
	char **id = &blocks->ids[part->number - 1];
	if (part->receipt && *part->receipt) {
		*id = str_copy(*part->receipt);
		return NULL;
	}
	*id = new_block_id(blocks, part->number);
	if (part->receipt)
		*part->receipt = str_copy(*id);
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "PUT", "write", upload->path);
	query_add(&call.query, "comp", "block");
	query_add(&call.query, "blockid", *id);
	call.http.request.body = part->bytes;
	return http_call_run(&call.http);
}

/* `type` is the kind of blocks as the query spells it, and `group` as the reply does. */
static struct error *list_blocks(struct backend *backend, const char *path, const char *type,
				 const char *group, struct strlist *ids)
{
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "GET", "list the blocks of", path);
	query_add(&call.query, "comp", "blocklist");
	query_add(&call.query, "blocklisttype", type);
	TRY(http_call_run(&call.http));
	SCOPED(xml_drop) struct xml *list = NULL;
	const struct buffer *body = &call.http.reply.body;
	TRY(error_recast(xml_parse(buffer_text(body), body->size, &list), ERR_DAMAGED, ERR_FAILED));
	for (const struct xml *block = xml_child(xml_child(list, group), "Block"); block;
	     block = xml_next(block))
		if (xml_child_text(block, "Name"))
			strlist_add(ids, xml_child_text(block, "Name"));
	return NULL;
}

struct error *azure_list_parts(struct backend *backend, const char *path, const char *id,
			       struct strlist *receipts)
{
	(void)id;
	return list_blocks(backend, path, "uncommitted", "UncommittedBlocks", receipts);
}

/* The blob exists already. If it has exactly our blocks, we made it and only lost the reply. */
static struct error *confirm(struct backend *backend, struct backend_upload *upload, unsigned parts)
{
	const struct blocks *blocks = upload->state;
	SCOPED(strlist_release) struct strlist ids = { 0 };
	TRY(list_blocks(backend, upload->path, "committed", "CommittedBlocks", &ids));
	bool is_ours = ids.count == parts;
	for (unsigned i = 0; is_ours && i < parts; i++)
		is_ours = str_equal(ids.items[i], blocks->ids[i]);
	return is_ours ? NULL
		       : error_new(ERR_RESTART, "another writer has finished %s%s first",
				   backend->url_prefix, upload->path);
}

/* <Latest> also finds a committed block, so the list can be sent again after a lost reply. */
struct error *azure_upload_complete(struct backend *backend, struct backend_upload *upload,
				    unsigned parts, uint64_t size)
{
	(void)size;
	SCOPED(buffer_release) struct buffer body = { 0 };
	buffer_format(&body, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
	for (unsigned i = 0; i < parts; i++)
		xml_add_element(&body, "Latest", ((const struct blocks *)upload->state)->ids[i]);
	buffer_format(&body, "</BlockList>");
	SCOPED(azure_call_release)
	struct azure_call call = azure_call_new(backend, "PUT", "write", upload->path);
	query_add(&call.query, "comp", "blocklist");
	http_add_header(&call.http.request, "Content-Type", "application/xml");
	call.http.request.body = buffer_span(&body);
	if (!upload->how->kept)
		return publish(&call, upload->how);
	/*
	 * A kept upload may have two writers, and only this keeps the second from replacing the
	 * blob.
	 */
	struct error *err =
		publish(&call, &(struct store_write){ WRITE_CREATE, .stamp = upload->how->stamp });
	return error_catch(&err, ERR_CONFLICT) ? confirm(backend, upload, parts) : err;
}

/* No request takes blocks back. The service drops the uncommitted ones after a week. */
void azure_upload_end(struct backend *backend, struct backend_upload *upload, bool completed)
{
	(void)backend, (void)completed;
	struct blocks *blocks = upload->state;
	for (size_t i = 0; i < AZURE_MOST_BLOCKS; i++)
		free(blocks->ids[i]);
	free(blocks);
}
