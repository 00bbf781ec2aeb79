#!/usr/bin/env bats
# Records that a dead process left half-written, as Databricks allows.

load common

# tear LOCATION: keeps all but the last bytes.
tear() { overwrite "$1" "$(storetool get "$1" | head -c -5)"; }

@test "a dead writer's half manifest makes no version, and is fenced after the lease" {
	tree first a=1
	tree second b=2
	tree third c=3
	local whole torn
	whole=$(dsver save "$DS" first)
	torn=$(dsver save "$DS" second)
	tear "$DS/.dsver/_manifests/$torn.jsonl"
	plant "$DS/.dsver/_claims/$torn.0123456789abcdef.write" ""
	same "$(dsver list-versions "$DS")" "$whole"
	refused 3 "$torn" dsver load "$DS" --version "$torn"
	DSVER_LEASE=1s dsver save "$DS" third --append
	same "$(contents)" "$(lines a=1 c=3)"
	silent stored "$DS/$torn"
}

@test "a dead attempt's half record does not keep its task from being done" {
	local job record
	job=$(dsver begin "$DS")
	echo lost | dsver save "$job" - --task one --to file
	record=$(stored "${job%/*}/_tasks")
	tear "${job%/*}/_tasks/$record"
	same "$(printf kept | DSVER_LEASE=5s dsver save "$job" - --task one --to file)" won
	dsver commit "$job" --expect-tasks 1
	same "$(contents)" file=kept
}

@test "a task whose record is half written is listed as unfinished, as a commit finds it" {
	local job folder
	job=$(dsver begin "$DS") && folder=${job%/*}/_tasks
	echo 1 | dsver save "$job" - --task t
	tear "$folder/$(stored "$folder")"
	same "$(dsver jobs "$DS" --json | jq -c '[.tasks, .unfinished]')" '[0,1]'
	refused 4 "task t began" dsver commit "$job"
}
