#include "core/pin/lockfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/access.h"
#include "base/bounds.h"
#include "base/json.h"
#include "base/path.h"
#include "base/portable.h"
#include "core/content/diff.h"
#include "store/store.h"

#define MAX_LOCKFILE_BYTES (4 * MIB)
#define BANNER "# Pinned data: 'dsver pull' fetches it, and 'dsver pin' changes this file.\n"

void pin_release(struct pin *pin)
{
	char *texts[] = { pin->dest,	pin->dataset, pin->selector, pin->as_of,
			  pin->version, pin->digest,  pin->comments };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		free(texts[i]);
	selection_release(&pin->selection);
	*pin = (struct pin){ 0 };
}

bool pin_names_same(const struct pin *one, const struct pin *other)
{
	static const char *const keys[] = { "dataset", "version", "digest", "include", "exclude" };
	json_auto_t *a = pin_to_json(one), *b = pin_to_json(other);
	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		const json_t *x = json_object_get(a, keys[i]), *y = json_object_get(b, keys[i]);
		if ((x || y) && !json_equal(x, y))
			return false;
	}
	return true;
}

static json_t *patterns_to_json(const struct strlist *patterns)
{
	return patterns->count ? json_of_strings(patterns) : NULL;
}

static bool patterns_from_json(const json_t *array, struct strlist *out)
{
	json_to_strings(array, out);
	return !array || (json_is_array(array) && out->count == json_array_size(array));
}

json_t *pin_to_json(const struct pin *pin)
{
	return memory_check(json_pack(
		"{ss ss so* so* ss ss* so* so* ss ss}", "dest", pin->dest, "dataset", pin->dataset,
		"include", patterns_to_json(&pin->selection.include), "exclude",
		patterns_to_json(&pin->selection.exclude), "selector", pin->selector, "as-of",
		pin->as_of, "or-older", pin->or_older ? json_true() : NULL, "keep",
		pin->no_keep ? json_false() : NULL, "version", pin->version, "digest",
		pin->digest));
}

static bool is_digest(const char *text)
{
	const char *digits = str_after(text, DIGEST_PREFIX);
	return digits && strlen(text) == DIGEST_SIZE - 1 &&
	       !digits[strspn(digits, "0123456789abcdef")];
}

struct error *pin_from_json(const json_t *fields, struct pin *out)
{
	const char *dest, *dataset, *selector = "latest", *as_of = NULL, *version, *digest;
	int or_older = false, keep = true;
	static const char *const required[] = { "dest", "dataset", "version", "digest" };
	for (size_t i = 0; i < COUNT_OF(required); i++)
		if (!json_member_text(fields, required[i]))
			return error_new(ERR_FAILED, "it has no %s", required[i]);
	json_auto_t *copy = json_deep_copy(fields);
	if (json_unpack(copy, "{ss ss s?s s?s s?b s?b ss ss}", "dest", &dest, "dataset", &dataset,
			"selector", &selector, "as-of", &as_of, "or-older", &or_older, "keep",
			&keep, "version", &version, "digest", &digest) != 0)
		return error_new(ERR_FAILED, "one of its fields has the wrong kind of value");
	if (!is_digest(digest))
		return error_new(ERR_FAILED, "its digest is not valid");
	*out = (struct pin){ path_tidy(dest),	 str_copy(dataset),
			     str_copy(selector), str_copy(as_of),
			     str_copy(version),	 str_copy(digest),
			     or_older,		 !keep };
	if (!patterns_from_json(json_object_get(fields, "include"), &out->selection.include) ||
	    !patterns_from_json(json_object_get(fields, "exclude"), &out->selection.exclude))
		return error_new(ERR_FAILED,
				 "include and exclude must be lists, as in [\"*.csv\"]");
	return NULL;
}

char *lockfile_work_tree(const char *dir)
{
	SCOPED(str_drop) char *top = str_copy(dir);
	for (; strlen(top) > 1; str_replace(&top, path_dir(top)))
		if (path_exists(top, ".git"))
			return TAKE(top);
	return NULL;
}

char *lockfile_repository(const struct lockfile *lock)
{
	char *top = lockfile_work_tree(lock->dir);
	return top ? top : str_copy(lock->dir);
}

/* Stops at the top of a git work tree: a lock file further up, as in /tmp, could be anybody's. */
static char *find_nearest(void)
{
	SCOPED(str_drop)
	char *dir = realpath(".", NULL), *top = dir ? lockfile_work_tree(dir) : NULL;
	for (; top && path_below(dir, top); str_replace(&dir, path_dir(dir)))
		if (path_exists(dir, DEFAULT_LOCKFILE))
			return path_join(dir, DEFAULT_LOCKFILE);
	return NULL;
}

/* The shell passes a pipe as one of these links. */
static bool names_descriptor(const char *path)
{
	return str_after(path, "/dev/fd/") || str_after(path, "/proc/self/fd/") ||
	       str_equal(path, "/dev/stdin");
}

struct error *lockfile_locate(const char *path, struct lockfile *out)
{
	SCOPED(str_drop) char *nearest = path ? NULL : find_nearest();
	TRY(error_recast(path_absolute(path	 ? path
				       : nearest ? nearest
						 : DEFAULT_LOCKFILE,
				       &out->path),
			 ERR_NOT_FOUND, ERR_FAILED));
	SCOPED(str_drop) char *dir = path_dir(out->path);
	out->dir = path_real(dir);
	if (names_descriptor(out->path))
		return NULL;
	SCOPED(str_drop)
	char *repository = lockfile_repository(out),
	     *own = path_join(out->dir, path_base(out->path));
	return error_wrap(bounds_check_way(repository, own), "cannot use the lock file");
}

void lockfile_release(struct lockfile *lock)
{
	for (size_t i = 0; i < lock->count; i++)
		pin_release(&lock->items[i]);
	free(lock->items);
	free(lock->path);
	free(lock->dir);
	buffer_release(&lock->first_comments);
	buffer_release(&lock->last_comments);
	*lock = (struct lockfile){ 0 };
}

static size_t lower_bound(const struct lockfile *lock, const char *dest)
{
	return STR_LOWER_BOUND(lock->items, lock->count, dest, dest);
}

struct pin *lockfile_find(const struct lockfile *lock, const char *dest)
{
	size_t at = lower_bound(lock, dest);
	return at < lock->count && str_equal(lock->items[at].dest, dest) ? &lock->items[at] : NULL;
}

static const struct pin *find_nested(const struct lockfile *lock, const char *dest)
{
	SCOPED(str_drop) char *inside = str_format("%s/", dest), *dir = path_dir(dest);
	size_t at = lower_bound(lock, inside);
	if (at < lock->count && str_after(lock->items[at].dest, inside))
		return &lock->items[at];
	for (; *dir; str_replace(&dir, path_dir(dir)))
		if (lockfile_find(lock, dir))
			return lockfile_find(lock, dir);
	return NULL;
}

struct error *lockfile_put(struct lockfile *lock, struct pin *pin)
{
	if (!path_is_contained(pin->dest) || path_enters_git(pin->dest) ||
	    strlen(pin->dest) > MAX_PATH_BYTES)
		return error_new(ERR_FAILED,
				 "'%.200s' cannot be a pin's DEST: it has to lie below the lock "
				 "file's directory, and outside .git",
				 *pin->dest ? pin->dest : ".");
	const struct pin *nested = find_nested(lock, pin->dest);
	if (nested)
		return error_new(ERR_CONFLICT,
				 "%s and %s cannot both be pinned: one lies in the other",
				 nested->dest, pin->dest);
	struct pin *place = lockfile_find(lock, pin->dest);
	if (place) {
		str_replace(&pin->comments, TAKE(place->comments));
		pin_release(place);
	} else {
		size_t at = lower_bound(lock, pin->dest);
		ARRAY_PUSH(lock, *pin);
		place = &lock->items[at];
		memmove(place + 1, place, (lock->count - 1 - at) * sizeof(*place));
	}
	*place = *pin;
	*pin = (struct pin){ 0 };
	return NULL;
}

void lockfile_drop(struct lockfile *lock, struct pin *pin)
{
	pin_release(pin);
	memmove(pin, pin + 1, (size_t)(lock->items + --lock->count - pin) * sizeof(*pin));
}

struct parser {
	struct lockfile *lock;
	json_t *fields; /* of the pin that is being read */
	struct buffer comments, its_comments;
	size_t line, its_line;
};

static void parser_release(struct parser *parser)
{
	json_decref(parser->fields);
	buffer_release(&parser->comments);
	buffer_release(&parser->its_comments);
}

/* A string in either kind of quotes, true or false, or bare text up to one of `ends`. */
static json_t *read_value(const char **at, const char *ends)
{
	const char *start = *at + strspn(*at, " \t"), *end = NULL;
	json_t *value = NULL;
	json_error_t stop;
	if (*start == '"') {
		value = json_loads(start, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &stop);
		end = start + stop.position;
	} else if (*start == '\'' && (end = strchr(start + 1, '\''))) {
		value = json_stringn(start + 1, (size_t)(end++ - start - 1));
	} else if (*start != '\'') {
		end = start + strcspn(start, ends);
		SCOPED(str_drop)
		char *padded = str_slice(start, (size_t)(end - start)), *word = str_trim(padded);
		/* A quote in bare text follows a character that only looks like a space. */
		if (strpbrk(word, "\"'"))
			return NULL;
		value = str_equal(word, "true")	   ? json_true()
			: str_equal(word, "false") ? json_false()
						   : json_string(word);
	}
	if (value)
		*at = end + strspn(end, " \t");
	return value;
}

/* Reads an array on one line, and gives NULL for anything else. */
static json_t *read_array(const char **at)
{
	json_auto_t *array = json_array();
	for (++*at; *(*at += strspn(*at, " \t")) != ']'; *at += **at == ',')
		if (json_array_append_new(array, read_value(at, ",]")) != 0 || !**at ||
		    !strchr(",]", **at))
			return NULL;
	*at += 1 + strspn(*at + 1, " \t");
	return TAKE(array);
}

static json_t *read_field_value(const char **at)
{
	*at += strspn(*at, " \t");
	return **at == '[' ? read_array(at) : read_value(at, "#");
}

static struct error *take_pin(struct parser *parser)
{
	json_auto_t *fields = TAKE(parser->fields);
	SCOPED(pin_release) struct pin pin = { 0 };
	TRY(pin_from_json(fields, &pin));
	if (lockfile_find(parser->lock, pin.dest))
		return error_new(ERR_FAILED, "%s is pinned twice", pin.dest);
	pin.comments = buffer_take(&parser->its_comments);
	return error_recast(lockfile_put(parser->lock, &pin), ERR_CONFLICT, ERR_FAILED);
}

static struct error *end_pin(struct parser *parser)
{
	return error_wrap(parser->fields ? take_pin(parser) : NULL, "the pin at line %zu",
			  parser->its_line);
}

static struct error *bad_line(const struct parser *parser, const char *why)
{
	return error_new(ERR_FAILED, "line %zu %s", parser->line, why);
}

static struct error *malformed(const struct parser *parser)
{
	return bad_line(parser, "is not [\"DEST\"] or KEY = \"VALUE\"");
}

/* A comment stays with the pin that it stands in or above. */
static struct error *end_line(struct parser *parser, const char *rest)
{
	if (*rest && *rest != '#')
		return malformed(parser);
	buffer_format(&parser->its_comments, "%s%s%s", buffer_text(&parser->comments), rest,
		      *rest ? "\n" : "");
	buffer_clear(&parser->comments);
	return NULL;
}

static struct error *parse_heading(struct parser *parser, const char *at)
{
	TRY(end_pin(parser));
	json_t *dest = read_value(&at, "]");
	parser->fields = json_object();
	parser->its_line = parser->line;
	if (json_object_set_new(parser->fields, "dest", dest) != 0 || *at != ']')
		return malformed(parser);
	return end_line(parser, at + 1 + strspn(at + 1, " \t"));
}

/* A field that was misspelt, or is from a later dsver, must not be passed over and then dropped. */
static struct error *parse_field(struct parser *parser, const char *at)
{
	static const char *const keys[] = { "dataset", "selector", "as-of",   "or-older", "keep",
					    "version", "digest",   "include", "exclude" };
	SCOPED(str_drop) char *key = str_slice(at, strcspn(at, " \t="));
	at += strlen(key) + strspn(at + strlen(key), " \t");
	json_auto_t *value = parser->fields && *at++ == '=' ? read_field_value(&at) : NULL;
	if (!value)
		return malformed(parser);
	if (json_object_get(parser->fields, key))
		return bad_line(parser, "repeats a field");
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (str_equal(key, keys[i]) && !json_object_set(parser->fields, key, value))
			return end_line(parser, at);
	return bad_line(parser, "has a field that this dsver does not know");
}

static struct error *parse_line(struct parser *parser, const char *line)
{
	struct buffer *first = &parser->lock->first_comments;
	if (str_after(line, "<<<<<<<") || str_after(line, "=======") || str_after(line, ">>>>>>>"))
		return error_hint(
			bad_line(parser, "is left from a conflict in a merge"),
			"keep the pins that you want from each side, and delete the markers");
	if (*line == '#')
		buffer_format(&parser->comments, "%s\n", line);
	else if (*line)
		return *line == '[' ? parse_heading(parser, line + 1) : parse_field(parser, line);
	if (!*line && !parser->its_line) {
		buffer_format(first, "%s", buffer_text(&parser->comments));
		buffer_clear(&parser->comments);
	}
	return NULL;
}

struct error *lockfile_parse(struct lockfile *lock, const struct buffer *text)
{
	SCOPED(parser_release) struct parser parser = { lock };
	const char *at = str_skip_bom(buffer_text(text));
	if (strlen(buffer_text(text)) != text->size)
		return error_hint(error_new(ERR_FAILED, "it has NUL bytes, as UTF-16 does"),
				  "save it as UTF-8");
	/* A failed write leaves an empty file. A lock file with no pins still has a comment. */
	if (!at[strspn(at, " \t\r\n\f\v")])
		return error_hint(error_new(ERR_FAILED, "it is empty"),
				  "restore it, as with 'git checkout', or delete it and pin anew");
	while (*at) {
		size_t length = strcspn(at, "\r\n");
		SCOPED(str_drop) char *padded = str_slice(at, length), *line = str_trim(padded);
		parser.line++;
		TRY(parse_line(&parser, line));
		at += length + (str_after(at + length, "\r\n") ? 2 : at[length] != '\0');
	}
	buffer_format(parser.its_line ? &lock->last_comments : &lock->first_comments, "%s",
		      buffer_text(&parser.comments));
	return end_pin(&parser);
}

static struct error *read_text(const char *path, struct buffer *out)
{
	SCOPED(fd_drop) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return error_errno(errno, "cannot read the lock file %s", path);
	SCOPED(source_drop) struct source *source = source_from_fd(fd, path);
	return error_wrap(source_collect(source, MAX_LOCKFILE_BYTES, out),
			  "cannot use the lock file %s", path);
}

struct error *lockfile_read(struct lockfile *lock)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	TRY(read_text(lock->path, &text));
	return error_wrap(lockfile_parse(lock, &text), "cannot use the lock file %s", lock->path);
}

struct error *lockfile_open(const char *path, struct lockfile *out)
{
	TRY(lockfile_locate(path, out));
	struct error *err = lockfile_read(out);
	if (error_is(err, ERR_NOT_FOUND))
		return error_hint(error_recast(err, ERR_NOT_FOUND, ERR_FAILED),
				  "'dsver pin' makes one");
	return err;
}

/* Each fact has its own line, so that changes to two pins merge cleanly. */
static void format_pin(const struct pin *pin, struct buffer *text)
{
	json_auto_t *fields = pin_to_json(pin);
	const char *key;
	json_t *value;
	buffer_format(text, "\n%s", pin->comments ? pin->comments : "");
	json_object_foreach (fields, key, value) {
		SCOPED(str_drop) char *quoted = memory_check(json_dumps(value, JSON_ENCODE_ANY));
		if (str_equal(key, "dest"))
			buffer_format(text, "[%s]\n", quoted);
		else
			buffer_format(text, "%s = %s\n", key, quoted);
	}
}

static struct error *replace_file(const char *path, const struct buffer *text)
{
	SCOPED(str_drop)
	char *dir = path_dir(path), *temp = path_join(dir, STORE_TEMP_PREFIX "XXXXXX");
	struct stat old = { .st_mode = 0666 & ~access_umask() };
	stat(path, &old);
	SCOPED(fd_drop) int fd = mkostemp(temp, O_CLOEXEC);
	if (fd >= 0)
		fchmod(fd, old.st_mode & 0777);
	if (fd >= 0 && !fd_write_all(fd, text->data, text->size) && !portable_sync(fd) &&
	    !rename(temp, path))
		return NULL;
	struct error *err = error_errno(errno, "cannot write the lock file %s", path);
	if (fd >= 0)
		unlink(temp);
	return error_recast(err, ERR_NOT_FOUND, ERR_FAILED);
}

struct error *lockfile_write(const struct lockfile *lock)
{
	SCOPED(buffer_release) struct buffer text = { 0 }, old = { 0 };
	buffer_format(&text, "%s", lock->first_comments.size ? lock->first_comments.data : BANNER);
	for (size_t i = 0; i < lock->count; i++)
		format_pin(&lock->items[i], &text);
	if (lock->last_comments.size)
		buffer_format(&text, "\n%s", lock->last_comments.data);
	if (text.size > MAX_LOCKFILE_BYTES)
		return error_new(ERR_FAILED, "%s would be over the limit of %zu MiB", lock->path,
				 MAX_LOCKFILE_BYTES / MIB);
	error_free(read_text(lock->path, &old));
	SCOPED(str_drop) char *real = path_real(lock->path);
	return str_equal(buffer_text(&old), text.data) ? NULL : replace_file(real, &text);
}
