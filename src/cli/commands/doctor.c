#include "core/doctor/doctor.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/text.h"

struct doctor_args {
	bool read_only;
};

static void print_diagnosis(struct diagnosis diagnosis, void *arg)
{
	static const char *const words[] = { "info", "ok", "skipped", "warning", "failed" };
	const struct cmdline *line = arg;
	SCOPED(str_drop)
	char *detail = diagnosis.detail ? text_escape(diagnosis.detail) : NULL,
	     *advice = diagnosis.advice ? text_escape(diagnosis.advice) : NULL;
	if (line->json)
		console_json(json_pack("{ss ss ss? ss?}", "check", diagnosis.check, "status",
				       words[diagnosis.health], "detail", detail, "advice",
				       advice));
	else
		console_print("%-8s %s%s%s\n", words[diagnosis.health], diagnosis.check,
			      detail ? ": " : "", detail ? detail : "");
	if (advice && !line->json)
		console_print("%-8s %s\n", "", advice);
	console_show();
}

static struct error *doctor_run(struct cmdline *line)
{
	const struct doctor_args *args = line->args;
	/* The user wants an answer in seconds, and a need for many retries is itself a finding. */
	setenv("DSVER_RETRIES", "3", 0);
	setenv("DSVER_TIMEOUT", "10s", 0);
	print_diagnosis((struct diagnosis){ "dsver", HEALTH_FACT, DSVER_VERSION }, line);
	return doctor(line->operands[0], args->read_only, print_diagnosis, line);
}

static const struct cli_option doctor_options[] = {
	FLAG(doctor_args, read_only, 0, "read-only",
	     "write nothing, and try only what reading needs"),
	{ 0 },
};

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Show the login for a store, and try what dsver needs of it",
	.usage = { "LOCATION [--read-only]" },
	.example = "dsver doctor s3://lake/team",
	.operands = "D",
	.required = 1,
	ARGS(doctor_args, .read_only = false),
	.options = { { doctor_options } },
	.run = doctor_run,
};
