#include "core/layout/marker.h"

#include "base/path.h"
#include "core/version/manifest.h"

/*
 * The marker starts as a gzip file with flags that no reader accepts. Given plain text, Spark and
 * Polars would read it as a table of one row.
 */
struct error *marker_put(struct store *store, const char *key, enum write_mode mode)
{
	static const char text[] = "\x1f\x8b\x08\xff\nThe data of this version is not here. Get it "
				   "with 'dsver load', or see dsver-format(5).\n";
	return store_put(store, key, text, sizeof(text) - 1, mode);
}

struct error *marker_write(const struct layout_target *to, struct deposit *deposit)
{
	SCOPED(str_drop) char *key = path_join(to->payload, MARKER);
	TRY(deposit_flush(deposit));
	if (to->note_closing)
		to->note_closing(to->arg);
	TRY(to->may_write(to->arg));
	return marker_put(to->dataset->store, key, WRITE_DATA);
}
