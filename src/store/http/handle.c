#include "store/http/handle.h"

#include <pthread.h>

static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
/* A stack: the handle that was used last is the likeliest to have a live connection. */
static struct {
	struct handle **items;
	size_t count, capacity;
} idle;

/* A connection that resumes another's TLS session has no certificates to decode and verify. */
static CURLSH *sessions;
static pthread_mutex_t session_locks[CURL_LOCK_DATA_LAST];

static void lock_sessions(CURL *curl, curl_lock_data data, curl_lock_access access, void *arg)
{
	(void)curl, (void)access, (void)arg;
	pthread_mutex_lock(&session_locks[data]);
}

static void unlock_sessions(CURL *curl, curl_lock_data data, void *arg)
{
	(void)curl, (void)arg;
	pthread_mutex_unlock(&session_locks[data]);
}

static void initialise_curl(void)
{
	curl_global_init(CURL_GLOBAL_DEFAULT);
	for (size_t i = 0; i < COUNT_OF(session_locks); i++)
		pthread_mutex_init(&session_locks[i], NULL);
	sessions = memory_check(curl_share_init());
	curl_share_setopt(sessions, CURLSHOPT_LOCKFUNC, lock_sessions);
	curl_share_setopt(sessions, CURLSHOPT_UNLOCKFUNC, unlock_sessions);
	curl_share_setopt(sessions, CURLSHOPT_SHARE, CURL_LOCK_DATA_SSL_SESSION);
}

struct handle *handle_borrow(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, initialise_curl);
	pthread_mutex_lock(&idle_lock);
	struct handle *handle = idle.count ? idle.items[--idle.count] : NULL;
	pthread_mutex_unlock(&idle_lock);
	if (!handle) {
		handle = NEW(struct handle);
		handle->curl = memory_check(curl_easy_init());
		curl_easy_setopt(handle->curl, CURLOPT_SHARE, sessions);
	}
	return handle;
}

void handle_return(struct handle *handle)
{
	curl_socket_t connection = CURL_SOCKET_BAD;
	curl_easy_getinfo(handle->curl, CURLINFO_ACTIVESOCKET, &connection);
	if (connection == CURL_SOCKET_BAD)
		handle->trust = NULL;
	curl_easy_reset(handle->curl);
	pthread_mutex_lock(&idle_lock);
	ARRAY_PUSH(&idle, handle);
	pthread_mutex_unlock(&idle_lock);
}
