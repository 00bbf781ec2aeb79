#!/usr/bin/env bats
# Large saves that are cut off: what they leave, who goes on from it, and when it goes.
# shellcheck disable=SC2016,SC2154  # the commands of --exec expand their own variables

load ../../helper

# It fills one pack and no second, which could be stored before the first.
setup_file() { head -c 3M /dev/urandom >"$BATS_FILE_TMPDIR/big"; }

setup() {
	standard_setup
	export BIG=$BATS_FILE_TMPDIR/big
}

# cut_off HOW [OPTION...]: a stream gives its bytes, then zeros until a pack is stored, and does HOW.
cut_off() {
	dsver save "$DS" --layout packed "${@:2}" --exec -- sh -c 'cat "$BIG" "${MORE-/dev/null}"
		for _ in $(seq 30000); do
			[ "$(ls "$DS/.dsver/_claims" | grep -c Z.p)" -lt "${NTH-1}" ] || break
			head -c 1M /dev/zero && sleep 0.01
		done; '"$1"
}

rerun() { dsver save "$DS" --layout "${LAYOUT-packed}" "$@" --exec -- cat "$BIG"; }

objects() { stored "$DS/.dsver/_objects"; }

suspended_saves() { cat "$DS"/.dsver/_manifests/* 2>/dev/null | grep -c '"suspended"' || true; }

# has_resumed OBJECT: the version is right, and after a prune it still has that object.
has_resumed() {
	dsver prune "$DS" --leftovers
	contains "$(objects)" "$1"
	same "$(suspended_saves)" 0
	dsver load "$DS" - | cmp - "$BIG"
}

nothing_is_left() {
	same "$(stored "$DS/.dsver/_claims")" ""
	same "$(dsver du "$DS" --json | jq .leftovers)" 0
}

@test "a large save that fails is no version, survives a prune, and is resumed" {
	put first --layout packed >name
	local before first
	before=$(objects)
	refused 1 "run the same command again" cut_off 'exit 1'
	contains "$stderr" "prune $DS --leftovers --force"
	first=$(objects | grep -vxF "$before" | head -n 1)
	same "$(dsver list-versions "$DS")" "$(<name)"
	dsver verify "$DS" --all
	dsver copy "$DS" "$ROOT/mirror/data" --all
	same "$(dsver list-versions "$ROOT/mirror/data")" "$(<name)"
	lacks "$(dsver prune "$DS" --keep-last 1 --dry-run)" suspended
	dsver prune "$DS" --keep-last 1
	at_most $((2 << 20)) "$(dsver du "$DS" --json | jq .leftovers)"
	rerun
	has_resumed "$first"
	nothing_is_left
}

@test "a signal suspends a save, and another machine resumes it at once" {
	run -143 cut_off 'kill -TERM $PPID; exec sleep 60'
	local first
	first=$(objects | head -n 1)
	XDG_CACHE_HOME=$PWD/elsewhere rerun
	has_resumed "$first"
	nothing_is_left
}

@test "after kill -9 the same machine resumes without waiting for the lease" {
	export DSVER_LEASE=1h
	run -137 cut_off 'kill -9 $PPID'
	local first
	first=$(objects | head -n 1)
	rerun
	has_resumed "$first"
	nothing_is_left
	same "$(ls "$HOME/.cache/dsver/writers")" ""
}

@test "after kill -9 another machine waits for a short lease, and resumes" {
	export DSVER_LEASE=500ms
	run -137 cut_off 'kill -9 $PPID'
	local first
	first=$(objects | head -n 1)
	XDG_CACHE_HOME=$PWD/elsewhere rerun
	has_resumed "$first"
}

@test "a live writer is neither fenced nor resumed, even by a copy of its cache" {
	cut_off 'touch waiting; until [ -e go ]; do sleep 0.02; done' 3>&- &
	local writer=$!
	eventually test -e waiting
	cp -a "$HOME/.cache" copied
	rerun
	XDG_CACHE_HOME=$PWD/copied dsver save "$DS" "$BIG" --rewrite
	same "$(suspended_saves)" 0
	touch go
	exits 0 "$writer"
	dsver verify "$DS" --all
}

@test "a small save in between leaves the suspended save alone" {
	run -1 cut_off 'exit 1'
	put small --layout packed
	tree dir a=1
	dsver save "$DS" dir
	tree more b=2
	dsver save "$DS" more --append
	dsver prune "$DS" --keep-last 1
	same "$(suspended_saves)" 1
}

@test "a rerun under the same name that is cut off too loses neither run's work" {
	run -1 cut_off 'exit 1' --version "$(on 1)"
	local both
	head -c 2560K /dev/urandom >extra
	MORE=extra NTH=2 run -137 cut_off 'kill -9 $PPID' --version "$(on 1)"
	dsver prune "$DS" --leftovers
	both=$(objects | grep '\.0\.pack$')
	same "$(wc -l <<<"$both")" 2
	dsver save "$DS" --layout packed --version "$(on 1)" --exec -- cat "$BIG" extra
	dsver prune "$DS" --leftovers
	same "$(objects | grep -cxF "$both")" 2
	nothing_is_left
	dsver verify "$DS" --all
}

@test "a prune gives a suspended save up by force, by name, or after the grace period" {
	put first
	run -1 cut_off 'exit 1'
	contains "$(dsver prune "$DS" --leftovers --force --dry-run)" "suspended save"
	same "$(suspended_saves)" 1
	dsver prune "$DS" --leftovers --force
	nothing_is_left
	run -1 cut_off 'exit 1'
	dsver prune "$DS" --version "$(claimed_name)" --force
	nothing_is_left
	run -1 cut_off 'exit 1'
	sweeps_clean
}

@test "a rewrite takes over no pack of an ordinary save, but resumes another rewrite" {
	local first
	run -1 cut_off 'exit 1'
	first=$(objects | head -n 1)
	rerun --rewrite
	dsver prune "$DS" --leftovers --force
	lacks "$(objects)" "$first"

	DS=$ROOT/other
	run -1 cut_off 'exit 1' --rewrite
	first=$(objects | head -n 1)
	rerun --rewrite
	has_resumed "$first"
}

@test "a command that fails after 80% of its output leaves at most 35% to store" {
	head -c 30M /dev/urandom >dump
	run -1 dsver save "$DS" --layout packed --exec -- sh -c 'head -c 24M dump; exit 1'
	dsver save "$DS" --layout packed --json --exec -- cat dump >result
	at_most "$(jq .stored result)" $(((30 << 20) * 35 / 100))
	dsver load "$DS" - | cmp - dump
}

@test "what is left is as private as the data" {
	(umask 077 && cp "$BIG" secret)
	AT=_manifests/ THEN=die run -137 dsver-stepped save "$DS" secret --layout packed
	dsver prune "$DS" --leftovers
	same "$(suspended_saves)" 1
	same "$(find "$DS/.dsver/_objects" "$HOME/.cache/dsver" -type f -perm /077)" ""
}

@test "a small save that fails, and a large stream that is unchanged, leave nothing" {
	refused 1 "exited with status 1" dsver save "$DS" --layout packed --exec -- sh -c 'echo x; exit 1'
	lacks "$stderr" resume
	[[ ! -e $DS ]]
	LAYOUT=shared rerun
	stored >before
	LAYOUT=shared run --separate-stderr -0 rerun --if-changed
	lacks "-$stderr" resume
	same "$(stored)" "$(<before)"
}

@test "a large plain save that fails says which layouts can resume" {
	head -c 16M /dev/zero >zeros
	AT=_manifests/ THEN=fail refused 7 "--layout packed or --layout shared" dsver-stepped save "$DS" zeros
}
