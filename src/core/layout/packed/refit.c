#include "core/layout/packed/refit.h"

#include "core/layout/packed/cutter.h"

static const int other_levels[] = { 4, 5, 7, 9, 12, 15, 17, 19, 22, 2, 1 };

/* Pads what was added since `start` to `room` bytes, or else takes it back. */
static bool fill_room(struct buffer *out, size_t start, size_t room)
{
	size_t used = out->size - start;
	if (used <= room && compress_pad(room - used, out))
		return true;
	buffer_truncate(out, start);
	return false;
}

bool refit_frame(struct codec *codec, struct coding coding, struct span data, struct span anchor,
		 size_t room, struct buffer *out)
{
	for (size_t i = 0, start = out->size; i <= COUNT_OF(other_levels); i++) {
		coding.level = i ? other_levels[i - 1] : coding.level;
		if (codec_encode(codec, coding, data, anchor, out) && fill_room(out, start, room))
			return true;
	}
	return false;
}

static struct span first_chunk(struct cutter *cutter, struct span data)
{
	cutter_end_file(cutter);
	return (struct span){ data.data, cutter_scan(cutter, data, &(uint64_t){ 0 }) };
}

/*
 * Nothing says how many of the bytes went into a room that is not the last. Frames come out at
 * nearly their old lengths, so the room gets the number of chunks that comes closest to filling it.
 */
static bool fill_one(struct codec *codec, struct cutter *cutter, struct span *data, size_t room,
		     bool is_last, struct buffer *out)
{
	const struct coding plain = usual_coding(0);
	struct span taken = { data->data, 0 }, none = { 0 };
	size_t start = out->size;
	while (data->size && (is_last || out->size - start < room)) {
		struct span chunk = first_chunk(cutter, *data);
		size_t before = out->size - start;
		codec_encode(codec, plain, chunk, none, out);
		if (!is_last && before && before + (out->size - start) > 2 * room) {
			buffer_truncate(out, start + before);
			break;
		}
		taken.size += chunk.size;
		*data = (struct span){ (const char *)data->data + chunk.size,
				       data->size - chunk.size };
	}
	return taken.size &&
	       (fill_room(out, start, room) || refit_frame(codec, plain, taken, none, room, out));
}

bool refit_chunks(struct codec *codec, const struct dataset *dataset, struct span data,
		  const uint32_t ends[], size_t count, struct buffer *out)
{
	struct cutter cutter;
	cutter_start(&cutter, dataset);
	size_t start = out->size;
	for (size_t i = 0; i < count; i++) {
		if (!fill_one(codec, &cutter, &data, ends[i] - (i ? ends[i - 1] : 0),
			      i + 1 == count, out)) {
			buffer_truncate(out, start);
			return false;
		}
	}
	return true;
}
