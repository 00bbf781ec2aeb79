#include "core/dataset/ignore.h"

#include <unistd.h>

#include "base/glob.h"
#include "base/path.h"

#define MAX_IGNORE_BYTES MIB

struct ignore_rule {
	char *glob;
	size_t length;
	bool takes_back; /* it began with "!" */
	bool only_dirs;
	bool anchored; /* it is matched with the whole path, and not with the last name in it */
	atomic_bool *matched; /* or NULL */
};

void ignore_release(struct ignore *ignore)
{
	for (size_t i = 0; i < ignore->count; i++)
		free(ignore->items[i].glob);
	free(ignore->items);
	buffer_release(&ignore->last_dir);
	*ignore = (struct ignore){ 0 };
}

static void add_rule(struct ignore *ignore, const char *text, size_t length, bool takes_back)
{
	bool only_dirs = length && text[length - 1] == '/';
	length -= only_dirs;
	bool anchored = memchr(text, '/', length), rooted = length && *text == '/';
	length -= rooted;
	if (length)
		ARRAY_PUSH(ignore, (struct ignore_rule){ str_slice(text + rooted, length), length,
							 takes_back, only_dirs, anchored });
	buffer_clear(&ignore->last_dir);
	ignore->last_dir_is_out = false;
}

/* Spaces at the end of a line count only if a backslash quotes them. */
static void add_line(struct ignore *ignore, const char *line, size_t length)
{
	size_t kept = 0;
	length -= length && line[length - 1] == '\r';
	for (size_t i = 0; i < length; i++) {
		if (line[i] == ' ')
			continue;
		i += line[i] == '\\' && i + 1 < length;
		kept = i + 1;
	}
	if (kept && *line != '#')
		add_rule(ignore, line + (*line == '!'), kept - (*line == '!'), *line == '!');
}

struct error *ignore_parse(struct ignore *ignore, struct span text)
{
	/* Its patterns would match nothing, and what they name would be saved. */
	if (memchr(text.data, '\0', text.size))
		return error_hint(error_new(ERR_FAILED, "it has NUL bytes, as UTF-16 does"),
				  "save it as UTF-8");
	SCOPED(str_drop) char *copy = str_slice(text.data, text.size);
	const char *line = str_skip_bom(copy);
	const char *cr = strchr(line, '\r');
	if (cr && cr[1] && !strchr(line, '\n'))
		return error_hint(error_new(ERR_FAILED, "its lines end with CR alone"),
				  "save it with LF or CRLF");
	while (*line) {
		size_t length = strcspn(line, "\n");
		add_line(ignore, line, length);
		line += length + (line[length] == '\n');
	}
	return NULL;
}

static struct error *read_file(struct ignore *ignore, struct store *dir)
{
	struct store_info info;
	struct error *err = store_stat(dir, IGNORE_FILE, &info);
	if (err || info.kind == STORE_DIR)
		return error_ignore(err, ERR_NOT_FOUND);
	if (info.kind == STORE_SPECIAL)
		return error_new(ERR_FAILED, "it is %s", info.problem);
	if (info.size > MAX_IGNORE_BYTES)
		return error_new(ERR_FAILED, "it is over the limit of %zu MiB",
				 MAX_IGNORE_BYTES / MIB);
	SCOPED(buffer_release) struct buffer text = { 0 };
	TRY(store_read_range(dir, IGNORE_FILE, 0, MAX_IGNORE_BYTES, &text));
	return ignore_parse(ignore, (struct span){ buffer_text(&text), text.size });
}

struct error *ignore_read(struct ignore *ignore, struct store *dir)
{
	TRY(error_wrap(read_file(ignore, dir), "cannot use %s/" IGNORE_FILE, store_url(dir)));
	return NULL;
}

static void add_exclude(struct ignore *ignore, const char *typed, atomic_bool *matched)
{
	size_t index = ignore->count;
	SCOPED(str_drop) char *tidy = path_tidy(typed);
	SCOPED(str_drop)
	char *glob = str_format("%s%s%s", str_after(typed, "./") ? "/" : "", tidy,
				str_ends_with(typed, "/") ? "/" : "");
	add_rule(ignore, glob, strlen(glob), false);
	if (index < ignore->count)
		ignore->items[index].matched = matched;
}

void ignore_add_excludes(struct ignore *ignore, const struct strlist *excludes,
			 atomic_bool *matched)
{
	for (size_t i = 0; i < excludes->count; i++)
		add_exclude(ignore, excludes->items[i], matched ? matched + i : NULL);
}

/* For data/.env and the directory data, that is /.env, unless there is a data/data too. */
static const char *past_way_to(const char *dir, const char *typed)
{
	for (const char *slash = typed; (slash = strchr(slash, '/')) && slash[1]; slash++) {
		SCOPED(str_drop)
		char *way = str_slice(typed, (size_t)(slash - typed)), *real = realpath(way, NULL),
		     *inner = path_join(dir, way);
		if (str_equal(real, dir) && (*way == '.' || access(inner, F_OK) != 0))
			return slash;
	}
	return NULL;
}

void ignore_add_excludes_in(struct ignore *ignore, const struct strlist *excludes,
			    struct store *dir, atomic_bool *matched)
{
	SCOPED(str_drop) char *real = store_canonical_url(dir);
	for (size_t i = 0; i < excludes->count; i++) {
		const char *rest = past_way_to(real, excludes->items[i]);
		add_exclude(ignore, rest ? rest : excludes->items[i], matched ? matched + i : NULL);
	}
}

/* For the first `length` bytes of the path, without regard to the directories above. */
static bool is_matched(const struct ignore *ignore, const char *path, size_t length, bool is_dir)
{
	size_t start = length;
	while (start && path[start - 1] != '/')
		start--;
	const struct ignore_rule *winner = NULL;
	for (size_t i = ignore->count; i--;) {
		const struct ignore_rule *rule = &ignore->items[i];
		if (winner && (!rule->matched || *rule->matched))
			continue;
		size_t from = rule->anchored ? 0 : start;
		if ((!is_dir && rule->only_dirs) ||
		    !glob_matches((struct span){ rule->glob, rule->length },
				  (struct span){ path + from, length - from }))
			continue;
		if (!winner)
			winner = rule;
		if (rule->matched)
			*rule->matched = true;
	}
	return winner && !winner->takes_back;
}

bool ignore_leaves_out(struct ignore *ignore, const char *path, bool is_dir)
{
	if (!ignore->count || !*path)
		return false;
	size_t dir_length = (size_t)(path_base(path) - path);
	struct buffer *last = &ignore->last_dir;
	if (last->size != dir_length || memcmp(buffer_text(last), path, dir_length) != 0) {
		buffer_clear(last);
		buffer_add(last, path, dir_length);
		ignore->last_dir_is_out = false;
		for (size_t end = 0; end < dir_length && !ignore->last_dir_is_out; end++)
			ignore->last_dir_is_out =
				path[end] == '/' && is_matched(ignore, path, end, true);
	}
	return ignore->last_dir_is_out || is_matched(ignore, path, strlen(path), is_dir);
}
