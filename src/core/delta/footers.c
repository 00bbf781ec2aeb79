#include "core/delta/footers.h"

#include "base/interrupt.h"
#include "core/pool/objects.h"

/* Most footers are shorter than this, and so take one request. */
#define FIRST_READ (64 * KIB)
#define MOST_AT_ONCE 32

struct shape {
	uint64_t hash;
	struct parquet_footer footer;
};

void footers_release(struct footers *footers)
{
	for (size_t i = 0; i < footers->shapes.count; i++)
		parquet_footer_release(&footers->shapes.items[i].footer);
	free(footers->shapes.items);
	delta_files_release(&footers->by_object);
	delta_files_release(&footers->by_path);
	*footers = (struct footers){ footers->dataset };
}

static uint64_t hash_shape(const struct parquet_footer *footer)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	for (size_t i = 1; i < footer->fields.count; i++) {
		const struct parquet_field *field = &footer->fields.items[i];
		buffer_format(&text, "%zu %s %d %d %d %d %d %d %d %d %d %d\n", strlen(field->name),
			      field->name, field->type, field->repetition, field->meaning,
			      field->precision, field->scale, field->bits, field->is_unsigned,
			      field->is_utc, field->unit, field->child_count);
	}
	return hash_short(buffer_text(&text), text.size);
}

static struct shape *find_shape(const struct footers *footers, uint64_t hash)
{
	for (size_t i = 0; i < footers->shapes.count; i++)
		if (footers->shapes.items[i].hash == hash)
			return &footers->shapes.items[i];
	return NULL;
}

struct reading {
	struct footers *footers;
	struct content *content;
	const struct filelist *files;
	bool is_source;
	pthread_mutex_t lock;
};

static struct error *read_end(struct content *content, const struct file *file, size_t length,
			      struct buffer *out)
{
	buffer_clear(out);
	return length ? content_read_at(content, file, file->size - length, length, out) : NULL;
}

static struct error *read_footer(struct content *content, const struct file *file,
				 struct parquet_footer *out)
{
	SCOPED(buffer_release) struct buffer tail = { 0 };
	size_t needed;
	TRY(read_end(content, file, LESSER(file->size, FIRST_READ), &tail));
	TRY(parquet_footer_size(buffer_span(&tail), file->size, &needed));
	if (needed > tail.size)
		TRY(read_end(content, file, needed, &tail));
	return parquet_footer_parse(buffer_span(&tail), file->size, out);
}

static struct error *read_one(size_t index, void *arg)
{
	struct reading *reading = arg;
	struct footers *footers = reading->footers;
	const struct file *file = &reading->files->items[index];
	SCOPED(parquet_footer_release) struct parquet_footer footer = { 0 };
	TRY(interrupt_check());
	struct error *err = read_footer(reading->content, file, &footer);
	if (error_is(err, ERR_UNSUPPORTED))
		return error_wrap(err, "%s", *file->path ? file->path : footers->dataset->name);
	TRY(err);
	struct delta_file facts = { reading->is_source ? file->path : file->at.text, file->size,
				    footer.rows, hash_shape(&footer) };
	pthread_mutex_lock(&reading->lock);
	delta_files_put(reading->is_source ? &footers->by_path : &footers->by_object, facts);
	if (!find_shape(footers, facts.shape)) {
		ARRAY_PUSH(&footers->shapes, (struct shape){ facts.shape, footer });
		footer = (struct parquet_footer){ 0 };
	}
	pthread_mutex_unlock(&reading->lock);
	return NULL;
}

static struct error *read_all(struct footers *footers, struct content *content,
			      const struct filelist *files, bool is_source)
{
	struct reading reading = { footers, content, files, is_source, PTHREAD_MUTEX_INITIALIZER };
	unsigned width =
		content->slow_to_open ? MOST_AT_ONCE : pool_busy_width(MOST_AT_ONCE, false);
	return pool_for(files->count, width, read_one, &reading);
}

struct error *footers_read_source(struct footers *footers, struct content *content,
				  const struct subset *subset)
{
	SCOPED(filelist_release) struct filelist files = { 0 };
	filelist_pick(content->files, subset, &files);
	return read_all(footers, content, &files, true);
}

void footers_note_object(struct footers *footers, const char *path, const char *object)
{
	const struct delta_file *known = delta_files_find(&footers->by_path, path);
	if (known && object)
		delta_files_put(
			&footers->by_object,
			(struct delta_file){ object, known->size, known->rows, known->shape });
}

struct error *footers_read_objects(struct footers *footers, const struct filelist *files)
{
	SCOPED(filelist_release) struct filelist unknown = { 0 };
	EACH_FILE (file, files)
		if (!delta_files_find(&footers->by_object, file->at.text))
			ARRAY_PUSH(&unknown, *file);
	SCOPED(store_drop) struct store *pool = objects_in_place(footers->dataset);
	SCOPED(content_drop)
	struct content *content = content_of_place((struct place){ pool, "" }, &unknown, true);
	return read_all(footers, content, &unknown, false);
}

static const char *name_for_messages(const struct filelist *names, const char *object)
{
	if (names)
		EACH_FILE (file, names)
			if (str_equal(file->at.text, object))
				return file->path;
	return object;
}

/* The files that stand for their shapes, in the order in which the shapes first come. */
static void pick_samples(const struct delta_files *files, struct delta_files *out)
{
	EACH_DELTA_FILE (file, files) {
		bool is_new = !file->is_removed;
		for (size_t i = out->count; is_new && i--;)
			is_new = out->items[i].shape != file->shape;
		if (is_new)
			delta_files_put(out, *file);
	}
}

struct error *footers_teach(struct footers *footers, const struct delta_files *files,
			    const struct filelist *names, struct delta_schema *schema)
{
	SCOPED(delta_files_release) struct delta_files samples = { 0 };
	SCOPED(filelist_release) struct filelist unread = { 0 };
	pick_samples(files, &samples);
	EACH_DELTA_FILE (sample, &samples)
		if (!find_shape(footers, sample->shape))
			ARRAY_PUSH(&unread,
				   (struct file){ sample->object, .size = sample->size,
						  .at = { sample->object, ADDRESS_OBJECT } });
	TRY(footers_read_objects(footers, &unread));
	EACH_DELTA_FILE (sample, &samples) {
		const struct shape *shape = find_shape(footers, sample->shape);
		if (!shape)
			return error_new(ERR_DAMAGED, "the footer of the object %s has changed",
					 sample->object);
		TRY(delta_schema_add_footer(schema, name_for_messages(names, sample->object),
					    &shape->footer));
	}
	EACH_DELTA_FILE (file, files)
		if (!file->is_removed)
			TRY(delta_schema_add_path(schema, file->object));
	return NULL;
}
