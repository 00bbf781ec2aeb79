#!/usr/bin/env bats
# Loads that are cut off, and how much of them has to be fetched again.
load common

setup() { standard_setup; }

@test "a retry asks only for the bytes that a broken reply lacked, while the link makes headway" {
	head -c 3000000 /dev/urandom >big
	storetool put "$ROOT/big" <big
	start_proxy --fault cut,times=4
	DSVER_RETRIES=1 storetool get "$ROOT/big" | cmp - big
	same "$(requests ' cut') $(bytes_received)" "4 3000000"
	start_proxy --fault cut
	DSVER_RETRIES=1 refused 2 "cannot read" storetool get "$ROOT/big"
}

@test "a retry never joins parts of two files" {
	for new in NEW-NEW-NEW-NEW- NEW; do
		plant "$ROOT/file" old.old.old.old.
		start_proxy --fault cut,nth=1 --fault "hold=$PWD/$new,nth=2"
		storetool get "$ROOT/file" >got 3>&- &
		eventually test -e "$new.held"
		directly plant "$ROOT/file" "$new"
		touch "$new"
		wait $!
		same "$(<got)" "$new"
	done
}
