#include "core/write/stint.h"

#include "base/report.h"
#include "base/ring.h"
#include "core/dataset/hint.h"
#include "core/write/suspend.h"

/* Sending less than this again is not worth a change of layout. */
#define LARGE_PLAIN_SAVE (16 * MIB)

struct error *stint_prepare(struct stint *stint, struct writer *writer, const struct layout *layout,
			    const struct content *content, bool rewrites, int64_t deadline)
{
	*stint = (struct stint){ writer, layout, content };
	if (!layout_can_resume(layout))
		return NULL;
	ring_note_passing_on();
	writer->work = resume_describe_work(writer->dataset,
					    content && content->listed ? content->files : NULL);
	/* A rewrite is how bytes are erased, and the packs of any other save may hold them. */
	if (rewrites)
		writer->work = ~writer->work;
	stint->resumption.is_for_same_work = rewrites;
	return resume_find(writer, deadline, &stint->resumption);
}

static struct error *check_claim(void *stint)
{
	return writer_check_claim(((struct stint *)stint)->writer);
}

static void allow_resuming(void *arg)
{
	const struct stint *stint = arg;
	struct store *source = stint->content ? stint->content->place.store : NULL;
	SCOPED(str_drop)
	char *folder = source && store_traits(source)->local ? store_canonical_url(source) : NULL;
	if (layout_can_resume(stint->layout))
		suspend_allow(stint->writer, folder);
}

static void note_resumed(void *stint, const char *object, uint64_t bytes)
{
	resume_note_taken(&((struct stint *)stint)->resumption, object, bytes);
}

static void note_closing(void *stint)
{
	suspend_note_closing(((struct stint *)stint)->writer);
}

struct layout_writer *stint_begin(struct stint *stint, const char *payload,
				  const struct bases *bases, const struct strlist *shunned)
{
	const struct strlist *tokens = &stint->resumption.tokens;
	stint->layout_writer = stint->layout->begin(
		&(struct layout_target){ stint->writer->dataset, stint->writer->token, payload,
					 bases, check_claim, stint, tokens->count ? tokens : NULL,
					 allow_resuming, note_resumed, note_closing, shunned });
	return stint->layout_writer;
}

static bool is_large(const struct stint *stint)
{
	const struct content *content = stint->content;
	return stint->layout_writer->stored >= LARGE_PLAIN_SAVE ||
	       (content && content->listed &&
		filelist_totals(content->files).bytes >= LARGE_PLAIN_SAVE);
}

static void end_layout(struct stint *stint, bool is_needless)
{
	struct writer *writer = stint->writer;
	const char *url = writer->dataset->url;
	SCOPED(str_drop) char *word = hint_operand(url);
	if (!layout_can_resume(stint->layout) && writer_has_failed(writer) && !is_needless &&
	    is_large(stint))
		report_warning("a plain save cannot be resumed, and starts from nothing when it is "
			       "run again; one with --layout packed or --layout shared can");
	stint->layout_writer->is_committed = writer->state >= WRITER_UNFINISHED;
	stint->layout->end(stint->layout_writer, suspend_may_discard(writer, is_needless));
	if (suspend_if_failed(writer) && !is_needless)
		report_warning("what has been stored stays in %s, as private as the data and as no "
			       "version; run the same command again to resume from there, or a "
			       "prune removes it after the grace period, and "
			       "'dsver prune %s --leftovers --force' at once",
			       url, word);
	if (writer->state >= WRITER_UNFINISHED)
		resume_conclude(&stint->resumption, writer);
}

void stint_end(struct stint *stint, bool is_needless)
{
	if (stint->layout_writer)
		end_layout(stint, is_needless);
	resumption_release(&stint->resumption);
}
