/*
 * An offer from one host to the other. Its description goes first, with the list of files; the
 * bytes follow only when they are wanted, which an unchanged save or a lost task never does.
 */
#pragma once

#include "cli/offer.h"
#include "cli/via/channel.h"

struct error *relay_describe(struct channel *channel, struct offer *offer) MUST_USE;
/* Answers questions about the offer's dataset, until the bytes are wanted. */
struct error *relay_await_want(struct channel *channel, struct offer *offer) MUST_USE;
/* Answers FRAME_WANT. The caller concludes the channel with the result. */
struct error *relay_send(struct channel *channel, struct offer *offer) MUST_USE;
/* Reads a description. The offer then borrows the channel. */
struct error *relay_receive(struct channel *channel, struct offer *out) MUST_USE;
