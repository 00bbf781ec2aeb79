#!/usr/bin/env bats
# kill -9 after each request to a real server. tests/sim does the same at every step, in memory.
# tests.mk runs this file in the plain layout and in the packed one.
load ../helper
load ../proxy

teardown() { stop_proxy; }

# Runs `attempt` until it outlives the proxy, which kills it after request 1, 2, and so on. Each
# round has a fresh dataset from `prepare`, and ends with `check` and a sweep that leaves no litter.
kill_at_each_request() {
	for ((n = 1; ; n++)); do
		DS=$ROOT/$n/data
		prepare
		start_proxy --fault "kill-after=$PWD/pid,nth=$n"
		attempt killable pid >/dev/null && break
		stop_proxy
		check
		DSVER_LEASE=50ms sweeps_clean
	done
	((n > 8))
}

is_one_of() { [[ " ${*:2} " == *" $1 "* ]] || fail "did not expect [$1]"; }

@test "a save that is killed at each request leaves the old version or the new" {
	tree old a=1 b=1
	tree new a=1 b=2
	prepare() { dsver save "$DS" old; }
	attempt() { "$@" dsver save "$DS" new; }
	check() { is_one_of "$(contents | paste -sd ,)" a=1,b=1 a=1,b=2; }
	kill_at_each_request
}

@test "a derived commit that is killed at each request and run again makes one version" {
	tree old day=1/a=1 day=2/a=1
	prepare() {
		dsver save "$DS" old
		job=$(dsver begin "$DS")
		printf 2 | dsver save "$job" - --task day=2/a
	}
	attempt() { "$@" dsver commit "$job" --overwrite-partitions; }
	check() {
		is_one_of "$(contents | paste -sd ,)" day=1/a=1,day=2/a={1,2}
		same "$(DSVER_LEASE=200ms attempt)" "$(dsver resolve "$DS")"
		same "$(dsver list-versions "$DS" | wc -l) $(contents | paste -sd ,)" "2 day=1/a=1,day=2/a=2"
	}
	kill_at_each_request
}

@test "an archiving prune that is killed at each request loses nothing, and is finished by the next" {
	prepare() { put old --version "$(on 1)" && put new; }
	attempt() { "$@" dsver prune "$DS" --keep-last 1 --archive; }
	check() {
		same "$(dsver load "$DS" - --version "$(on 1)")" old
		attempt
		same "$(dsver list-versions "$DS" --archived) $(dsver list-versions "$DS" | wc -l)" "$(on 1) 1"
	}
	kill_at_each_request
}
