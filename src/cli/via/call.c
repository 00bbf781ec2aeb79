/* The caller's end: sends the arguments, and then does what the host asks of this machine. */
#include <unistd.h>

#include "base/interrupt.h"
#include "base/pool.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "cli/via/relay.h"
#include "cli/via/ssh.h"
#include "cli/via/wire.h"
#include "core/dataset/author.h"
#include "core/dataset/keyring.h"
#include "core/layout/layout.h"

struct call {
	struct cmdline *line;
	const struct route *route;
	char **argv;
	struct ssh ssh;
	bool started;
	bool inquires; /* the offer has asked the host about the dataset, or may yet */
	struct offer offer;
	bool offers, accepts; /* which halves of the command run on this machine */
	struct async sending;
	bool sent;
	bool saw_change; /* a file of the offer changed while it was being sent */
};

static struct error *relay_console(const struct frame *frame, bool *handled)
{
	uint64_t number = 0;
	const char *space = strchr(frame->text, ' ');
	*handled = true;
	if (frame->type == FRAME_OUTPUT || frame->type == FRAME_REMARK)
		return console_write(frame->type == FRAME_OUTPUT ? STDOUT_FILENO : STDERR_FILENO,
				     (struct span){ frame->text, frame->size });
	if (frame->type == FRAME_TRANSFER && space)
		progress_transfer(space + 1, strtoull(frame->text, NULL, 10));
	else if (frame->type == FRAME_PROGRESS && str_to_u64(frame->text, &number))
		progress_add(number);
	else
		*handled = false;
	return NULL;
}

/* The other host cannot encrypt, and would have seen the files' names before it could refuse. */
static struct error *check_may_leave(struct cmdline *line, const struct dataset *source)
{
	if (!source || route_layout(line))
		return NULL;
	TRY(keyring_look(source));
	if (!dataset_is_encrypted(source))
		return NULL;
	return error_hint(
		error_new(ERR_DENIED, "%s is encrypted, and no password goes through ssh",
			  source->url),
		"reach the other store from this machine; to store the data there in the clear, "
		"name a --layout");
}

static struct error *prepare_offer(struct call *call)
{
	struct cmdline *line = call->line;
	/* Progress is not reported here: the host reports the bytes that have arrived. */
	report_to(&(struct reporter){ console_warning, line->verbose ? console_request : NULL });
	TRY(line->command->offer(line, &call->offer));
	for (size_t i = 0; i < call->offer.members.count; i++)
		TRY(check_may_leave(line, call->offer.members.items[i].dataset));
	return line->command->from ? NULL : check_may_leave(line, call->offer.dataset);
}

/* The author, the lease, the grace period and the rate go with the command. No credential does. */
static struct error *send_command(struct call *call)
{
	struct channel *channel = &call->ssh.channel;
	TRY(channel_greet(channel));
	for (char **argv = call->argv; *argv; argv++)
		TRY(channel_queue(channel, FRAME_ARGUMENT, *argv, strlen(*argv)));
	json_auto_t *settings = json_pack("{sb sb sb sb si ss*}", "terminal", console.terminal,
					  "attended", console.attended, "colour", console.colour,
					  "progress", console.attended && !call->accepts, "columns",
					  (int)console.columns, "via", call->line->via);
	if (call->line->inputs.pins)
		json_object_set(settings, "inputs", call->line->inputs.pins);
	SCOPED(str_drop) char *author = NULL;
	TRY(author_get(&author));
	record_set_flag(settings, "inquires", call->inquires);
	record_set_flag(settings, "has_password", password_is_set());
	record_set(settings, "DSVER_AUTHOR", author);
	record_set(settings, "DSVER_LEASE", str_env("DSVER_LEASE"));
	record_set(settings, "DSVER_GRACE", str_env("DSVER_GRACE"));
	record_set(settings, "DSVER_LIMIT_RATE", str_env("DSVER_LIMIT_RATE"));
	SCOPED(str_drop) char *text = memory_check(json_dumps(settings, JSON_COMPACT));
	if (strlen(text) > MAX_FRAME)
		return error_new(ERR_USAGE, "the inputs are over the limit");
	TRY(channel_send(channel, FRAME_SETTINGS, text, strlen(text)));
	return call->offers && !call->inquires ? relay_describe(channel, &call->offer) : NULL;
}

/* A failure to read the data is sent to the host, which cleans up and sends the error back. */
static struct error *send_offer(void *arg)
{
	struct call *call = arg;
	SCOPED(error_drop) struct error *err = relay_send(&call->ssh.channel, &call->offer);
	call->saw_change = error_is(err, ERR_CHANGED);
	return channel_conclude(&call->ssh.channel, err);
}

static struct error *launch(struct call *call, const char *job)
{
	SCOPED(error_drop) struct error *err = run_launch(call->line, job, NULL);
	/* Even after an interrupt, tell the host to drop the job, and wait for its answer. */
	if (err)
		interrupt_hold_off();
	return channel_conclude(&call->ssh.channel, err);
}

static struct error *attend(struct call *call)
{
	for (;;) {
		struct frame frame;
		TRY(channel_receive(&call->ssh.channel, &frame));
		if (frame.type == FRAME_DONE)
			return NULL;
		if (frame.type == FRAME_RECEIPT && !call->offer.receipt.version) {
			json_auto_t *receipt = json_loadb(frame.text, frame.size, 0, NULL);
			wire_to_receipt(receipt, &call->offer.receipt);
			continue;
		}
		if (call->sent && !call->offer.answer)
			return channel_garbled();
		if (call->offers) {
			TRY(async_wait(&call->sending));
			TRY(relay_answer(&call->ssh.channel, frame.type, &call->offer,
					 &call->sent));
			if (call->sent)
				async_start(&call->sending, send_offer, call);
			continue;
		}
		if (frame.type != FRAME_LAUNCH || !call->line->command->takes_program)
			return channel_garbled();
		call->sent = true;
		TRY(launch(call, frame.text));
	}
}

static struct error *start(struct call *call)
{
	struct channel *channel = &call->ssh.channel;
	TRY(ssh_start(&call->ssh, call->route));
	call->started = true;
	channel->aside = relay_console;
	/* If the host has hung up, its greeting or the lack of one gives a better error. */
	TRY(error_ignore(send_command(call), ERR_TRANSIENT));
	TRY(channel_await_greeting(channel));
	call->ssh.greeted = true;
	return NULL;
}

/* Connects only at the first inquiry, so that most bad sources fail without a login. */
static struct error *inquire_of_host(void *arg, const struct inquiry *inquiry, struct reply *out)
{
	struct call *call = arg;
	call->inquires = true;
	if (!call->started)
		TRY(start(call));
	return relay_inquire(&call->ssh.channel, inquiry, out);
}

/* The host runs `announce` even if the offer fails, so the host gets the failure to report. */
static struct error *end_inquiries(struct call *call)
{
	struct channel *channel = &call->ssh.channel;
	SCOPED(error_drop) struct error *err = call->line->announce ? prepare_offer(call) : NULL;
	/* The host has answered an inquiry with a failure of its own. */
	if (err && channel->conclusions)
		return TAKE(err);
	struct error *unsent = channel_conclude(channel, NULL);
	if (!unsent)
		unsent = err ? channel_conclude(channel, err)
			     : relay_describe(channel, &call->offer);
	return error_ignore(unsent, ERR_TRANSIENT);
}

static struct error *converse(struct call *call)
{
	struct channel *channel = &call->ssh.channel;
	if (!call->started)
		TRY(start(call));
	if (call->inquires)
		TRY(end_inquiries(call));
	if (call->accepts) {
		TRY(relay_receive(channel, &call->offer));
		return call->offer.original.version || call->offer.members.count
			       ? call->line->command->accept(call->line, &call->offer)
			       : channel_garbled();
	}
	struct error *err = attend(call);
	/* The sender may be waiting for input that nobody wants any more. */
	if (err && call->sent)
		interrupt_request();
	error_free(async_wait(&call->sending));
	/* The channel turns ERR_CHANGED into ERR_FAILED, but saving_end() needs the kind. */
	return call->saw_change ? error_recast(err, ERR_FAILED, ERR_CHANGED) : err;
}

/* The host warns of a suspended save too, but once the connection is cut nobody sees that. */
static void tell_what_stays(const struct call *call, const struct error *err)
{
	const struct channel *channel = &call->ssh.channel;
	if (call->offers && channel->bytes_sent >= RESUMABLE_BYTES &&
	    (error_is(err, ERR_INTERRUPTED) || (err && channel->cut)))
		report_warning(
			"in the packed and shared layouts, what has been stored stays, as "
			"private as the data and as no version; run the same command again "
			"to resume from there, or a prune removes it after the grace period");
}

struct error *via_call(struct cmdline *line, const struct route *route, char **argv)
{
	const struct command *command = line->command;
	struct call call = { line, route, argv,
			     .offers = command->offer && !line->elsewhere[command->from],
			     .accepts = command->accept && !line->elsewhere[!command->from] };
	struct error *err = NULL;
	if (call.offers)
		call.offer.informant = (struct informant){ inquire_of_host, &call };
	if (call.offers && line->announce)
		call.inquires = true;
	else if (call.offers)
		err = prepare_offer(&call);
	if (!err)
		err = converse(&call);
	tell_what_stays(&call, err);
	if (call.started)
		err = ssh_finish(&call.ssh, err);
	if (call.offers && command->conclude)
		command->conclude(&call.offer, err);
	err = error_first(err, TAKE(call.offer.late_failure));
	offer_release(&call.offer);
	return err;
}
