#!/usr/bin/env bats

load ../helper

task() { printf %s "$1" | dsver save "$job" - --task "$1"; }

@test "a commit names each task that failed, was killed or had no source, until it has won" {
	job=$(dsver begin "$DS")
	task good
	run -1 dsver save "$job" --task failed --exec -- false
	run -137 dsver save "$job" --task killed --exec -- sh -c 'kill -9 $PPID'
	run -1 dsver save "$job" missing --task unread
	same "$(dsver jobs "$DS" --json | jq -c '[.tasks, .unfinished]')" '[1,3]'
	refused 4 "task failed, task killed, task unread began" dsver commit "$job" --dry-run
	refused 4 "task failed, task killed, task unread began" dsver commit "$job"
	refused 4 "task unread" dsver commit "$job" --expect-tasks 4
	same "$(task failed && task killed && task unread)" "$(lines won won won)"
	dsver commit "$job"
	same "$(contents)" "$(lines failed=failed good=good killed=killed unread=unread)"
}

@test "run keeps a job whose only task failed, and --expect-tasks commits without that task" {
	refused 4 "task bad" dsver run "$DS" -- sh -c '! dsver save "$0" --task bad --exec -- false' {}
	job=$(dsver jobs "$DS" | cut -f 1)
	task good
	dsver commit "$job" --expect-tasks 1
	same "$(contents)" good=good
}
