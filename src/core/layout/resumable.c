/* What layout.h lets a layout tell the protocol about resuming. */
#include "core/layout/layout.h"

void layout_allow_resuming(struct layout_writer *writer)
{
	if (!atomic_exchange(&writer->is_resumable, true) && writer->to.allow_resuming)
		writer->to.allow_resuming(writer->to.arg);
}

void layout_note_stored(struct layout_writer *writer, uint64_t bytes)
{
	if (atomic_fetch_add(&writer->stored, bytes) + bytes >= RESUMABLE_BYTES)
		layout_allow_resuming(writer);
}

void layout_note_resumed(struct layout_writer *writer, const char *object, uint64_t bytes)
{
	if (writer->to.note_resumed)
		writer->to.note_resumed(writer->to.arg, object, bytes);
}
