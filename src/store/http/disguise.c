#include "store/http/disguise.h"

#include "base/json.h"
#include "store/http/secret.h"
#include "store/http/xml.h"

/* Errors are short, so a long listing is not parsed twice. */
#define LONGEST_ERROR (64 * KIB)

static struct error *error_of(const char *message)
{
	SCOPED(str_drop) char *line = secret_scrub(message ? message : "it gives no reason");
	return error_new(ERR_TRANSIENT, "the server reports success, but sends an error: %s", line);
}

/* S3's and Azure's form. */
static struct error *xml_error(struct span body)
{
	SCOPED(xml_drop) struct xml *root = NULL;
	if (memmem(body.data, body.size, "<Error", strlen("<Error")))
		error_free(xml_parse(body.data, body.size, &root));
	return xml_is(root, "Error") ? error_of(xml_child_text(root, "Code")) : NULL;
}

/* The forms of Databricks, of Hadoop, and of Google and Azure's Data Lake. */
static struct error *json_error(struct span body)
{
	json_auto_t *root = json_loadb(body.data, body.size, 0, NULL);
	if (json_object_get(root, "error_code"))
		return error_of(json_member_text(root, "error_code"));
	const json_t *problem = json_object_get(root, "RemoteException");
	if (!problem)
		problem = json_object_get(root, "error");
	return json_is_object(problem) ? error_of(json_member_text(problem, "message")) : NULL;
}

struct error *disguised_error(struct span body)
{
	if (!body.size || body.size > LONGEST_ERROR)
		return NULL;
	TRY(xml_error(body));
	return json_error(body);
}
