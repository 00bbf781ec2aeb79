#include "base/file.h"
#include "base/path.h"
#include "store/http/xml.h"
#include "store/webhdfs/internal.h"

#define LARGEST_FILE (4 * MIB)
#define MOST_INCLUDES 64
/* Hadoop's own limit, which also ends a reference to itself. */
#define MOST_SUBSTITUTIONS 20
#define UMASK_PROPERTY "fs.permissions.umask-mode"

static struct site_property *find(const struct site *site, const char *name)
{
	for (size_t i = 0; i < site->count; i++)
		if (str_equal(site->items[i].name, name))
			return &site->items[i];
	return NULL;
}

/* Hadoop 3 also takes the parts of a property as attributes. */
static char *part_of(const struct xml *property, const char *part)
{
	const char *text = xml_child_text(property, part);
	if (!text)
		text = xml_attribute(property, part);
	return str_trim(text ? text : "");
}

static void add_property(struct site *site, const struct xml *element)
{
	SCOPED(str_drop) char *name = part_of(element, "name");
	SCOPED(str_drop) char *final = part_of(element, "final");
	if (!find(site, name))
		ARRAY_PUSH(site, (struct site_property){ .name = str_copy(name) });
	struct site_property *property = find(site, name);
	if (property->final)
		return;
	str_replace(&property->value, part_of(element, "value"));
	property->final = str_equal(final, "true");
}

static struct error *read_file(struct site *site, const char *path, bool optional);

static struct error *include(struct site *site, const struct xml *element, const char *from)
{
	const char *href = xml_attribute(element, "href");
	if (!href)
		return error_new(ERR_USAGE, "%s has an include with no href", from);
	if (++site->includes > MOST_INCLUDES)
		return error_new(ERR_USAGE, "the includes of %s go on without end", from);
	if (str_after(href, "file:"))
		href += strlen("file:");
	SCOPED(str_drop) char *dir = path_dir(from);
	SCOPED(str_drop) char *path = path_join(*href == '/' ? "" : dir, href);
	return read_file(site, path, xml_child(element, "xi:fallback") != NULL);
}

static struct error *add_element(struct site *site, const struct xml *element, const char *path)
{
	if (xml_is(element, "property"))
		add_property(site, element);
	else if (xml_is(element, "xi:include"))
		return include(site, element, path);
	else if (xml_is(element, "configuration"))
		for (const struct xml *child = element->first_child; child; child = child->next)
			TRY(add_element(site, child, path));
	return NULL;
}

struct error *site_parse(const struct buffer *text, const char *path, struct site *site)
{
	SCOPED(xml_drop) struct xml *root = NULL;
	struct error *err = xml_parse(text->data, text->size, &root);
	if (err)
		return error_wrap(error_recast(err, ERR_DAMAGED, ERR_USAGE), "cannot use %s", path);
	return add_element(site, root, path);
}

static struct error *read_file(struct site *site, const char *path, bool optional)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	struct error *err = file_read(path, LARGEST_FILE, &text);
	if (optional && error_catch(&err, ERR_NOT_FOUND))
		return NULL;
	TRY(error_recast(err, ERR_NOT_FOUND, ERR_USAGE));
	return site_parse(&text, path, site);
}

static char *settings_dir(void)
{
	const char *dir = str_env("HADOOP_CONF_DIR"), *home = str_env("HADOOP_HOME");
	if (dir)
		return str_copy(dir);
	return home ? path_join(home, "etc/hadoop") : str_copy("/etc/hadoop/conf");
}

struct error *site_load(struct site *out)
{
	static const char *const names[] = { "core-site.xml", "hdfs-site.xml" };
	out->dir = settings_dir();
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		SCOPED(str_drop) char *path = path_join(out->dir, names[i]);
		TRY(read_file(out, path, true));
	}
	return NULL;
}

void site_release(struct site *site)
{
	for (size_t i = 0; i < site->count; i++) {
		free(site->items[i].name);
		free(site->items[i].value);
	}
	free(site->items);
	free(site->dir);
	*site = (struct site){ 0 };
}

/* As in the shell: NAME, NAME-default for one that is unset, NAME:-default for an empty one too. */
static const char *variable_value(const char *reference)
{
	SCOPED(str_drop) char *name = str_slice(reference, strcspn(reference, ":-"));
	const char *rest = reference + strlen(name);
	const char *value = str_env(name);
	if (!value && *rest != ':' && getenv(name))
		return "";
	return value ? value : str_after(rest + (*rest == ':'), "-");
}

static const char *reference_value(const struct site *site, const char *reference)
{
	const char *variable = str_after(reference, "env.");
	if (variable)
		return variable_value(variable);
	const struct site_property *property = find(site, reference);
	return property ? property->value : NULL;
}

/* Fills in the first reference that has none inside it. */
static bool substitute(const struct site *site, char **text)
{
	for (const char *start = *text; (start = strstr(start, "${")); start += 2) {
		const char *end = start + 2 + strcspn(start + 2, "$}");
		if (*end != '}')
			continue;
		SCOPED(str_drop) char *reference = str_slice(start + 2, (size_t)(end - start - 2));
		const char *value = reference_value(site, reference);
		if (value)
			str_replace(text, str_format("%.*s%s%s", (int)(start - *text), *text, value,
						     end + 1));
		return value != NULL;
	}
	return false;
}

char *site_get(const struct site *site, const char *name_format, ...)
{
	SCOPED(str_drop) char *name = STR_FORMAT_ARGS(name_format);
	const struct site_property *property = find(site, name);
	SCOPED(str_drop) char *value = str_copy(property ? property->value : "");
	for (int i = 0; i < MOST_SUBSTITUTIONS && substitute(site, &value);)
		i++;
	return *value ? TAKE(value) : NULL;
}

/* Joins the bits of the letters at *text, and moves past them. */
static unsigned take_letters(const char **text, const char *letters, const unsigned bits[])
{
	unsigned joined = 0;
	for (const char *letter; **text && (letter = strchr(letters, **text)); ++*text)
		joined |= bits[letter - letters];
	return joined;
}

/* This form, as in u=rwx,g=rx,o=, names what is allowed. */
static bool read_symbolic_umask(const char *text, unsigned *out)
{
	unsigned allowed = 0;
	do {
		unsigned whom =
			take_letters(&text, "ugoa", (const unsigned[]){ 0700, 070, 07, 0777 });
		char sign = *text++;
		if (!sign || !strchr("=+-", sign))
			return false;
		unsigned what = take_letters(&text, "rwx", (const unsigned[]){ 0444, 0222, 0111 });
		what &= whom ? whom : 0777;
		allowed = sign == '-' ? allowed & ~what : allowed | what;
	} while (*text++ == ',');
	*out = ~allowed & 0777;
	return !text[-1];
}

struct error *site_umask(const struct site *site, unsigned *out)
{
	SCOPED(str_drop) char *text = site_get(site, UMASK_PROPERTY);
	if (!text)
		*out = 022;
	else if (strlen(text) <= 4 && !text[strspn(text, "01234567")])
		*out = (unsigned)strtoul(text, NULL, 8) & 0777;
	else if (!read_symbolic_umask(text, out))
		return error_new(ERR_USAGE, UMASK_PROPERTY " must be like 027 or u=rwx,g=rx,o=");
	return NULL;
}
