#!/usr/bin/env bats

load ../helper

# task NAME TEXT [PATH]
task() { printf %s "$2" | dsver save "$job" - --task "$1" --to "${3-$1}"; }

@test "the first attempt at a task wins, and a commit is the same however often it runs" {
	job=$(dsver begin "$DS")
	tree in one=1 dir/x=2 dir/y/z=3
	same "$(dsver save "$job" in/one --task a)" won
	same "$(dsver save "$job/" in/dir --task b)" won
	same "$(task c 4 p=1/part)" won
	same "$(task c 5 p=1/part)" lost
	same "$(dsver save "$job" --task none --exec -- true)" won
	same "$(dsver jobs "$DS" | cut -f 1,3)" "$job"$'\t4'
	refused 3 "no version" dsver resolve "$DS"
	local version
	version=$(dsver commit "$job" --expect-tasks 4 -m "done")
	same "$(dsver commit "$job")" "$version"
	same "$(contents)" "$(lines one=1 p=1/part=4 x=2 y/z=3)"
	same "$(dsver list-versions "$DS"; dsver jobs "$DS")" "$version"
	lacks "$(stored)" _files/
	refused 4 closed task late 6
	refused 4 "$version" dsver abort "$job"
}

@test "64 tasks with duplicate, failed and killed attempts each get in once" {
	job=$(dsver begin "$DS")
	export job
	hold killed dsver save "$job" - --task 7 --to part/7
	hold late dsver save "$job" - --task 8 --to part/8
	local late=$held
	run -1 dsver save "$job" --task 9 --to part/9 --exec -- sh -c 'echo bad; exit 1'
	run -137 dsver save "$job" --task 10 --to part/10 --exec -- sh -c 'echo bad; kill -9 $PPID'
	seq 128 | xargs -P 16 -I {} sh -c 'n=$((({} + 1) / 2))
		printf $n | dsver save "$job" - --task $n --to part/$n' >results 3>&-
	same "$(sort results | uniq -c | xargs)" "64 lost 64 won"
	release late
	exits 0 "$late"
	same "$(<late.out)" lost
	together 4 dsver commit "$job" --expect-tasks 64 >names
	release killed
	same "$(sort -u names)" "$(dsver list-versions "$DS")"
	same "$(contents)" "$(for n in $(seq 64 | sort); do echo "part/$n=$n"; done)"
}

@test "--expect-tasks fails with the job still open" {
	job=$(dsver begin "$DS")
	task a 1
	refused 4 "1 task is done" dsver commit "$job" --expect-tasks 2
	same "$(task b 2)" won
	dsver commit "$job" --expect-tasks 2
}

@test "two tasks that write one path fail the commit, naming both" {
	job=$(dsver begin "$DS")
	task first 1 same
	task second 2 same
	refused 4 "task first" dsver commit "$job"
	contains "$stderr" "task second"
	dsver abort "$job"
	dsver abort "$job"
	refused 4 aborted dsver commit "$job"
	lacks "$(stored)" _files/
	silent dsver jobs "$DS"
}

@test "a winner that finds the job sealed fails, and is not in the version" {
	job=$(dsver begin "$DS")
	task a 1
	mkfifo gate
	dsver save "$job" --task b --to b --exec -- sh -c 'touch started; cat gate' 2>late.err 3>&- &
	local late=$!
	eventually test -e started
	refused 4 "task b" dsver commit "$job"
	dsver commit "$job" --expect-tasks 1
	echo late >gate
	exits 4 "$late"
	same "$(contents)" a=1
}

@test "an engine writes straight to the job, and must have finished" {
	job=$(dsver begin "$DS")
	plant "$job/day=1/part-0" rows
	plant "$job/_SUCCESS" ""
	plant "$job/_temporary/0/part-1" half
	refused 4 _temporary dsver commit "$job"
	storetool remove "$job/_temporary"
	dsver commit "$job"
	same "$(contents)" "$(lines _SUCCESS= day=1/part-0=rows)"
	if has copies || has renames && ! has local && [[ $TEST_LAYOUT != packed ]]; then
		contains "$(dsver show "$DS")" "size and ETag"
	fi
	job=$(dsver begin "$DS")
	plant "$job" lone
	same "$(dsver commit "$job" --checksum --json | jq -c '[.kind, .unhashed]')" '["file",0]'
	same "$(dsver load "$DS" -)" lone
}

@test "an empty job makes no version and leaves nothing" {
	job=$(dsver begin "$ROOT/deep/data")
	dsver save "$job" --task none --exec -- true
	plant "$job/_SUCCESS" ""
	plant "$job/._SUCCESS.crc"
	run --separate-stderr dsver commit "$job"
	same "$status:$output:$stderr" 0::
	silent entries "$ROOT"
	refused 3 "no such job" dsver commit "$job"
	refused 3 "no such job" task late 1
	silent entries "$ROOT"
}

@test "run commits what its command wrote, and aborts if that fails" {
	run --separate-stderr dsver run "$DS" -m ran -- sh -c \
		'echo noise; printf 1 | storetool put "$0"; printf 2 | dsver save "$DSVER_JOB" - --task t' {}/a
	same "$output" "$(dsver resolve "$DS")"
	contains "$stderr" noise
	same "$(contents)" "$(lines a=1 t=2)"
	local before
	before=$(stored)
	refused 1 "status 3" dsver run "$DS" -- sh -c 'echo 1 | storetool put "$0"; exit 3' {}/a
	same "$(stored)" "$before"
}

@test "run passes a signal on, and publishes nothing even if the command then succeeds" {
	dsver run "$DS" -- sh -c 'trap "touch caught; exit 0" TERM; echo 1 | storetool put "$DSVER_JOB/a"
		touch started; while :; do sleep 0.1; done' 2>/dev/null 3>&- &
	eventually test -e started
	kill -TERM $!
	exits 143 $!
	[[ -e caught ]]
	silent stored
}

@test "an unchanged job makes no version, and says so again" {
	local first
	first=$(dsver run "$DS" -- sh -c 'echo 1 | dsver save "$DSVER_JOB" - --task a')
	job=$(dsver begin "$DS")
	task a $'1\n'
	same "$(dsver commit "$job" --if-changed)" "$first"
	same "$(dsver commit "$job")" "$first"
}
