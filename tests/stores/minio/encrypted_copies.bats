#!/usr/bin/env bats
# Encrypted jobs, archives and mirrors in a bucket, where nothing looks for key records unasked.
load common

setup() { standard_setup && use_password; }

@test "a job in a bucket takes no task without the password, and no engine's files" {
	job=$(dsver begin "$DS" --layout encrypted)
	start_proxy
	refused 5 encrypted no_password dsver begin "$DS"
	refused 5 encrypted no_password dsver save "$job" --task hush --exec -- echo hush
	refused 2 "in the clear" no_password dsver run "$DS" -- true
	same "$(requests '^(PUT|POST|DELETE)')" 0
	dsver save "$job" --task hush --exec -- echo hush
	plant "$job/part"
	refused 4 "dsver abort" dsver commit "$job"
	storetool remove "$job/part"
	dsver commit "$job"
	same "$(contents) $(requests hush)" "hush=hush 0"
	job=$(dsver begin "$DS")
	plant "$job/part"
	dsver abort "$job"
	lacks "$(stored)" part
}

@test "an archive in a bucket shows that it is encrypted" {
	put one --layout encrypted --version "$(on 1)"
	dsver prune "$DS" --version "$(on 1)" --archive --force
	same "$(no_password dsver list-versions "$DS" --archived --json | jq -r .version)" "$(on 1)"
	refused 5 encrypted no_password dsver load "$DS" - --version "$(on 1)"
	refused 5 encrypted no_password dsver copy "$DS" mirror --all --layout plain
	[[ ! -e mirror ]]
	dsver copy "$DS" mirror --all
	refused 5 encrypted no_password dsver load mirror - --version "$(on 1)"
	same "$(dsver load mirror - --version "$(on 1)")" one
}

@test "without the password, neither a repair nor a mirror stores an archive in the clear" {
	echo hush | dsver save clear/data - --layout plain --version "$(on 1)"
	dsver prune clear/data --version "$(on 1)" --archive --force
	dsver copy clear/data "$DS" --all --layout encrypted
	overwrite "$DS/.dsver/_archive/$(on 1).tar.zst" junk
	run -5 no_password dsver verify "$DS" --all --repair --from clear/data
	same "$(storetool get "$DS/.dsver/_archive/$(on 1).tar.zst")" junk
	dsver verify "$DS" --all --repair --from clear/data
	same "$(dsver load "$DS" - --version "$(on 1)")" hush

	# Some tools that copy a bucket leave empty files out.
	storetool remove "$DS/.dsver/_claims/is-encrypted"
	echo hush | dsver save other/data - --layout plain --version "$(on 2)"
	dsver prune other/data --version "$(on 2)" --archive --force
	refused 5 "is encrypted" no_password dsver copy other/data "$DS" --all
	lacks "$(stored)" "$(on 2)"
}

@test "an encrypted mirror's run costs what a packed one's does, and the unlocking" {
	DS=$PWD/data
	for day in 1 2 3; do put $day --layout plain --version "$(on $day)"; done
	for layout in packed encrypted; do dsver copy "$DS" "$ROOT/$layout" --all --layout $layout; done
	start_proxy
	for run in idle busy; do
		[[ $run == idle ]] || put 4
		forget_requests
		no_password dsver copy "$DS" "$ROOT/packed" --all --layout packed
		packed=$(needed_requests)
		forget_requests
		dsver copy "$DS" "$ROOT/encrypted" --all
		echo "$run: $packed and $(requests) requests"
		at_most "$(needed_requests)" $((packed + 2))
	done
}
