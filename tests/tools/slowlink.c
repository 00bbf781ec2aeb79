/*
 * Usage: slowlink PORT MILLISECONDS [RATE]. Relays TCP to that port on loopback, with this much
 * added to each round trip, the handshake included. It is cheap enough not to be what a benchmark
 * measures. With a rate, it swallows what it is sent, and passes it on no faster than that in each
 * direction, from one queue for all connections.
 * It prints its own port and then, for each line of input, the bytes that it has carried so far.
 */
#include <arpa/inet.h>
#include <malloc.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/rate.h"

#define PACKETS 256
#define PACKET_SIZE (256 * KIB)
#define NANOS 1000000000

static struct sockaddr_in server = { AF_INET };
static int64_t one_way;
static uint64_t rate;
static atomic_ullong carried;
/* For each direction: when the link will have carried all that is queued. */
static _Atomic int64_t up_clear, down_clear;

struct packet {
	int64_t due;
	char *bytes;
	ssize_t size; /* the end of the stream is one with none */
};

struct direction {
	int from, to;
	int64_t first_due;
	_Atomic int64_t *clear;
};

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NANOS + time.tv_nsec;
}

/* Returns when so many bytes will have left the queue. */
static int64_t enqueue(const struct direction *way, ssize_t size)
{
	int64_t clear = *way->clear, due;
	do
		due = GREATER(now(), clear) + size * NANOS / (int64_t)rate;
	while (!atomic_compare_exchange_weak(way->clear, &clear, due));
	return due;
}

static struct packet receive(const struct direction *way)
{
	char *bytes = memory_check(malloc(PACKET_SIZE));
	ssize_t size = read(way->from, bytes, PACKET_SIZE);
	size = GREATER(size, 0);
	int64_t leaves = rate ? enqueue(way, size) : now();
	return (struct packet){ GREATER(leaves, way->first_due) + one_way, bytes, size };
}

static void *carry(void *arg)
{
	const struct direction *way = arg;
	struct packet queue[PACKETS];
	size_t sent = 0, received = 0;
	for (bool open = true; open || sent < received;) {
		struct packet *next = sent < received ? &queue[sent % PACKETS] : NULL;
		int64_t wait = next ? next->due - now() : NANOS;
		struct pollfd input = { open && received - sent < PACKETS ? way->from : -1,
					POLLIN };
		if (next && wait <= 0) {
			fd_write_all(way->to, next->bytes, (size_t)next->size);
			carried += (size_t)next->size;
			free(next->bytes);
			sent++;
		} else if (ppoll(&input, 1, &(struct timespec){ wait / NANOS, wait % NANOS },
				 NULL) > 0) {
			queue[received % PACKETS] = receive(way);
			open = queue[received++ % PACKETS].size;
		}
	}
	shutdown(way->to, SHUT_WR);
	return NULL;
}

static void *relay(void *accepted)
{
	SCOPED(fd_drop) int client = *(int *)accepted, upstream = socket(AF_INET, SOCK_STREAM, 0);
	free(accepted);
	if (connect(upstream, (struct sockaddr *)&server, sizeof(server)) != 0)
		return NULL;
	setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	setsockopt(upstream, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	struct direction up = { client, upstream, now() + 2 * one_way, &up_clear };
	struct direction down = { upstream, client, up.first_due, &down_clear };
	pthread_t thread;
	pthread_create(&thread, NULL, carry, &up);
	carry(&down);
	pthread_join(thread, NULL);
	return NULL;
}

static void *serve(void *listener)
{
	for (int client; (client = accept(*(int *)listener, NULL, NULL)) >= 0;) {
		pthread_t thread;
		pthread_create(&thread, NULL, relay, memcpy(NEW(int), &client, sizeof(client)));
		pthread_detach(thread);
	}
	abort();
}

int main(int argc, char **argv)
{
	uint64_t port, round_trip;
	if (argc < 3 || !str_to_u64(argv[1], &port) || !str_to_u64(argv[2], &round_trip) ||
	    (argv[3] && !rate_parse(argv[3], &rate)))
		return 2;
	signal(SIGPIPE, SIG_IGN);
	/* Fresh pages for each packet would cost as much as relaying it. */
	mallopt(M_MMAP_THRESHOLD, 2 * PACKET_SIZE);
	mallopt(M_TRIM_THRESHOLD, -1);
	one_way = (int64_t)round_trip * NANOS / 2000;
	server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	struct sockaddr_in own = server;
	server.sin_port = htons((uint16_t)port);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&own, sizeof(own)) || listen(listener, SOMAXCONN) ||
	    getsockname(listener, (struct sockaddr *)&own, &(socklen_t){ sizeof(own) }))
		return 1;
	pthread_t thread;
	pthread_create(&thread, NULL, serve, &listener);
	dprintf(STDOUT_FILENO, "%d\n", ntohs(own.sin_port));
	while (getchar() != EOF)
		dprintf(STDOUT_FILENO, "%llu\n", (unsigned long long)carried);
	return 0;
}
