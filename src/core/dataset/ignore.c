#include "core/dataset/ignore.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/glob.h"
#include "base/path.h"

#define MAX_IGNORE_BYTES MIB

struct ignore_rule {
	char *glob;
	size_t length;
	bool ends_plainly; /* the glob's last byte is no wildcard */
	bool takes_back;   /* the line began with "!" */
	bool only_dirs;
	bool anchored;	      /* matched with the whole path, and not with the last name in it */
	atomic_bool *matched; /* or NULL */
};

/* The rules of one directory. */
struct ignore_dir {
	/* From the tree down to the directory, or from the directory down to the tree. */
	char *way; /* "", or ends with a slash */
	size_t way_length;
	bool is_above;
	struct ignore_rule *items;
	size_t count, capacity;
};

static void free_dirs(struct ignore_dirs *dirs)
{
	for (size_t i = 0; i < dirs->count; i++) {
		struct ignore_dir *dir = dirs->items[i];
		for (size_t j = 0; j < dir->count; j++)
			free(dir->items[j].glob);
		free(dir->items);
		free(dir->way);
		free(dir);
	}
	free(dirs->items);
}

void ignore_release(struct ignore *ignore)
{
	free_dirs(&ignore->above);
	free_dirs(&ignore->within);
	index_release(&ignore->by_path);
	buffer_release(&ignore->last_dir);
	free(ignore->in_force.items);
	buffer_release(&ignore->long_path);
	*ignore = (struct ignore){ 0 };
}

/* The directory's way is the first `length` bytes of the path. */
static struct ignore_dir *find_dir(const struct ignore *ignore, const char *path, size_t length)
{
	uint64_t hash = index_hash(path, length);
	const uint32_t *found;
	for (size_t tried = 0; (found = index_next(&ignore->by_path, hash, &tried));) {
		struct ignore_dir *dir = ignore->within.items[*found];
		if (dir->way_length == length && memcmp(dir->way, path, length) == 0)
			return dir;
	}
	return NULL;
}

static struct ignore_dir *add_dir(struct ignore *ignore, const char *path, size_t length,
				  bool is_above)
{
	struct ignore_dir *dir = NEW(struct ignore_dir);
	*dir = (struct ignore_dir){ str_slice(path, length), length, is_above };
	if (!is_above)
		index_add(&ignore->by_path, index_hash(path, length),
			  (uint32_t)ignore->within.count);
	struct ignore_dirs *dirs = is_above ? &ignore->above : &ignore->within;
	ARRAY_PUSH(dirs, dir);
	ignore->has_last_dir = false;
	return dir;
}

/* The top of the tree, to which rules are about to be added. */
static struct ignore_dir *top_dir(struct ignore *ignore)
{
	struct ignore_dir *top = find_dir(ignore, "", 0);
	ignore->has_last_dir = false;
	return top ? top : add_dir(ignore, "", 0, false);
}

static void add_rule(struct ignore_dir *dir, const char *text, size_t length, bool takes_back,
		     atomic_bool *matched)
{
	bool only_dirs = length && text[length - 1] == '/';
	length -= only_dirs;
	bool anchored = memchr(text, '/', length), rooted = length && *text == '/';
	text += rooted;
	length -= rooted;
	if (length)
		ARRAY_PUSH(dir, (struct ignore_rule){ str_slice(text, length), length,
						      !strchr("*?]/", text[length - 1]), takes_back,
						      only_dirs, anchored, matched });
}

/* Spaces at the end of a line count only if a backslash quotes them. */
static void add_line(struct ignore_dir *dir, const char *line, size_t length)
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
		add_rule(dir, line + (*line == '!'), kept - (*line == '!'), *line == '!', NULL);
}

static struct error *parse(struct ignore_dir *dir, struct span text)
{
	/* Patterns in UTF-16 would match nothing, so the files that they name would be saved. */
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
		add_line(dir, line, length);
		line += length + (line[length] == '\n');
	}
	return NULL;
}

struct error *ignore_parse(struct ignore *ignore, struct span text)
{
	return parse(top_dir(ignore), text);
}

static struct error *cannot_use(struct error *err, struct store *store, const char *key)
{
	if (!err)
		return NULL;
	SCOPED(str_drop) char *url = store_key_url(store, key);
	return error_wrap(error_recast(err, ERR_NOT_FOUND, ERR_CHANGED), "cannot use %s", url);
}

static struct error *read_rules(struct ignore_dir *dir, struct ignore_file file)
{
	if (file.info->kind == STORE_SPECIAL)
		return error_new(ERR_FAILED, "it is %s", file.info->problem);
	if (file.info->size > MAX_IGNORE_BYTES)
		return error_new(ERR_FAILED, "it is over the limit of %zu MiB",
				 MAX_IGNORE_BYTES / MIB);
	SCOPED(buffer_release) struct buffer text = { 0 };
	if (file.info->size)
		TRY(store_read_range(file.store, file.key, 0, file.info->size, &text));
	return parse(dir, (struct span){ buffer_text(&text), text.size });
}

bool ignore_is_file(const char *path)
{
	return str_equal(path_base(path), IGNORE_FILE);
}

struct error *ignore_add_file(struct ignore *ignore, struct ignore_file file)
{
	size_t length = (size_t)(path_base(file.path) - file.path);
	SCOPED(str_drop) char *dir = path_dir(file.path);
	if (file.info->kind == STORE_DIR || find_dir(ignore, file.path, length) ||
	    ignore_leaves_out(ignore, dir, true))
		return NULL;
	return cannot_use(read_rules(add_dir(ignore, file.path, length, false), file), file.store,
			  file.key);
}

/* A file that is missing counts as a directory, since neither has any rules. */
static struct error *look_for(struct store *store, const char *key, struct store_info *out)
{
	struct error *err = store_stat(store, key, out);
	if (error_catch(&err, ERR_NOT_FOUND))
		out->kind = STORE_DIR;
	return cannot_use(err, store, key);
}

struct error *ignore_read_towards(struct ignore *ignore, struct store *tree, const char *path)
{
	for (const char *name = path; name;
	     name = strchr(name, '/'), name = name ? name + 1 : NULL) {
		SCOPED(str_drop)
		char *key = str_format("%.*s" IGNORE_FILE, (int)(name - path), path);
		struct store_info info;
		TRY(look_for(tree, key, &info));
		TRY(ignore_add_file(ignore, (struct ignore_file){ key, tree, key, &info }));
	}
	return NULL;
}

/* Another user's .git in a place like /tmp does not count: it could keep files out of a save. */
static char *find_work_tree(const char *path)
{
	SCOPED(str_drop) char *dir = str_copy(path);
	for (; strlen(dir) > 1; str_replace(&dir, path_dir(dir))) {
		SCOPED(str_drop) char *git = path_join(dir, ".git");
		struct stat own, around;
		if (lstat(git, &own) == 0 && stat(dir, &around) == 0 &&
		    (own.st_uid == geteuid() || !(around.st_mode & S_ISVTX)))
			return TAKE(dir);
	}
	return NULL;
}

static struct error *read_outer(struct ignore *ignore, const char *dir, const char *tree)
{
	SCOPED(store_drop) struct store *store = NULL;
	struct store_info info;
	TRY(store_connect(dir, &store));
	TRY(look_for(store, IGNORE_FILE, &info));
	if (info.kind == STORE_DIR)
		return NULL;
	SCOPED(str_drop) char *way = str_format("%s/", path_below(tree, dir));
	return cannot_use(read_rules(add_dir(ignore, way, strlen(way), true),
				     (struct ignore_file){ NULL, store, IGNORE_FILE, &info }),
			  store, IGNORE_FILE);
}

struct error *ignore_read_above(struct ignore *ignore, const char *tree)
{
	if (ignore->above.count || *tree != '/')
		return NULL;
	SCOPED(str_drop) char *real = path_real(tree), *top = find_work_tree(real);
	/* A project's data may be a link to a larger disk, which no work tree surrounds. */
	if (top)
		tree = real;
	else if (!str_equal(real, tree))
		top = find_work_tree(tree);
	SCOPED(str_drop) char *dir = str_copy(tree);
	while (top && !str_equal(dir, top)) {
		str_replace(&dir, path_dir(dir));
		TRY(read_outer(ignore, dir, tree));
	}
	return NULL;
}

static void add_exclude(struct ignore *ignore, const char *typed, atomic_bool *matched)
{
	SCOPED(str_drop) char *tidy = path_tidy(typed);
	SCOPED(str_drop)
	char *glob = str_format("%s%s%s", str_after(typed, "./") ? "/" : "", tidy,
				str_ends_with(typed, "/") ? "/" : "");
	add_rule(top_dir(ignore), glob, strlen(glob), false, matched);
}

void ignore_add_excludes(struct ignore *ignore, const struct strlist *excludes,
			 atomic_bool *matched)
{
	for (size_t i = 0; i < excludes->count; i++)
		add_exclude(ignore, excludes->items[i], matched ? matched + i : NULL);
}

/* The pattern for `rest` below a directory of the tree. Wildcards in `dir` are escaped. */
static char *pattern_below(const char *dir, const char *rest)
{
	struct buffer pattern = { 0 };
	buffer_add(&pattern, "/", 1);
	for (; *dir; dir++)
		buffer_format(&pattern, "%s%c", strchr("*?[\\", *dir) ? "\\" : "", *dir);
	buffer_format(&pattern, "/%s", rest);
	return buffer_take(&pattern);
}

/* Turns data/.env into /.env, for the tree in data. NULL if the path does not enter the tree. */
static char *read_as_path(const char *tree, const char *typed)
{
	const char *rest = typed, *slash = strchr(typed, '/');
	/* A bare name matches at any depth already. */
	if (!slash || !slash[1])
		return NULL;
	for (; rest && *rest; slash = strchr(rest, '/'), rest = slash ? slash + 1 : NULL) {
		if (*rest == '/' || str_after(rest, "../") || strstr(rest, "/../"))
			continue;
		SCOPED(str_drop)
		char *way = rest > typed ? str_slice(typed, (size_t)(rest - typed)) : str_copy("."),
		     *real = realpath(way, NULL);
		const char *inside = real ? path_below(real, tree) : NULL;
		if (inside)
			return pattern_below(inside, rest);
	}
	return NULL;
}

void ignore_add_excludes_in(struct ignore *ignore, const struct strlist *excludes,
			    struct store *dir, atomic_bool *matched)
{
	SCOPED(str_drop) char *real = excludes->count ? store_canonical_url(dir) : NULL;
	ignore_add_excludes(ignore, excludes, matched);
	for (size_t i = 0; i < excludes->count; i++) {
		const char *typed = excludes->items[i], *rest = str_after(typed, store_url(dir));
		SCOPED(str_drop)
		char *other = rest && *rest == '/' ? str_copy(rest) : read_as_path(real, typed);
		if (other)
			add_exclude(ignore, other, matched ? matched + i : NULL);
	}
}

static bool rule_matches(const struct ignore_rule *rule, struct span text)
{
	const char *end = (const char *)text.data + text.size;
	/* Most rules fail on the last byte, which is much quicker to see. */
	if (rule->ends_plainly && (!text.size || end[-1] != rule->glob[rule->length - 1]))
		return false;
	return glob_matches((struct span){ rule->glob, rule->length }, text);
}

/* A path in the tree, as the rules of a directory at or above it spell it. */
static struct span as_seen_from(struct ignore *ignore, const struct ignore_dir *dir,
				struct span path)
{
	if (!dir->is_above)
		return (struct span){ (const char *)path.data + dir->way_length,
				      path.size - dir->way_length };
	buffer_clear(&ignore->long_path);
	buffer_add(&ignore->long_path, dir->way, dir->way_length);
	buffer_add(&ignore->long_path, path.data, path.size);
	return (struct span){ ignore->long_path.data, ignore->long_path.size };
}

/* Do the rules leave out the path's first `length` bytes, whose last name begins at `start`? */
static bool is_matched(struct ignore *ignore, const char *path, size_t start, size_t length,
		       bool is_dir)
{
	const struct ignore_rule *winner = NULL;
	struct span name = { path + start, length - start };
	for (size_t i = ignore->in_force.count; i--;) {
		const struct ignore_dir *dir = ignore->in_force.items[i];
		struct span whole = as_seen_from(ignore, dir, (struct span){ path, length });
		for (size_t j = dir->count; j--;) {
			const struct ignore_rule *rule = &dir->items[j];
			if ((winner && (!rule->matched || *rule->matched)) ||
			    (!is_dir && rule->only_dirs) ||
			    !rule_matches(rule, rule->anchored ? whole : name))
				continue;
			if (!winner)
				winner = rule;
			if (rule->matched)
				*rule->matched = true;
		}
	}
	return winner && !winner->takes_back;
}

/* Goes down from the top to the directory that is the first `length` bytes of the path. */
static void enter_dir(struct ignore *ignore, const char *path, size_t length)
{
	buffer_clear(&ignore->last_dir);
	buffer_add(&ignore->last_dir, path, length);
	ignore->has_last_dir = true;
	ignore->last_dir_is_out = false;
	ignore->in_force.count = 0;
	for (size_t i = ignore->above.count; i--;)
		ARRAY_PUSH(&ignore->in_force, ignore->above.items[i]);
	for (size_t start = 0; !ignore->last_dir_is_out;) {
		struct ignore_dir *dir = find_dir(ignore, path, start);
		if (dir)
			ARRAY_PUSH(&ignore->in_force, dir);
		if (start == length)
			return;
		size_t end = start + strcspn(path + start, "/");
		ignore->last_dir_is_out = is_matched(ignore, path, start, end, true);
		start = end + 1;
	}
}

bool ignore_leaves_out(struct ignore *ignore, const char *path, bool is_dir)
{
	if ((!ignore->within.count && !ignore->above.count) || !*path)
		return false;
	size_t start = (size_t)(path_base(path) - path);
	if (!ignore->has_last_dir || ignore->last_dir.size != start ||
	    memcmp(buffer_text(&ignore->last_dir), path, start) != 0)
		enter_dir(ignore, path, start);
	return ignore->last_dir_is_out || is_matched(ignore, path, start, strlen(path), is_dir);
}
