/* Which host a command runs on, and which of its operands stay with the caller. */
#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#include "cli/via/via.h"
#include "core/dataset/hint.h"
#include "core/layout/layout.h"
#include "store/location.h"

#define SCHEME "ssh://"

void route_release(struct route *route)
{
	free(route->host);
	free(route->port);
	free(route->authority);
	free(route->prefix);
	*route = (struct route){ 0 };
}

const char *route_choose_host(const char *via, const char *default_host)
{
	const char *host = via ? via : default_host;
	return str_equal(host, THIS_MACHINE) ? NULL : host;
}

bool route_is_ssh(const char *location)
{
	return location && !strncasecmp(location, SCHEME, strlen(SCHEME));
}

/* ssh hands the host's name to the user's ProxyCommand, so the name must be safe in a shell. */
static bool is_plain_host(const char *host)
{
	const char *at = strrchr(host, '@');
	for (const char *letter = host; *letter; letter++)
		if (!isalnum((unsigned char)*letter) && !strchr("._-@:%+", *letter))
			return false;
	return *host && *host != '-' && (!at || (at > host && at[1] && at[1] != '-'));
}

/* [user@]host[:port], where an IPv6 address stands in brackets if a port follows. */
static struct error *take_authority(const char *authority, struct route *out)
{
	const char *at = strrchr(authority, '@'), *host = at ? at + 1 : authority;
	const char *bracket = *host == '[' ? strchr(host, ']') : NULL;
	const char *end = bracket ? bracket + 1 : host + strcspn(host, ":");
	if (!bracket && *end && strchr(end + 1, ':'))
		end += strlen(end);
	int trim = bracket != NULL;
	out->host = str_format("%.*s%.*s", (int)(host - authority), authority,
			       (int)(end - host) - 2 * trim, host + trim);
	out->authority = str_copy(authority);
	out->port = *end ? str_copy(end + 1) : NULL;
	uint64_t port = 22;
	if (at && memchr(authority, ':', (size_t)(at - authority)))
		return error_new(ERR_USAGE, "ssh takes no password with the name of a host");
	if (!is_plain_host(out->host) || (*end && (*end != ':' || !str_to_u64(out->port, &port))) ||
	    !port || port > UINT16_MAX)
		return error_new(ERR_USAGE, "'%s' is not a host: it should be [user@]host[:port]",
				 authority);
	return NULL;
}

/* A command over ssh starts in the home directory. */
const char *route_path_on_host(const char *path)
{
	const char *rest = str_after(path, "/~");
	if (!rest || (*rest && *rest != '/'))
		return path;
	rest += strspn(rest, "/");
	return *rest ? rest : ".";
}

/* Turns an ssh:// URL into the path on the host. */
static struct error *strip_host(const char **location, struct route *route)
{
	const char *authority = *location + strlen(SCHEME),
		   *path = authority + strcspn(authority, "/");
	SCOPED(str_drop)
	char *prefix = str_format(SCHEME "%.*s", (int)(path - authority), authority);
	if (route->prefix && !str_equal(route->prefix, prefix))
		return error_hint(error_new(ERR_USAGE, "one command cannot reach two hosts"),
				  "copy to this machine first, and then on from here");
	if (!route->prefix) {
		TRY(take_authority(prefix + strlen(SCHEME), route));
		route->prefix = TAKE(prefix);
	}
	if (!*path)
		return error_new(ERR_USAGE, "%s has no path", *location);
	*location = route_path_on_host(path);
	return NULL;
}

/*
 * The host opens every URL, since the host has the credentials. With --via, a dataset's path is on
 * the host too, but any other path stays with the caller.
 */
static struct error *place_operands(struct cmdline *line, struct route *route)
{
	const char *kinds = line->command->operands;
	bool on_disk[2] = { false, false };
	for (size_t i = 0; i < COUNT_OF(on_disk); i++) {
		on_disk[i] = route_is_ssh(line->operands[i]) &&
			     (kinds[i] == OPERAND_DATASET || kinds[i] == OPERAND_SOURCE);
		if (on_disk[i])
			TRY(strip_host(&line->operands[i], route));
	}
	for (size_t i = 0; i < COUNT_OF(on_disk) && line->operands[i]; i++)
		line->elsewhere[i] = on_disk[i] || location_is_remote(line->operands[i]) ||
				     (kinds[i] == OPERAND_DATASET && !route->prefix);
	return NULL;
}

static struct error *place_location(const struct cli_option *option, const char **location,
				    struct route *route)
{
	if (route_is_ssh(*location) && route->prefix)
		return strip_host(location, route);
	if (route_is_ssh(*location) ||
	    (*location && route->prefix && !location_is_remote(*location)))
		return error_hint(
			error_new(ERR_USAGE,
				  "--%s must be where the prune runs, or a store that it can reach",
				  option->name),
			"give the dataset and the place as ssh:// URLs of one host");
	return NULL;
}

static struct error *place_options(struct cmdline *line, struct route *route)
{
	SCOPED(option_list_release) struct option_list options = { 0 };
	command_options(line->command, &options);
	for (size_t i = 0; i < options.count; i++)
		if (options.items[i].option->take == take_location)
			TRY(place_location(options.items[i].option,
					   option_field(line, &options.items[i]), route));
	return NULL;
}

const char *route_layout(struct cmdline *line)
{
	SCOPED(option_list_release) struct option_list options = { 0 };
	command_options(line->command, &options);
	for (size_t i = 0; i < options.count; i++)
		if (str_equal(options.items[i].option->name, "layout"))
			return *(const char **)option_field(line, &options.items[i]);
	return NULL;
}

static struct error *check_sensible(struct cmdline *line)
{
	const struct command *command = line->command;
	if (line->elsewhere[command->accept && !command->from] &&
	    layout_named_encrypts(route_layout(line)))
		return error_hint(error_new(ERR_DENIED,
					    "--layout encrypted needs the password, and "
					    "no password goes through ssh"),
				  "reach the store from this machine, or ssh there and run it all");
	if (command->reads_here)
		return error_hint(error_new(ERR_USAGE,
					    "%s needs a dataset that this machine reaches itself, "
					    "and none through ssh",
					    command->name),
				  "'dsver load' works through ssh; or ssh there and run it all");
	if (command->takes_program && !location_is_remote(line->operands[0]))
		return error_hint(error_new(ERR_USAGE,
					    "run starts its command here, from where %s on the "
					    "other host cannot be written",
					    line->operands[0]),
				  "use begin, save --task and commit, or ssh there and run it all");
	if (command->from && !line->elsewhere[0])
		return error_hint(error_new(ERR_USAGE, "a source on another host cannot be saved "
						       "to a dataset on this one"),
				  "the dataset comes first; or pipe it: ssh HOST cat FILE | dsver "
				  "save DATASET -");
	return NULL;
}

/* A lock file cannot be used through ssh, and ignoring the host would look in the wrong place. */
static struct error *check_no_host(const struct cmdline *line, const char *default_host)
{
	if (!line->via && !default_host && !route_is_ssh(line->operands[0]))
		return NULL;
	return error_hint(error_new(ERR_USAGE, "a lock file names datasets that this machine "
					       "reaches itself, and none through ssh"),
			  "%s'dsver load --update' works through ssh",
			  default_host ? "unset DSVER_VIA, or add --via " THIS_MACHINE "; " : "");
}

/* Taken for a path, scp's spelling would leave a backup on the very disk that it is to outlive. */
static struct error *check_not_scp(const char *location)
{
	SCOPED(str_drop) char *host = str_slice(location, strcspn(location, ":"));
	const char *path = str_after(location + strlen(host), ":");
	if (!path || location_kind_of(location) != LOCATION_PATH || !is_plain_host(host))
		return NULL;
	/* Names such as model@2026-03-01T02:00 and image@sha256:abcd are no hosts. */
	bool has_user = strchr(host, '@') && strchr(path, '/') && !isdigit((unsigned char)*path);
	if (!(*path == '/' || str_after(path, "~/") || has_user) || access(location, F_OK) == 0)
		return NULL;
	const char *start = *path == '/' ? "" : *path == '~' ? "/" : "/~/";
	SCOPED(str_drop)
	char *far = str_format(SCHEME "%s%s%s", host, start, path),
	     *near = str_format("./%s", location);
	SCOPED(str_drop) char *far_word = str_shell_word(far), *near_word = str_shell_word(near);
	return error_hint(
		error_new(ERR_USAGE, "%s could be on a host, or be a path with a colon", location),
		"write %s, or %s", far_word, near_word);
}

struct error *route_check_spelling(struct cmdline *line, const struct route *route, bool on_host)
{
	SCOPED(option_list_release) struct option_list options = { 0 };
	const char *kinds = line->command->operands;
	/* With ssh://, the user has said where each path on the host is. */
	if (*kinds != OPERAND_DATASET || (on_host && route->prefix))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(line->elsewhere) && line->operands[i]; i++)
		if (kinds[i] == OPERAND_DATASET && line->elsewhere[i] == on_host)
			TRY(check_not_scp(line->operands[i]));
	command_options(line->command, &options);
	for (size_t i = 0; line->elsewhere[0] == on_host && i < options.count; i++) {
		const char *const *place = option_field(line, &options.items[i]);
		if (options.items[i].option->take == take_location && *place)
			TRY(check_not_scp(*place));
	}
	return NULL;
}

struct error *route_find(struct cmdline *line, const char *default_host, struct route *out)
{
	const struct command *command = line->command;
	if (!route_choose_host(line->via, default_host))
		line->via = default_host = NULL;
	if (command->stays_here || (*command->operands == OPERAND_DATASET && !line->operand_count))
		return check_no_host(line, default_host);
	if (*command->operands != OPERAND_DATASET)
		return NULL;
	TRY(place_operands(line, out));
	TRY(place_options(line, out));
	if (out->prefix && line->via && !str_equal(line->via, out->prefix + strlen(SCHEME)))
		return error_new(ERR_USAGE, "--via %s and %s name two hosts", line->via,
				 out->prefix);
	if (!out->prefix && !line->via)
		line->via = default_host;
	if (!out->prefix && line->via)
		TRY(take_authority(line->via, out));
	line->host = out->authority;
	if (out->host)
		return check_sensible(line);
	line->elsewhere[0] = line->elsewhere[1] = false;
	return NULL;
}
