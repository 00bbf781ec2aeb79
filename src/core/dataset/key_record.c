#include "core/dataset/key_record.h"

#include "base/age/age.h"
#include "base/hash.h"
#include "base/pool.h"

#define SUFFIX ".age"
#define LONGEST_RECORD (4 * KIB)
/* 64 MiB, and about a quarter of a second. */
#define SCRYPT_WORK 16

/* What the user's password has made of a record's bytes. */
static struct attempt {
	struct attempt *next;
	struct hash record;
	struct identity identity;
	struct error *failure;
} * attempts;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

char *key_record_key(const char *id)
{
	return str_format(KEYS_DIR "/%s" SUFFIX, id);
}

void key_records_release(struct key_records *records)
{
	free(records->items);
	*records = (struct key_records){ 0 };
}

static struct error *note_record(const char *name, const struct store_info *info, void *arg)
{
	struct key_record record = { .modified = info->modified };
	if (strspn(name, "0123456789abcdef") == TOKEN_SIZE - 1 &&
	    str_equal(name + TOKEN_SIZE - 1, SUFFIX)) {
		memcpy(record.id, name, TOKEN_SIZE - 1);
		ARRAY_PUSH((struct key_records *)arg, record);
	}
	return NULL;
}

static int compare_ids(const void *a, const void *b)
{
	return strcmp(((const struct key_record *)a)->id, ((const struct key_record *)b)->id);
}

struct error *key_records_list(const struct dataset *dataset, struct key_records *out)
{
	key_records_release(out);
	TRY(store_list(dataset->store, KEYS_DIR, &(struct store_query){ .details = true },
		       note_record, out));
	ARRAY_SORT(out, compare_ids);
	return NULL;
}

static struct attempt *note_attempt(struct span record)
{
	struct attempt *attempt = NEW(struct attempt);
	attempt->record = hash_of(record.data, record.size);
	return attempt;
}

static void keep_attempt(struct attempt *attempt)
{
	pthread_mutex_lock(&lock);
	attempt->next = attempts;
	attempts = attempt;
	pthread_mutex_unlock(&lock);
}

static bool is_users(const struct password *password)
{
	const struct password *users = NULL;
	error_free(password_get(&users));
	return password == users;
}

struct error *key_record_create(const struct dataset *dataset, const char *id,
				const struct identity *identity, const struct password *password)
{
	SCOPED(buffer_release) struct buffer record = { 0 };
	SCOPED(str_drop) char *key = key_record_key(id);
	char text[IDENTITY_TEXT_SIZE];
	identity_format(identity, text);
	text[sizeof(text) - 1] = '\n';
	struct error *err = age_encrypt((struct age_lock){ .password = password, SCRYPT_WORK },
					(struct span){ text, sizeof(text) }, &record);
	wipe(text, sizeof(text));
	TRY(err);
	if (is_users(password)) {
		struct attempt *known = note_attempt(buffer_span(&record));
		known->identity = *identity;
		keep_attempt(known);
	}
	return store_put(dataset->store, key, record.data, record.size, WRITE_CREATE);
}

static struct error *decrypt(struct span record, const struct password *password,
			     struct identity *out)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	struct error *err = age_decrypt((struct age_lock){ .password = password }, record, &text);
	if (!err && !identity_parse(buffer_text(&text), out))
		err = error_new(ERR_DAMAGED, "it holds no identity of age");
	wipe(text.data, text.capacity);
	return err;
}

static const struct attempt *attempt_on(struct span record, const struct password *password)
{
	struct hash hash = hash_of(record.data, record.size);
	pthread_mutex_lock(&lock);
	struct attempt *attempt = attempts;
	pthread_mutex_unlock(&lock);
	for (; attempt; attempt = attempt->next)
		if (hash_equal(attempt->record, hash))
			return attempt;
	attempt = note_attempt(record);
	attempt->failure = decrypt(record, password, &attempt->identity);
	keep_attempt(attempt);
	return attempt;
}

struct error *key_record_try(const struct dataset *dataset, struct key_record *record,
			     const struct password *password, struct identity *out)
{
	SCOPED(str_drop) char *key = key_record_key(record->id);
	SCOPED(buffer_release) struct buffer bytes = { 0 };
	TRY(error_ignore(store_read_range(dataset->store, key, 0, LONGEST_RECORD, &bytes),
			 ERR_NOT_FOUND));
	SCOPED(error_drop)
	struct error *failure =
		decrypt((struct span){ buffer_text(&bytes), bytes.size }, password, out);
	record->fit = !failure			    ? KEY_OPENS
		      : failure->kind == ERR_DENIED ? KEY_STAYS_SHUT
						    : KEY_UNUSABLE;
	return NULL;
}

struct opening {
	const struct dataset *dataset;
	const struct key_records *records;
	const struct password *password;
	const struct attempt *attempts[MOST_KEY_RECORDS];
	atomic_bool has_opened;
};

static struct error *try_record(size_t index, void *arg)
{
	struct opening *opening = arg;
	SCOPED(str_drop) char *key = key_record_key(opening->records->items[index].id);
	SCOPED(buffer_release) struct buffer record = { 0 };
	if (opening->has_opened)
		return NULL;
	struct error *err =
		store_read_range(opening->dataset->store, key, 0, LONGEST_RECORD, &record);
	if (err)
		return error_ignore(err, ERR_NOT_FOUND);
	opening->attempts[index] =
		attempt_on((struct span){ buffer_text(&record), record.size }, opening->password);
	if (!opening->attempts[index]->failure)
		opening->has_opened = true;
	return NULL;
}

/* A record that is damaged may be the user's, but then so may any that merely fails to open. */
static struct error *explain(const struct opening *opening, size_t count)
{
	struct error *damage = NULL;
	bool is_wrong = false;
	for (size_t i = 0; i < count; i++) {
		const struct error *failure =
			opening->attempts[i] ? opening->attempts[i]->failure : NULL;
		is_wrong |= error_is(failure, ERR_DENIED);
		if (failure && failure->kind != ERR_DENIED && !damage)
			damage = error_wrap(error_copy(failure), "cannot use the key record %s",
					    opening->records->items[i].id);
	}
	if (damage && !is_wrong)
		return damage;
	struct error *err = error_new(ERR_DENIED, "the password is wrong%s%s",
				      damage ? ", or else " : "", damage ? damage->message : "");
	return error_first(err, damage);
}

struct error *key_records_open(const struct dataset *dataset, const struct key_records *records,
			       const struct identity **out, size_t *which)
{
	struct opening opening = { dataset, records };
	size_t count = LESSER(records->count, MOST_KEY_RECORDS);
	TRY(password_get(&opening.password));
	SCOPED(error_drop)
	struct error *err = pool_for_all(count, pool_busy_width(2, false), try_record, &opening);
	for (size_t i = 0; i < count; i++) {
		if (opening.attempts[i] && !opening.attempts[i]->failure) {
			*out = &opening.attempts[i]->identity;
			*which = i;
			return NULL;
		}
	}
	return err ? TAKE(err) : explain(&opening, count);
}

void key_records_forget(void)
{
	while (attempts) {
		struct attempt *attempt = attempts;
		attempts = attempt->next;
		identity_wipe(&attempt->identity);
		error_free(attempt->failure);
		free(attempt);
	}
	password_forget();
}
