#include "cli/via/relay.h"

#include "base/json.h"
#include "cli/via/wire.h"
#include "core/content/serialize.h"

#define MAX_JSON_BYTES (256 * MIB)

static struct error *send_record(struct channel *channel, json_t *header,
				 const struct filelist *files)
{
	SCOPED(sink_drop) struct sink *sink = channel_sink(channel);
	TRY(record_encode(&(struct record){ header, files ? *files : (struct filelist){ 0 } },
			  sink));
	TRY(sink_finish(sink));
	return channel_conclude(channel, NULL);
}

static struct error *receive_record(struct channel *channel, struct record *out)
{
	SCOPED(source_drop) struct source *text = channel_source(channel);
	struct frame frame;
	bool torn;
	TRY(record_decode(text, RECORD_WHOLE, out, &torn));
	return channel_expect(channel, FRAME_DONE, &frame);
}

static struct error *send_bytes(struct channel *channel, const void *data, size_t size)
{
	SCOPED(sink_drop) struct sink *sink = channel_sink(channel);
	TRY(sink_write(sink, data, size));
	TRY(sink_finish(sink));
	return channel_conclude(channel, NULL);
}

static struct error *receive_bytes(struct channel *channel, size_t limit, struct buffer *out)
{
	SCOPED(source_drop) struct source *source = channel_source(channel);
	struct frame frame;
	TRY(source_collect(source, limit, out));
	return channel_expect(channel, FRAME_DONE, &frame);
}

/* Takes the reference. */
static struct error *send_json(struct channel *channel, json_t *value)
{
	SCOPED(str_drop) char *text = memory_check(json_dumps(value, JSON_COMPACT));
	json_decref(value);
	return send_bytes(channel, text, strlen(text));
}

static struct error *receive_json(struct channel *channel, json_t **out)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	TRY(receive_bytes(channel, MAX_JSON_BYTES, &text));
	*out = json_parse_object(&text);
	return *out ? NULL : channel_garbled();
}

static struct error *send_basis(struct channel *channel, const struct basis *basis)
{
	json_auto_t *header = record_header("basis", NULL);
	TRY(send_record(channel, header, &basis->files));
	return send_json(channel, wire_of_basis(basis));
}

static struct error *receive_basis(struct channel *channel, struct basis *out)
{
	struct record record = { 0 };
	json_auto_t *facts = NULL;
	struct error *err = receive_record(channel, &record);
	out->files = record.files;
	json_decref(record.header);
	TRY(err ? err : receive_json(channel, &facts));
	return wire_to_basis(facts, out);
}

static bool can_resume(const struct offer *offer)
{
	return offer->content && offer->content->rereadable && content_can_resume(offer->content);
}

struct error *relay_describe(struct channel *channel, struct offer *offer)
{
	const struct content *content = offer->content;
	SCOPED(filelist_release) struct filelist files = { 0 };
	for (size_t i = 0; content && i < content->files->count; i++) {
		struct file file = content->files->items[i];
		file.stamp = NULL;
		ARRAY_PUSH(&files, file);
	}
	json_auto_t *header = record_header("offer", NULL);
	record_set(header, "kind",
		   offer->stream   ? "stream"
		   : !content	   ? "members"
		   : content->tree ? "tree"
				   : "file");
	record_set(header, "label", offer->label);
	record_set_flag(header, "basis", offer->basis != NULL);
	record_set_flag(header, "resumes", can_resume(offer));
	json_object_set_new(header, "withheld", json_integer(offer->withheld));
	/* The rest is sent separately, since a record's header has to be short. */
	json_auto_t *rest = NULL;
	TRY(wire_of_offer(offer, &rest));
	TRY(send_record(channel, header, &files));
	TRY(send_json(channel, TAKE(rest)));
	return offer->basis ? send_basis(channel, offer->basis) : NULL;
}

/* A failure is only sent to the other end, which may go on to ask something else. */
static struct error *answer_ask(struct channel *channel, struct offer *offer)
{
	json_auto_t *json = NULL;
	SCOPED(strlist_release) struct strlist names = { 0 };
	struct question question;
	TRY(receive_json(channel, &json));
	TRY(wire_to_question(json, &names, &question));
	if (!offer->answer)
		offer->answer = NEW(struct answer);
	answer_release(offer->answer);
	SCOPED(error_drop) struct error *err = offer->ask(offer, &question, offer->answer);
	if (err)
		return channel_conclude(channel, err);
	if (question.kind == ASK_OVERVIEW)
		return send_json(channel, wire_of_overview(&offer->answer->overview));
	if (question.kind == ASK_TAGS)
		return send_json(channel, wire_of_tags(&offer->answer->tags));
	return relay_describe(channel, &offer->answer->offer);
}

static struct error *ask_what_is_stored(void *channel, struct filelist *files, const char *likely)
{
	json_auto_t *header = record_header("question", NULL);
	SCOPED(record_release) struct record answer = { 0 };
	record_set(header, "likely", likely);
	TRY(channel_queue(channel, FRAME_QUESTION, "", 0));
	TRY(send_record(channel, header, files));
	TRY(receive_record(channel, &answer));
	SUBSET(missing, files);
	EACH_FILE (file, files)
		subset_set(&missing, file, filelist_find(&answer.files, file->path));
	filelist_keep_only(files, &missing);
	return NULL;
}

static struct error *answer_question(struct channel *channel, struct offer *offer)
{
	SCOPED(record_release) struct record question = { 0 };
	TRY(receive_record(channel, &question));
	TRY(offer->drop_stored(offer->arg, &question.files,
			       record_text(question.header, "likely")));
	json_auto_t *answer = record_header("answer", NULL);
	return send_record(channel, answer, &question.files);
}

struct error *relay_inquire(void *channel, const struct inquiry *inquiry, struct reply *out)
{
	struct record record = { 0 };
	TRY(channel_queue(channel, FRAME_INQUIRY, "", 0));
	TRY(send_json(channel, wire_of_inquiry(inquiry)));
	struct error *err = receive_record(channel, &record);
	*out = (struct reply){ record_flag(record.header, "exists"),
			       record_flag(record.header, "tree"), record.files };
	json_decref(record.header);
	return err;
}

struct error *relay_inform(struct channel *channel, struct informant informant)
{
	json_auto_t *json = NULL, *header = record_header("reply", NULL);
	SCOPED(scope_release) struct scope scope = { 0 };
	SCOPED(strlist_release) struct strlist within = { 0 };
	SCOPED(reply_release) struct reply reply = { 0 };
	TRY(receive_json(channel, &json));
	TRY(inquire(informant, wire_to_inquiry(json, &scope, &within), &reply));
	for (size_t i = 0; i < reply.files.count; i++)
		reply.files.items[i].stamp = NULL;
	record_set_flag(header, "exists", reply.exists);
	record_set_flag(header, "tree", reply.tree);
	return send_record(channel, header, &reply.files);
}

static struct error *receive_exactly(struct channel *channel, size_t size, struct buffer *out)
{
	TRY(receive_bytes(channel, size, out));
	return out->size == size ? NULL : channel_garbled();
}

/* A pick has a byte for each file that was described. */
static struct error *receive_pick(struct channel *channel, const struct filelist *files,
				  struct subset *out)
{
	SCOPED(buffer_release) struct buffer pick = { 0 };
	TRY(receive_exactly(channel, files->count, &pick));
	subset_release(out);
	*out = subset_none(files);
	for (size_t i = 0; i < files->count; i++)
		out->has[i] = pick.data[i];
	return NULL;
}

static struct error *answer_with_hashes(struct channel *channel, struct content *content)
{
	SCOPED(subset_release) struct subset picked = { 0 };
	SCOPED(buffer_release) struct buffer hashes = { 0 };
	TRY(receive_pick(channel, content->files, &picked));
	TRY(content_hash_some(content, &picked));
	EACH_FILE (file, content->files)
		if (subset_has(&picked, file))
			buffer_add(&hashes, &file->hash, sizeof(struct hash));
	return send_bytes(channel, hashes.data, hashes.size);
}

struct error *relay_answer(struct channel *channel, int frame_type, struct offer *offer,
			   bool *wanted)
{
	*wanted = frame_type == FRAME_WANT;
	if (frame_type == FRAME_ASK && offer->ask)
		return answer_ask(channel, offer);
	offer = offer->answer ? &offer->answer->offer : offer;
	if (!offer->content && !offer->stream)
		return channel_garbled();
	if (*wanted)
		return offer->content ? receive_pick(channel, offer->content->files, &offer->wanted)
				      : NULL;
	if (frame_type == FRAME_INQUIRY && offer->dataset)
		return relay_inform(channel, offer->informant);
	if (frame_type == FRAME_OFFSETS && can_resume(offer) && !offer->offsets)
		return receive_json(channel, &offer->offsets);
	if (frame_type == FRAME_WANT_HASHES && offer->content)
		return answer_with_hashes(channel, offer->content);
	return frame_type == FRAME_QUESTION && offer->drop_stored ? answer_question(channel, offer)
								  : channel_garbled();
}

struct error *relay_await_want(struct channel *channel, struct offer *offer)
{
	for (bool wanted = false; !wanted;) {
		struct frame frame;
		TRY(channel_receive(channel, &frame));
		TRY(relay_answer(channel, frame.type, offer, &wanted));
	}
	return NULL;
}

struct channel_framing {
	struct framing framing;
	struct channel *channel;
	struct sink *sink;
};

static struct error *announce_file(struct framing *framing, const struct file *file,
				   struct sink **out)
{
	struct channel_framing *to = (struct channel_framing *)framing;
	sink_drop(&to->sink);
	*out = to->sink = channel_sink(to->channel);
	return channel_queue(to->channel, FRAME_FILE, file->path, strlen(file->path));
}

/* The receiver has the start of the file, so only the receiver can compare the checksum. */
static struct error *send_rest(struct content *content, const struct file *file, uint64_t offset,
			       struct framing *framing)
{
	SCOPED(source_drop) struct source *source = NULL;
	struct sink *sink = NULL;
	TRY(content->ops->open_at(content, file, offset, &source));
	TRY(framing->open(framing, file, &sink));
	TRY(source_pump(source, sink));
	return sink_finish(sink);
}

static struct error *send_files(struct offer *offer, struct framing *framing)
{
	EACH_FILE (file, offer->content->files) {
		uint64_t offset = record_number(offer->offsets, file->path);
		if (!offset)
			continue;
		if (!content_wants(&offer->wanted, file) || offset >= file->size)
			return channel_garbled();
		subset_set(&offer->wanted, file, false);
		TRY(send_rest(offer->content, file, offset, framing));
	}
	return serialize(offer->content, &offer->wanted, framing);
}

struct error *relay_send(struct channel *channel, struct offer *offer)
{
	struct channel_framing to = { { announce_file }, channel };
	offer = offer->answer ? &offer->answer->offer : offer;
	if (offer->content) {
		struct error *err = send_files(offer, &to.framing);
		sink_drop(&to.sink);
		return err;
	}
	SCOPED(sink_drop) struct sink *sink = channel_sink(channel);
	TRY(source_pump(offer->stream, sink));
	return sink_finish(sink);
}

struct incoming {
	struct content content;
	struct source stream;
	struct channel *channel;
	struct record description;
	struct source *bytes;  /* of the stream, or of the current file */
	struct subset awaited; /* of the files that were described */
	json_t *offsets;       /* for FRAME_OFFSETS, or NULL */
	bool wanted, ended;
	bool more_may_follow; /* so drain what is unread, or it would pass for the next answer */
	uint64_t conclusions; /* the channel's count when the bytes were asked for */
};

static void incoming_free(struct incoming *incoming)
{
	while (incoming->more_may_follow && incoming->wanted &&
	       incoming->channel->conclusions == incoming->conclusions) {
		SCOPED(error_drop)
		struct error *err = channel_receive(incoming->channel, &(struct frame){ 0 });
		incoming->wanted = !err;
	}
	record_release(&incoming->description);
	source_drop(&incoming->bytes);
	subset_release(&incoming->awaited);
	json_decref(incoming->offsets);
	free(incoming);
}
DEFINE_DROP(incoming_drop, struct incoming, incoming_free)

/* The content may have been narrowed since it was described. */
static struct error *send_pick(struct incoming *incoming, enum frame_type type,
			       const struct subset *subset, const struct subset *out)
{
	const struct filelist *described = &incoming->description.files;
	EACH_FILE (file, incoming->content.files)
		subset_set(out, filelist_find(described, file->path),
			   content_wants(subset, file) && (type == FRAME_WANT || !file->hashed));
	TRY(channel_queue(incoming->channel, type, "", 0));
	return send_bytes(incoming->channel, out->has, described->count);
}

static struct error *files_ask_hashes(struct content *content, const struct subset *subset)
{
	struct incoming *incoming = (struct incoming *)content;
	SCOPED(buffer_release) struct buffer hashes = { 0 };
	SUBSET(picked, &incoming->description.files);
	size_t count = 0;
	EACH_FILE (file, content->files)
		count += content_wants(subset, file) && !file->hashed;
	TRY(send_pick(incoming, FRAME_WANT_HASHES, subset, &picked));
	TRY(receive_exactly(incoming->channel, count * sizeof(struct hash), &hashes));
	for (size_t i = 0, at = 0; at < count; i++) {
		struct file *file = &content->files->items[i];
		if (!content_wants(subset, file) || file->hashed)
			continue;
		memcpy(&file->hash, hashes.data + at++ * sizeof(struct hash), sizeof(struct hash));
		file->hashed = true;
	}
	return NULL;
}

static struct error *want(struct incoming *incoming, const struct subset *subset)
{
	if (incoming->wanted)
		return NULL;
	if (incoming->offsets) {
		TRY(channel_queue(incoming->channel, FRAME_OFFSETS, "", 0));
		TRY(send_json(incoming->channel, TAKE(incoming->offsets)));
	}
	incoming->wanted = true;
	incoming->conclusions = incoming->channel->conclusions;
	return incoming->content.files ? send_pick(incoming, FRAME_WANT, subset, &incoming->awaited)
				       : channel_send(incoming->channel, FRAME_WANT, "", 0);
}

static struct error *stream_read(struct source *source, struct span *out)
{
	struct incoming *incoming = CONTAINER_OF(source, struct incoming, stream);
	struct frame frame;
	TRY(want(incoming, NULL));
	TRY(source_read(incoming->bytes, out));
	if (out->size || incoming->ended)
		return NULL;
	incoming->ended = true;
	return channel_expect(incoming->channel, FRAME_DONE, &frame);
}

static void stream_free(struct source *source)
{
	incoming_free(CONTAINER_OF(source, struct incoming, stream));
}

static struct error *files_next(struct content *content, const struct subset *wanted,
				const struct file **out)
{
	struct incoming *incoming = (struct incoming *)content;
	struct frame frame;
	TRY(want(incoming, wanted));
	if (incoming->bytes)
		TRY(source_pump(incoming->bytes, NULL));
	TRY(channel_receive(incoming->channel, &frame));
	const struct filelist *described = &incoming->description.files;
	if (frame.type == FRAME_DONE)
		return memchr(incoming->awaited.has, true, described->count) ? channel_garbled()
									     : NULL;
	const struct file *file =
		frame.type == FRAME_FILE ? filelist_find(described, frame.text) : NULL;
	if (!file || !subset_has(&incoming->awaited, file))
		return channel_garbled();
	subset_set(&incoming->awaited, file, false);
	source_drop(&incoming->bytes);
	incoming->bytes = channel_source(incoming->channel);
	*out = filelist_find(content->files, file->path);
	return NULL;
}

static struct error *borrowed_read(struct source *source, struct span *out)
{
	return source_read(CONTAINER_OF(source, struct incoming, stream)->bytes, out);
}

static struct error *files_open(struct content *content, const struct file *file,
				struct source **out)
{
	(void)file;
	*out = &((struct incoming *)content)->stream;
	return NULL;
}

static struct error *files_ask_rest(struct content *content, const struct file *file,
				    uint64_t offset)
{
	struct incoming *incoming = (struct incoming *)content;
	if (!incoming->offsets)
		incoming->offsets = memory_check(json_object());
	record_set_number(incoming->offsets, file->path, offset);
	return NULL;
}

static struct error *files_open_at(struct content *content, const struct file *file,
				   uint64_t offset, struct source **out)
{
	(void)offset;
	return files_open(content, file, out);
}

static void files_free(struct content *content)
{
	incoming_free((struct incoming *)content);
}

static struct error *shape_content(struct incoming *incoming, const char *label, bool tree)
{
	static const struct content_ops ops = { files_open, files_free, .next = files_next,
						.ask_hashes = files_ask_hashes };
	static const struct content_ops resuming_ops = {
		files_open,    files_free,    .next = files_next, .ask_hashes = files_ask_hashes,
		files_open_at, files_ask_rest
	};
	bool resumes = record_flag(incoming->description.header, "resumes");
	struct filelist *files = &incoming->description.files;
	bool nameless = files->count && !*files->items[0].path;
	if (tree ? nameless : !nameless || files->count > 1)
		return channel_garbled();
	TRY(filelist_normalize(files, NULL));
	incoming->awaited = subset_none(files);
	for (size_t i = 0; i < files->count; i++)
		files->items[i].stamp = NULL;
	incoming->stream = (struct source){ borrowed_read };
	incoming->content = (struct content){
		resumes ? &resuming_ops : &ops, label, files, tree, .listed = true, .stored = true
	};
	return NULL;
}

static struct error *receive_offer(struct channel *channel, bool is_answer, struct offer *out)
{
	SCOPED(incoming_drop) struct incoming *incoming = NEW(struct incoming);
	json_auto_t *rest = NULL;
	incoming->channel = channel;
	incoming->more_may_follow = is_answer;
	TRY(receive_record(channel, &incoming->description));
	TRY(receive_json(channel, &rest));
	const json_t *header = incoming->description.header;
	const char *kind = record_text(header, "kind"), *label = record_text(header, "label");
	out->label = str_copy(label ? label : "the source");
	TRY(wire_to_offer(rest, out));
	out->withheld = (unsigned)json_integer_value(json_object_get(header, "withheld")) &
			WITHHELD_FROM_ALL;
	if (record_flag(header, "basis")) {
		TRY(receive_basis(channel, &out->saving.basis));
		out->basis = &out->saving.basis;
	}
	out->drop_stored = ask_what_is_stored;
	out->arg = channel;
	out->informant = (struct informant){ relay_inquire, channel };
	if (out->members.count)
		return NULL;
	if (str_equal(kind, "stream") && !out->original.version) {
		incoming->bytes = channel_source(channel);
		incoming->stream = (struct source){ stream_read, stream_free };
		out->stream = &TAKE(incoming)->stream;
		return NULL;
	}
	TRY(shape_content(incoming, out->label, str_equal(kind, "tree")));
	out->content = &TAKE(incoming)->content;
	return NULL;
}

static struct error *ask_other_end(struct offer *offer, const struct question *question,
				   struct answer *out)
{
	json_auto_t *json = NULL;
	TRY(channel_queue(offer->arg, FRAME_ASK, "", 0));
	TRY(send_json(offer->arg, wire_of_question(question)));
	if (question->kind != ASK_OVERVIEW && question->kind != ASK_TAGS)
		return receive_offer(offer->arg, true, &out->offer);
	TRY(receive_json(offer->arg, &json));
	return question->kind == ASK_TAGS ? wire_to_tags(json, &out->tags)
					  : wire_to_overview(json, &out->overview);
}

struct error *relay_receive(struct channel *channel, struct offer *out)
{
	out->ask = ask_other_end;
	out->is_far = true;
	return receive_offer(channel, false, out);
}
