#!/usr/bin/env bats
# The schedules that would break a job if one step of its protocol were missing or out of order.
load ../helper

setup() {
	standard_setup
	job=$(dsver begin "$DS")
	tree src a=1 b=2
	dsver save "$job" src --task t
}

# commit_until KEY WHAT: see tests/tools/stepped.c. A job's first record is its binding.
commit_until() { AT=$1 THEN=$2 dsver-stepped commit "$job"; }

paused_commit() {
	commit_until "$1" pause >out 2>err 3>&- &
	paused=$!
	eventually test -e paused
}

killed_commit() {
	run commit_until "$1" "${2-die}"
	same "$status" 137
}

# Commits again, and finds the job's files in one version.
commits_once() {
	version=$(DSVER_LEASE=1s dsver commit "$job")
	same "$(dsver list-versions "$DS")" "$version"
	same "$(contents)" "$(lines a=1 b=2)"
}

@test "a second commit, or an abort, waits for the one that has bound the job" {
	paused_commit _manifests/
	refused 4 "gave up waiting" dsver commit "$job" --wait 100ms
	refused 4 "gave up waiting" dsver abort "$job" --wait 100ms
	touch resume
	exits 0 "$paused"
	commits_once
	same "$(<out)" "$version"
}

@test "a job stays done after its version has been pruned" {
	version=$(dsver commit "$job")
	newer=$(put newer)
	same "$(dsver prune "$DS" --keep-last 1)" "$version"
	same "$(dsver commit "$job")" "$version"
	same "$(dsver list-versions "$DS")" "$newer"
}

@test "the claim outlives a commit that dies before the job is done, and the next finishes it" {
	killed_commit _fate.2
	name=$(claimed_name)
	commits_once
	same "$version" "$name"
}

@test "a prune finishes a job before it removes the version" {
	killed_commit _fate.2
	name=$(claimed_name)
	newer=$(put newer)
	refused 4 "held by a writer" dsver prune "$DS" --version "$name"
	same "$(dsver prune "$DS" --keep-last 1)" "$name"
	same "$(dsver commit "$job")" "$name"
	same "$(dsver list-versions "$DS")" "$newer"
}

@test "an abort is recorded, so a commit that was about to bind the job fails" {
	paused_commit _fate.1
	dsver abort "$job"
	touch resume
	exits 4 "$paused"
	contains "$(<err)" aborted
	silent dsver list-versions "$DS"
}

@test "a commit with no answer about its manifest fences itself, so that it cannot land late" {
	refused 7 "no answer" commit_until _manifests/ fail
	contains "$(storetool get "$DS/.dsver/_manifests/$(claimed_name).jsonl")" tombstone
	commits_once
}

@test "a binding that was given up without a tombstone holds nobody up" {
	refused 4 "not $(on 1)" dsver commit "$job" --if-latest "$(on 1)"
	silent stored "$DS/.dsver/_manifests"
	commits_once
}

@test "no staged file is moved before the commit point" {
	staged=$(stored "${job%/*}/_files")
	killed_commit _manifests/
	same "$(stored "${job%/*}/_files")" "$staged"
	commits_once
}

@test "an attempt whose reply was lost knows its own record, and keeps its files" {
	same "$(printf 3 | AT=_tasks/ THEN=repeat dsver-stepped save "$job" - --task c)" won
	dsver commit "$job"
	same "$(contents)" "$(lines a=1 b=2 c=3)"
}

@test "a derived commit finishes an earlier job that died at its commit point, and builds on it" {
	killed_commit _manifests/ die-after
	put 3 --to c --append
	same "$(contents)" "$(lines a=1 b=2 c=3)"
}
