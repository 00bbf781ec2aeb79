#!/usr/bin/env bats
# A mirror is complete, or says that it is not.
load ../../helper

setup() {
	standard_setup
	copy=$ROOT/mirror/data
}

days() {
	local day
	for day; do put "$day" --version "$(on "$day")"; done
}

names() { dsver list-versions "$copy" | cut -c 10 | xargs; }

@test "a mirror fails if its source vanishes, though an empty directory stays" {
	days 1 2 3
	AT=$(on 1) THEN=pause dsver-stepped copy "$DS" "$copy" --all >out 2>err 3>&- &
	eventually test -e paused
	mv "$DS" unmounted && mkdir "$DS"
	touch resume
	exits 3 $!
	contains "$(<err)" "no such dataset"
}

@test "a mirror fails if a version of its source vanishes without a prune" {
	days 1 2 3
	AT=$(on 1) THEN=pause dsver-stepped copy "$DS" "$copy" --all >out 2>err 3>&- &
	eventually test -e paused
	rm -rf "${DS:?}/$(on 3)" "$DS/.dsver/_manifests/$(on 3).jsonl"
	touch resume
	exits 3 $!
	contains "$(<err)" "no sign of a prune"
}

@test "what a mirror has pruned does not come back from a source that has moved" {
	days 1 2 3
	dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --keep-last 1
	mkdir moved && cp -r "$DS" moved/data
	silent dsver copy moved/data "$copy" --all
	silent dsver copy moved/data "$copy" --all
}

@test "a ledger's entry that says nothing of the content keeps no version out" {
	days 1 2
	dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --keep-last 1
	sed -i 's/,"stamp":"[^"]*"//' "$copy"/.dsver/_mirror.*
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 1)"
}

@test "a version that a mirror has lost does not pass for pruned" {
	days 1 2
	dsver copy "$DS" "$copy" --all
	rm -rf "${copy:?}/$(on 1)"
	refused 6 "has lost its data" dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --version "$(on 1)" --force
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 1)"
}

@test "a version that failed to copy is in no gap, and is copied once it can be" {
	days 1 2 3 4 5
	for day in 2 4; do dsver prune "$DS" --version "$(on "$day")"; done
	mv "$DS/$(on 3)/data" aside
	mkdir "$DS/$(on 3)/data"
	run ! dsver copy "$DS" "$copy" --all
	same "$(names)" "5 1"
	rmdir "$DS/$(on 3)/data" && mv aside "$DS/$(on 3)/data"
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 3)"
	same "$(dsver resolve "$copy" --as-of 2020-01-03T12:00 2>&1)" "$(on 3)"
}

@test "a killed mirror's name stays held for the grace period, and the rest is copied" {
	days 1 2 3
	export DSVER_LEASE=1s
	run -137 env AT="$(on 2)" THEN=die dsver-stepped copy "$DS" "$copy" --all
	run -4 dsver copy "$DS" "$copy" --all
	contains "$output" "dsver prune $copy --version $(on 2) --force"
	same "$(names)" "3 1"
	cp -a "$ROOT/mirror" later
	same "$(DSVER_GRACE=1s dsver copy "$DS" later/data --all)" "$(on 2)"
	dsver prune "$copy" --version "$(on 2)" --force
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 2)"
}

@test "a tag that a mirror leaves behind is named on every run, until it can be set" {
	for day in 1 2; do put "$day" --version "$(on "$day")" --tag prod; done
	dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --keep-last 1
	dsver tag "$DS" prod --version "$(on 1)" --force
	for _ in 1 2; do refused 0 "the tag prod is not copied" dsver copy "$DS" "$copy" --all; done
	dsver copy "$DS" "$copy" --version "$(on 1)"
	same "$(dsver copy "$DS" "$copy" --all 2>&1)" ""
	same "$(dsver tag "$copy")" "$(dsver tag "$DS")"
}

@test "a foreign file that is open for writing is not mirrored yet" {
	kedro "$(on 2)"
	mkdir "$DS/$(on 1)"
	exec 7>"$DS/$(on 1)/data"
	echo half >&7
	run -4 dsver copy "$DS" "$copy" --all
	exec 7>&-
	contains "$output" "still being written"
	same "$(names)" 2
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 1)"
}

@test "a mirror names the links and the custom versions that it leaves out" {
	tree lake "a/$(on 1)/a=1" a/final/a=2 b/v1/b=3 "a/raw/a/$(on 1)/a=4"
	DS=$PWD/disk/linked put 1
	ln -s ../disk/linked ../unmounted lake
	ln -s "$(on 1)" lake/a/current
	run --separate-stderr -1 dsver copy -r lake vault --all
	same "$(grep -o '/lake/.* is left out' <<<"$stderr" | cut -d ' ' -f 1 | sort | xargs)" \
		"/lake/a/final /lake/b /lake/linked /lake/unmounted"
}

# shellcheck disable=SC2086 # each command is several words
@test "-r names a link, and a command that vouches for the root fails if that hides a dataset" {
	tree . "lake/a/$(on 1)/a=1" "disk/b/$(on 1)/b=2" images/cat=3
	ln -s a lake/alias && ln -s .. lake/a/up && ln -s ../images ../unmounted lake
	for command in "verify -r lake" "copy -r lake vault --all"; do
		run -0 dsver $command
		contains "$output" "lake/images is left out"
	done
	ln -s ../disk images/more
	for command in list-versions du resolve tag "prune --keep-last 1"; do
		run -0 dsver $command -r lake
		contains "$output" "lake/images is left out"
	done
	DS=lake/a put 2 --version "$(on 2)"
	for command in "verify -r lake" "copy -r lake vault --all"; do
		run -1 dsver $command
		contains "$output" "behind the symbolic link $PWD/lake/images"
	done
	same "$(dsver resolve vault/a)" "$(on 2)"
}

@test "a copy that does not become the latest says so, and a mirror's backfill does not" {
	days 1 2 3
	same "$(dsver copy "$DS" "$copy" 2>&1)" "$(on 3)"
	run --separate-stderr -0 dsver copy "$DS" "$copy" --version "$(on 1)"
	contains "$stderr" "not the latest version"
	same "$(dsver copy "$DS" "$copy" --all 2>&1)" "$(on 2)"
}

@test "a version that has lost its folder in the source is named, and the rest is copied" {
	days 1 2 3
	rm -rf "${DS:?}/$(on 2)"
	run -6 dsver copy "$DS" "$copy" --all
	contains "$output" "has lost its data"
	same "$(names)" "3 1"
	dsver prune "$DS" --version "$(on 2)" --force
	silent dsver copy "$DS" "$copy" --all
}

@test "a version or an archive that has gone from a mirror without a prune is copied again" {
	days 1 2 3 4 5
	dsver prune "$DS" --version "$(on 2)" --archive
	dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --version "$(on 4)"
	rm -rf "${copy:?}/$(on 3)" "$copy"/.dsver/{_manifests/"$(on 3)",_archive/"$(on 2)"}.*
	same "$(dsver copy "$DS" "$copy" --all | xargs)" "$(on 2) $(on 3)"
}

@test "a mirror's oldest versions are copied again if they were lost, but not if they were pruned" {
	lose() { rm -rf "${copy:?}/$(on "$1")" "$copy/.dsver/_manifests/$(on "$1").jsonl"; }
	days 1 2 3 4 5
	dsver copy "$DS" "$copy" --all
	lose 1
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 1)"
	for keep in 4 3; do dsver prune "$copy" --keep-last $keep; done
	same "$(cd "$copy/.dsver" && echo _gap.*)" "_gap.$(on 1)_$(on 2)"
	lose 3
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 3)"
	lose 3
	mkdir moved && cp -r "$DS" moved/data
	same "$(dsver copy moved/data "$copy" --all)" "$(on 3)"
}

@test "the gap before a mirror's oldest version does not say when the dataset began" {
	days 1 2 3
	dsver prune "$DS" --keep-last 2
	dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --keep-last 1
	DS=$ROOT/mirror/other put 1 --version "$(on 1)"
	run -3 dsver resolve -r "$ROOT/mirror" --as-of 2020-01-01T12:00
}

@test "a mirror that has lost all but its ledger is filled again" {
	days 1 2
	dsver copy "$DS" "$copy" --all
	rm -rf "${copy:?}"/20* "$copy/.dsver/_manifests"
	same "$(dsver copy "$DS" "$copy" --all | xargs)" "$(on 1) $(on 2)"
}

@test "bringing one pruned version back to a mirror brings no other" {
	days 1 2 3
	dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --keep-last 1
	dsver copy "$DS" "$copy" --version "$(on 1)"
	for _ in 1 2; do silent dsver copy "$DS" "$copy" --all; done
}

@test "an entry that 2.0 stamped keeps a pruned version out, unless its name was used again" {
	days 1 2 3
	dsver copy "$DS" "$copy" --all
	sed -i 's/"stamp":"[^"]*"/"stamp":"0123456789abcdef"/' "$copy"/.dsver/_mirror.*
	dsver prune "$copy" --keep-last 1
	dsver prune "$DS" --version "$(on 2)"
	put other --version "$(on 2)"
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 2)"
	dsver prune "$DS" --version "$(on 1)" --archive
	silent dsver copy "$DS" "$copy" --all
}

@test "an entry that 2.0 stamped does not keep a lost version out" {
	days 1 2
	dsver copy "$DS" "$copy" --all
	sed -i 's/"stamp":"[^"]*"/"stamp":"0123456789abcdef"/' "$copy"/.dsver/_mirror.*
	rm -rf "${copy:?}/$(on 1)" "$copy/.dsver/_manifests/$(on 1).jsonl"
	same "$(dsver copy "$DS" "$copy" --all)" "$(on 1)"
}

@test "a version that has lost its manifest holds up no other" {
	put 1 --version "$(on 1)" --layout shared
	days 2 3
	rm "$DS/.dsver/_manifests/$(on 2).jsonl"
	run -6 dsver copy "$DS" "$copy" --all
	contains "$output" "has lost its manifest"
	same "$(names)" "3 1"
}

@test "a version that is removed from a mirror and copied again gets its tags back" {
	put 1 --version "$(on 1)" --tag prod
	days 2
	DS=$copy put other --version "$(on 1)" --tag prod
	run -4 dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --version "$(on 1)" --force
	same "$(dsver copy "$DS" "$copy" --all 2>&1)" "$(on 1)"
	same "$(dsver tag "$copy")" "$(dsver tag "$DS")"
}
