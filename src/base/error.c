#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/str.h"

static struct error *error_from(enum error_kind kind, char *message)
{
	struct error *err = NEW(struct error);
	err->kind = kind;
	err->message = message;
	return err;
}

struct error *error_new(enum error_kind kind, const char *format, ...)
{
	return error_from(kind, STR_FORMAT_ARGS(format));
}

struct error *error_copy(const struct error *err)
{
	if (!err)
		return NULL;
	struct error *copy = error_from(err->kind, str_copy(err->message));
	copy->hint = str_copy(err->hint);
	copy->is_cold = err->is_cold;
	return copy;
}

static enum error_kind kind_of_errno(int number)
{
	switch (number) {
	case ENOENT:
	case ENOTDIR:
		return ERR_NOT_FOUND;
	case EEXIST:
	case ENOTEMPTY:
		return ERR_CONFLICT;
	case EACCES:
	case EPERM:
	case EROFS:
		return ERR_DENIED;
	case ETIMEDOUT:
	case ENOTCONN:
	case EHOSTDOWN:
	case EHOSTUNREACH:
	case ESTALE:
	case EAGAIN:
		return ERR_TRANSIENT;
	default:
		return ERR_FAILED;
	}
}

struct error *error_errno(int number, const char *format, ...)
{
	SCOPED(str_drop) char *what = STR_FORMAT_ARGS(format);
	return error_new(kind_of_errno(number), "%s: %s", what, strerror(number));
}

struct error *error_stop(void)
{
	return error_new(ERR_STOP, "stopped early");
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->hint);
	free(err);
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	SCOPED(str_drop) char *context = STR_FORMAT_ARGS(format);
	str_replace(&err->message, str_format("%s: %s", context, err->message));
	return err;
}

struct error *error_hint(struct error *err, const char *format, ...)
{
	if (err && !err->hint)
		err->hint = STR_FORMAT_ARGS(format);
	return err;
}

struct error *error_add_hint(struct error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	SCOPED(str_drop) char *more = STR_FORMAT_ARGS(format);
	str_replace(&err->hint, err->hint ? str_format("%s; %s", err->hint, more) : TAKE(more));
	return err;
}
