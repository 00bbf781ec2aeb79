#!/usr/bin/env bats
# Where files can be renamed and not copied, a clear job's binding lists its files.
load ../../helper

@test "an encrypted job's binding names no file" {
	use_password
	job=$(dsver begin "$DS" --layout encrypted)
	dsver save "$job" --task hush --exec -- echo hush
	run ! plant "$job/part"
	same "$(no_password dsver jobs "$DS" --json | jq .tasks)" 1
	dsver commit "$job"
	lacks "$(storetool get "${job%/*/*}/_fate.1")" hush
	same "$(contents)" hush=hush
}
