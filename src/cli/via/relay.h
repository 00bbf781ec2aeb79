/*
 * Carrying an offer from one host to the other. The description goes first, with the list of files.
 * The receiver then asks for the hashes of files that it may have, and for the bytes of the rest.
 */
#pragma once

#include "cli/offer.h"
#include "cli/via/channel.h"

struct error *relay_describe(struct channel *channel, struct offer *offer) MUST_USE;
/* Answers a frame from the receiver. Sets `wanted` if the receiver now wants the bytes. */
struct error *relay_answer(struct channel *channel, int frame_type, struct offer *offer,
			   bool *wanted) MUST_USE;
/* Answers frames until the receiver wants the bytes. */
struct error *relay_await_want(struct channel *channel, struct offer *offer) MUST_USE;
/*
 * Answers FRAME_WANT. The caller then concludes the channel with the result. If the offer has an
 * `answer`, the answer's bytes are sent, and more questions may follow.
 */
struct error *relay_send(struct channel *channel, struct offer *offer) MUST_USE;
/* The `answer` of a struct informant whose dataset is at the other end of the channel. */
struct error *relay_inquire(void *channel, const struct inquiry *inquiry, struct reply *out)
	MUST_USE;
/* Answers the inquiry whose FRAME_INQUIRY has just come. */
struct error *relay_inform(struct channel *channel, struct informant informant) MUST_USE;
/* Reads a description. The offer then borrows the channel. */
struct error *relay_receive(struct channel *channel, struct offer *out) MUST_USE;
