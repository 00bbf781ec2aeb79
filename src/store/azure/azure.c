/* The back end's table, and making one from a URL and the settings. */
#include "store/azure/internal.h"
#include "store/http/named.h"

static void azure_free(struct backend *backend)
{
	struct azure *azure = (struct azure *)backend;
	credentials_drop(&azure->tokens);
	azure_account_release(&azure->account);
	azure_login_release(&azure->login);
	free(azure->container);
	free(azure);
}

static bool azure_keeps_removed(struct backend *backend)
{
	return ((struct azure *)backend)->keeps_removed;
}

static struct error *azure_describe(struct backend *backend, store_fact_fn *tell, void *arg)
{
	const struct azure *azure = (struct azure *)backend;
	tell("endpoint", azure->account.url, arg);
	if (!azure->account.key.size && !azure->account.sas)
		return credentials_describe(azure->tokens, tell, arg);
	tell("credentials",
	     azure->account.sas ? "a SAS, from the URL or the environment"
				: "the account's key, from the environment",
	     arg);
	return NULL;
}

static const struct backend_ops azure_ops = {
	.stat = azure_stat,
	.list = azure_list,
	.remove = azure_remove,
	.free = azure_free,
	.get = azure_get,
	.put = azure_put,
	.upload_begin = azure_upload_begin,
	.upload_part = azure_upload_part,
	.upload_complete = azure_upload_complete,
	.upload_end = azure_upload_end,
	.list_parts = azure_list_parts,
	.walk = azure_walk,
	.remove_dir = azure_remove_dir,
	.make_dir = azure_make_dir,
	.copy = azure_copy,
	.keeps_removed = azure_keeps_removed,
	.describe = azure_describe,
};

/* Empties `account`. */
static struct azure *azure_new(const struct azure_address *address, struct azure_account *account)
{
	struct azure *azure = NEW(struct azure);
	azure->account = *account;
	*account = (struct azure_account){ 0 };
	azure->container = str_copy(address->container);
	pthread_mutex_init(&azure->login.lock, NULL);
	if (azure_account_needs_token(&azure->account))
		azure->tokens = credentials_new(azure_login_fetch, &azure->login);

	struct backend *backend = &azure->backend;
	const char *home = azure->account.name ? azure->account.name : azure->account.url;
	backend->ops = &azure_ops;
	backend->traits = (struct store_traits){
		.implied_directories = true, .seeks = true, .copies = true, .width = 64
	};
	backend->url_prefix = str_copy(address->url_prefix);
	backend->identity = str_format("az://%s@%s/", azure->container, home);
	backend->pins_reads = true;
	backend->parallel_parts = true;
	backend->max_parts = AZURE_MOST_BLOCKS;
	return azure;
}

struct error *azure_connect(const char *location, bool trusted, struct store **out)
{
	SCOPED(azure_address_release) struct azure_address address = { 0 };
	SCOPED(azure_account_release) struct azure_account account = { 0 };
	TRY(azure_address_parse(location, &address));
	TRY(azure_account_find(&address, &account));
	if (trusted)
		named_add(account.url);
	/* A SAS in the location is not the user's secret, and takes the place of all that are. */
	bool withholds = !account.is_in_settings && !address.sas && !named_has(account.url);
	if (withholds)
		azure_account_drop_secrets(&account);
	struct azure *azure = azure_new(&address, &account);
	azure->backend.stranger = withholds ? str_copy(azure->account.url) : NULL;
	*out = store_new(&azure->backend, address.path);
	return NULL;
}
