#!/usr/bin/env bats
# Many datasets at once, and a second copy of a history.
load ../helper

# runs DAY NAME...: each of those datasets gets a version of that day.
runs() {
	local name
	for name in "${@:2}"; do DS=$ROOT/lake/$name put "$name-$1" --version "$(on "$1")"; done
}

latest() { dsver load "$ROOT/lake/$1" -; }

@test "a run is resolved, tagged, loaded and verified as one, less what began later" {
	runs 1 a sub/b
	runs 3 a sub/b late
	run --separate-stderr -0 dsver resolve -r "$ROOT/lake" --as-of "$(on 2)"
	same "$output" "$(lines {a,sub/b}$'\t'"$(on 1)")"
	contains "$stderr" "late is left out"
	same "$(dsver tag -r "$ROOT/lake" paper --as-of "$(on 2)")" "$output"
	same "$(dsver tag -r "$ROOT/lake" | cut -f 1,2)" "$(lines {a,sub/b}$'\tpaper')"
	refused 3 "lake/late has no version or tag paper" dsver load -r "$ROOT/lake" out --version paper
	test ! -e out
	refused 4 "already names" dsver tag -r "$ROOT/lake" paper
	silent dsver tag "$ROOT/lake/late"
	tree src x=1
	dsver save "$ROOT/lake/tree" src
	for _ in 1 2; do
		same "$(dsver load -r "$ROOT/lake" out --json | jq -r .dataset)" "$(lines "$ROOT"/lake/{a,late,sub/b,tree})"
	done
	same "$(cat out/{a,sub/b,tree/x})" a-3sub/b-31
	silent dsver verify -r "$ROOT/lake" --all
	same "$(dsver tag -r "$ROOT/lake" paper --delete | cut -f 1)" "$(lines a sub/b)"
}

@test "a root is rolled back under one name, and a run that was cut short finishes" {
	runs 1 a b c same
	runs 2 a b c
	DS=$ROOT/lake/same put same-1 --version "$(on 2)"
	run env AT=_manifests THEN=fail dsver-stepped restore -r "$ROOT/lake" --version latest~1 -j 1
	same "$status $(latest a) $(latest b)" "7 a-2 b-1"
	same "$(dsver restore -r "$ROOT/lake" --version latest~1 | cut -f 1)" a
	same "$(latest a) $(latest b) $(latest c) $(latest same)" "a-1 b-1 c-1 same-1"
	dsver restore -r "$ROOT/lake" --version "$(on 1)" --json | jq -se 'all(.unchanged)'
	dsver restore -r "$ROOT/lake" --version "$(on 2)" >restored
	same "$(cut -f 1 restored | xargs) $(cut -f 2 restored | uniq | wc -l)" "a b c 1"
}

@test "a mirror gets the versions, archives, tags and gaps, and keeps to its own prunes" {
	for day in 1 2 3 4; do DSVER_AUTHOR=etl put "$day" --version "$(on $day)" -m "day $day" --meta n=$day --tag prod; done
	dsver tag "$DS" audited --version "$(on 3)"
	dsver prune "$DS" --version "$(on 1)" --archive
	dsver prune "$DS" --version "$(on 2)"
	copy=$ROOT/far/copy
	same "$(dsver copy "$DS" "$copy" --all)" "$(lines "$(on 1)" "$(on 3)" "$(on 4)")"
	silent dsver copy "$DS" "$copy" --all
	facts() {
		dsver list-versions "$1" --json | jq -c '{version, author, message, meta, layout, tags}'
		dsver list-versions "$1" --archived
		dsver tag "$1" --log
	}
	same "$(facts "$copy")" "$(facts "$DS")"
	same "$(dsver load "$copy" - --version "$(on 1)") $(dsver load "$copy" - --version prod~1)" "1 3"
	refused 3 "has been removed" dsver load "$copy" - --as-of "$(on 2)"

	put 5 --version "$(on 5)" --tag prod
	dsver copy "$DS" "$copy" --all
	dsver prune "$copy" --keep-last 1
	dsver prune "$copy" --archived --version "$(on 1)"
	dsver tag "$DS" audited --delete
	dsver prune "$DS" --version "$(on 3)"
	silent dsver copy "$DS" "$copy" --all
	same "$(dsver list-versions "$copy")" "$(lines "$(on 5)" "$(on 3)")"
	same "$(dsver tag "$copy" | cut -f 2)" "$(lines "$(on 3)" "$(on 5)")"
}

@test "a root is copied or mirrored, but not into itself" {
	runs 1 a sub/b
	runs 2 a
	same "$(dsver copy -r "$ROOT/lake" "$ROOT/far" --tag prod)" "$(lines $'a\t'"$(on 2)" $'sub/b\t'"$(on 1)")"
	same "$(dsver copy -r "$ROOT/lake" "$ROOT/far" --all)" $'a\t'"$(on 1)"
	refused 2 "lies under the root" dsver copy -r "$ROOT/lake" "$ROOT/lake/backup" --all
}

# days DAY...: each writes a, b and c below $ROOT/runs.
days() {
	local day name
	for day; do
		for name in a b c; do DS=$ROOT/runs/$name put "$name$day" --version "$(on "$day")"; done
	done
}

@test "a dataset whose old versions are pruned does not pass for a newer one, nor in a mirror" {
	days 1 2 3
	dsver prune "$ROOT/runs/a" --keep-last 1
	refused 3 runs/a dsver restore -r "$ROOT/runs" --as-of "2020-01-01 12:00"
	dsver copy -r "$ROOT/runs" "$ROOT/mirror" --all
	refused 3 mirror/a dsver resolve -r "$ROOT/mirror" --as-of "2020-01-01 12:00"
	refused 2 "cannot be a tag" dsver copy -r "$ROOT/runs" "$ROOT/other" --tag b
	silent stored "$ROOT/other"
}

@test "a change that was finished does not seem cut short once a dataset is gone" {
	days 1 2
	local lake=$ROOT/runs
	dsver tag -r "$lake" good --version "$(on 1)"
	dsver tag -r "$lake" go --version good
	dsver restore -r "$lake" --version good
	storetool remove "$lake/c"
	dsver tag -r "$lake" good --version "$(on 2)" --force
	dsver tag -r "$lake" go --version good --force
	dsver restore -r "$lake" --version good
	same "$(dsver load "$lake/a" -) $(dsver load "$lake/a" - --version go)" "a2 a2"
	dsver restore -r "$lake" --version latest~1
	storetool remove "$lake/b"
	dsver restore -r "$lake" --version latest~1
	same "$(dsver load "$lake/a" -)" a2
}

@test "a mirror's tag never names other data, and its log has only what it followed" {
	local copy=$ROOT/mirror/data
	for day in 1 2; do put "$day" --version "$(on "$day")"; done
	DS=$copy put other --version "$(on 2)"
	dsver tag "$DS" prod
	run -4 dsver copy "$DS" "$copy" --all
	contains "$output" "other data"
	silent dsver tag "$copy"
	dsver prune "$copy" --version "$(on 2)" --force
	dsver tag "$DS" prod --version "$(on 1)" --force
	dsver tag "$DS" spare --version "$(on 1)"
	dsver copy "$DS" "$copy" --all
	dsver tag "$copy" spare -d
	dsver tag "$DS" prod -d
	dsver copy "$DS" "$copy" --all
	same "$(dsver tag "$copy" --log --json | jq -r '"\(.tag) \(.new)"')" \
		"$(lines "spare null" "spare $(on 1)" "prod $(on 1)" "prod $(on 2)")"
}

@test "a dataset in another's folder is covered too" {
	runs 1 a a/b a/deep/er/c a/raw/a
	runs 2 a a/b
	local lake=$ROOT/lake all=(a a/b a/deep/er/c a/raw/a)
	same "$(dsver resolve -r "$lake" | cut -f 1)" "$(lines "${all[@]}")"
	same "$(dsver du -r "$lake/a" | cut -f 4)" "$(lines . b deep/er/c raw/a)"
	same "$(dsver tag -r "$lake" first --version "$(on 1)" | cut -f 1)" "$(lines "${all[@]}")"
	dsver copy -r "$lake" "$ROOT/far" --all
	same "$(dsver list-versions -r "$ROOT/far" | wc -l) $(dsver load "$ROOT/far/a/b" - --version first)" "6 a/b-1"
	same "$(dsver restore -r "$lake" --version first | cut -f 1)" "$(lines a a/b)"
	same "$(dsver prune -r "$lake" --keep-last 1)" "$(lines {a,a/b}$'\t'"$(on 2)")"
	same "$(latest a) $(latest a/b)" "a-1 a/b-1"
	silent dsver verify -r "$lake" --all
	storetool remove "$lake/a/b/$(on 1)/b"
	run -6 dsver verify -r "$lake" --all
	contains "$output" a/b
}

@test "what looks like a dataset within a version or the records is none" {
	runs 1 a
	local inside
	for inside in "$(on 2)"/{a,a/x,x} v1/a/x .dsver/x .hidden/x lost+found/x; do
		plant "$ROOT/lake/a/$inside/$(on 1)/${inside##*/}"
	done
	same "$(dsver resolve -r "$ROOT/lake" | cut -f 1)" a
}

@test "a dataset is copied after the one that it lies in, and not without it" {
	runs 1 a a/{b,c,d,e} a/b/f z
	same "$(dsver copy -r "$ROOT/lake" "$ROOT/far" --all | cut -f 1 | xargs)" "a a/b a/b/f a/c a/d a/e z"
	overwrite "$ROOT/lake/a/.dsver/_manifests/$(on 1).jsonl" $'junk\n'
	run -6 dsver copy -r "$ROOT/lake" "$ROOT/other" --all
	contains "$output" "a/b is left out"
	same "$(dsver list-versions -r "$ROOT/other" | cut -f 1)" z
}

@test "datasets that would share a place on disk are neither loaded nor pinned" {
	runs 1 a a/b
	refused 4 "one would lie in the other" dsver load -r "$ROOT/lake" out
	test ! -e out
	dsver load -r "$ROOT/lake/a" out
	same "$(cat out/{a,b})" a-1a/b-1
	runs 1 a/a
	refused 4 "one would lie in the other" dsver load -r "$ROOT/lake/a" again
	refused 4 "one would lie in the other" dsver pin -r "$ROOT/lake/a" again
}

@test "a rollback by count says so if it mixes runs, as after one that died half-way" {
	for day in 1 2; do for name in clean model; do DS=$ROOT/$name put "$day" --version "$(on "$day")"; done; done
	DS=$ROOT/clean put 3 --version "$(on 3)"
	run --separate-stderr -0 dsver restore -r "$ROOT" --version latest~1
	contains "$stderr" "--as-of $(on 2)"
	run --separate-stderr -0 dsver restore -r "$ROOT" --as-of "$(on 2)"
	same "$stderr" ""
}
