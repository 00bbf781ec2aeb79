/* Content that lies in a store: a user's source, a version, or a job's staged files. */
#include "core/content/blocks.h"
#include "core/dataset/scan.h"

struct placed {
	struct content content;
	struct filelist own_files;
	char *key, *prefix, *label;
	const char *if_changed; /* the hint for ERR_CHANGED, or NULL */
};

static struct error *placed_open_at(struct content *content, const struct file *file,
				    uint64_t offset, struct source **out)
{
	SCOPED(str_drop) char *key = place_key(&content->place, file);
	/* With a hash to check, the stamp is not needed, and it changes when a dataset is moved. */
	return store_read_from(content->place.store, key, file->size,
			       file->hashed ? NULL : file->stamp, offset, out);
}

static struct error *placed_open(struct content *content, const struct file *file,
				 struct source **out)
{
	return placed_open_at(content, file, 0, out);
}

static struct error *placed_read_at(struct content *content, const struct file *file,
				    uint64_t offset, size_t length, struct buffer *out)
{
	SCOPED(str_drop) char *key = place_key(&content->place, file);
	for (size_t done = 0; done < length; done += STORE_MAX_RANGE)
		TRY(store_read_range(content->place.store, key, offset + done,
				     LESSER(length - done, STORE_MAX_RANGE), out));
	return NULL;
}

static struct error *placed_conclude(struct content *content, struct error *err)
{
	const char *hint = ((struct placed *)content)->if_changed;
	return hint && error_is(err, ERR_CHANGED) ? error_hint(err, "%s", hint) : err;
}

static void placed_free(struct content *content)
{
	struct placed *placed = (struct placed *)content;
	filelist_release(&placed->own_files);
	store_free(content->place.store);
	free(placed->key);
	free(placed->prefix);
	free(placed->label);
	free(placed);
}

struct content *content_of_place(struct place place, struct filelist *files, bool tree)
{
	static const struct content_ops ops = { placed_open,
						placed_free,
						.conclude = placed_conclude,
						placed_read_at,
						.open_at = placed_open_at,
						.blocks = &placed_block_ops };
	struct placed *placed = NEW(struct placed);
	placed->key = str_copy(place.key);
	placed->prefix = str_copy(place.prefix);
	placed->label = store_key_url(place.store, place.key);
	placed->content = (struct content){
		.ops = &ops,
		.label = placed->label,
		.files = files ? files : &placed->own_files,
		.tree = tree,
		.listed = true,
		.rereadable = true,
		.slow_to_open = !store_traits(place.store)->local,
		.stored = true,
		.place = { store_child(place.store, ""), placed->key, placed->prefix },
	};
	return &placed->content;
}

struct error *content_of_source(struct store *store, const struct store_info *info,
				struct placement placement, struct scan_review review,
				struct content **out)
{
	bool is_dir = info->kind == STORE_DIR;
	const char *prefix = placement.to		    ? placement.to
			     : placement.in_tree && !is_dir ? store_name(store)
							    : "";
	SCOPED(content_drop)
	struct content *content =
		content_of_place((struct place){ store, "", prefix }, NULL, is_dir || *prefix);
	content->stored = false;
	struct error *err = scan_reviewed(content->files, store, info, prefix, review);
	if (!review.takes_anything) {
		((struct placed *)content)->if_changed =
			is_dir ? "try again when nothing writes there, or leave that file out with "
				 "--exclude, or save a copy of the directory"
			       : "try again when nothing writes to it, or save a copy; for a log "
				 "that only grows, put '--exec -- cat FILE' in the place of FILE";
		if (!err)
			err = filelist_normalize(content->files, NULL);
		err = error_wrap(err, "cannot save %s", content->label);
	}
	TRY(err);
	*out = TAKE(content);
	return NULL;
}
