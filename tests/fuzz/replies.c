/* What the stores answer: listings, errors and credentials. */
#include "fuzz/fuzz.h"
#include "store/azure/wire.h"
#include "store/databricks/wire.h"
#include "store/gcs/wire.h"
#include "store/s3/wire.h"
#include "store/webhdfs/reply.h"

static struct error *visit(const char *name, const struct store_info *info, void *arg)
{
	(void)arg;
	assert(name && strlen(info->stamp.text) < sizeof(info->stamp.text));
	return NULL;
}

static void read_xml(const struct buffer *body)
{
	SCOPED(xml_drop) struct xml *root = NULL;
	SCOPED(listing_batch_release) struct listing_batch s3 = { 0 };
	SCOPED(azure_batch_release) struct azure_batch azure = { 0 };
	SCOPED(credential_release) struct credential credential = { 0 };
	if (accepted(xml_parse(body->data, body->size, &root))) {
		accepted(wire_read_batch(root, "p/", &s3));
		accepted(wire_read_xml_credential(root, &credential));
	}
	accepted(azure_read_batch(body, "p/", &azure));
}

static void read_json(const struct buffer *body)
{
	SCOPED(listing_batch_release) struct listing_batch gcs = { 0 };
	SCOPED(dir_entries_release) struct dir_entries hdfs = { 0 };
	SCOPED(remote_exception_release) struct remote_exception exception = { 0 };
	SCOPED(credential_release) struct credential credential = { 0 };
	json_auto_t *object = json_parse_object(body);
	accepted(gcs_read_batch(body, "p/", &gcs));
	accepted(reply_read_listing(body, &hdfs));
	accepted(reply_read_status(body, &(struct file_status){ 0 }));
	reply_read_exception(body, &exception);
	accepted(wire_read_json_credential(body, &credential));
	accepted(dbfs_read_listing(object, "/p", visit, NULL));
	accepted(volume_read_batch(object, visit, NULL));
}

void fuzz(const struct buffer *input)
{
	read_xml(input);
	read_json(input);
}
