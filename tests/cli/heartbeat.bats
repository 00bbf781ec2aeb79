#!/usr/bin/env bats
# This test has to outlast a lease. In a file of its own, it waits while the others work.
load ../helper

@test "a slow writer's heartbeat keeps it from being fenced" {
	# A beat is due every 2 s, and a store may round its time down by 1 s, so one can be 5 s late.
	export DSVER_LEASE=8s
	put old
	hold writer dsver save "$DS" -
	eventually is_claimed
	sleep 9
	dsver prune "$DS" --leftovers
	release writer
	exits 0 "$held"
	same "$(dsver load "$DS" -)" held
}
