/*
 * An offer from one host to the other. Its description goes first, with the list of files; the
 * other end then asks for the hashes of those that it may have, and for the bytes of the rest.
 */
#pragma once

#include "cli/offer.h"
#include "cli/via/channel.h"

struct error *relay_describe(struct channel *channel, struct offer *offer) MUST_USE;
/* Answers a frame that has come from the other end, and says whether that wants the bytes now. */
struct error *relay_answer(struct channel *channel, int frame_type, struct offer *offer,
			   bool *wanted) MUST_USE;
/* Does so until it does. */
struct error *relay_await_want(struct channel *channel, struct offer *offer) MUST_USE;
/*
 * Answers FRAME_WANT. The caller concludes the channel with the result. If the offer has an
 * `answer`, the bytes are that one's, and more questions may follow.
 */
struct error *relay_send(struct channel *channel, struct offer *offer) MUST_USE;
/* Puts an inquiry to the other end, as a `struct informant` does. */
struct error *relay_inquire(void *channel, const json_t *question, struct record *out) MUST_USE;
/* Answers the inquiry whose FRAME_INQUIRY has just come. */
struct error *relay_inform(struct channel *channel, struct informant informant) MUST_USE;
/* Reads a description. The offer then borrows the channel. */
struct error *relay_receive(struct channel *channel, struct offer *out) MUST_USE;
