#!/usr/bin/env bats
# tag, diff, verify, restore, copy and adopt.

load ../helper

@test "a tag is set, moved only by force, listed and deleted" {
	local first second
	first=$(put 1)
	dsver tag "$DS" prod
	dsver tag "$DS" prod
	second=$(put 2)
	refused 4 --force dsver tag "$DS" prod
	same "$(dsver load "$DS" - --version prod)" 1
	dsver tag "$DS" prod --force
	dsver tag "$DS" v1.0 --version latest~1
	same "$(dsver tag "$DS")" "$(printf 'prod\t%s\nv1.0\t%s' "$second" "$first")"
	dsver tag "$DS" prod --delete
	refused 3 prod dsver tag "$DS" prod --delete
	for name in latest latest~1 "$first" 2020-01-01 a/b .. data; do
		refused 2 "cannot be a tag" dsver tag "$DS" "$name"
	done
}

@test "diff names what was added, changed and removed, also against a foreign version" {
	for file in same=1 changed=1 removed=1; do plant "$DS/$(on 1)/data/${file%=*}" "${file#*=}"; done
	tree in same=1 changed=2 added=1
	dsver save "$DS" in
	same "$(dsver diff "$DS")" "$(printf 'A\tadded\nM\tchanged\nD\tremoved')"
	same "$(dsver diff "$DS" latest "$(on 1)" --json | jq -r .change | xargs)" "removed changed added"
	silent dsver diff "$DS" latest
}

# bats test_tags=plain
@test "verify finds changed, missing and extra files, and a version that has lost all" {
	tree in a=1111 b=2222 c=3333
	local lost version
	lost=$(put lone)
	version=$(dsver save "$DS" in)
	silent sh -c 'dsver verify "$DS" --all 2>&1'
	overwrite "$DS/$version/data/a" XXXX
	storetool remove "$DS/$version/data/b"
	plant "$DS/$version/data/d"
	run --separate-stderr dsver verify "$DS"
	same "$status" 6
	same "$output" "$(printf "%s\t$version/data/%s\n" changed a missing b extra d)"
	storetool remove "$DS/$lost"
	run --separate-stderr dsver verify "$DS" --all
	same "$status:${lines[3]}" "6:missing"$'\t'"$lost"
}

@test "restore publishes an old version as the newest, and says from where" {
	local good restored
	good=$(put good --meta rows=1)
	put bad
	refused 2 --version dsver restore "$DS"
	restored=$(dsver restore "$DS" --version latest~1)
	same "$(dsver list-versions "$DS" -n 1)" "$restored"
	same "$(dsver load "$DS" -)" good
	same "$(dsver show "$DS" --json | jq -r '.origin.version + .meta.rows')" "${good}1"
}

@test "copy keeps name and metadata, repeats as a no-op, and refuses other bytes" {
	tree in a=1 d/b=2
	local version
	version=$(dsver save "$DS" in -m note --meta k=v)
	for other in "$ROOT/prod" local/model; do
		same "$(dsver copy "$DS" "$other" --tag live)" "$version"
		same "$(dsver copy "$DS" "$other" --json | jq -c '[.unchanged, .message, .meta.k, .tags]')" \
			'[true,"note","v",["live"]]'
	done
	dsver prune "$DS" --version latest --force
	dsver copy local/model "$DS"
	same "$(contents)" "$(lines a=1 d/b=2)"
	dsver verify "$ROOT/prod"
	tree in a=9
	dsver save rival/data in --version "$version"
	refused 4 "other data" dsver copy rival/data "$DS"
}

@test "adopt turns a file or a directory into a dataset, and can be repeated" {
	plant "$ROOT/file" text
	plant "$DS/a" 1
	plant "$DS/data/b" 2
	local version
	version=$(dsver adopt "$DS" -m taken)
	same "$(stored)" "$(lines ".dsver/_manifests/$version.jsonl" "$version/data/a" "$version/data/data/b")"
	same "$(dsver adopt "$DS")" "$version"
	dsver verify "$DS"
	dsver adopt "$ROOT/file"
	same "$(dsver load "$ROOT/file" -)" text
	same "$(entries "$ROOT" | tr -d / | xargs)" "data file"
	put next
	refused 4 "dataset already" dsver adopt "$DS"
	refused 3 absent dsver adopt "$ROOT/absent"
}

@test "a copy or an adoption that fails prints no name" {
	version=$(put 1)
	plant "$ROOT/other/$version/other"
	plant "$ROOT/other/.dsver/_manifests/$version.jsonl" $'garbage\n'
	refused 6 "$version" dsver copy "$DS" "$ROOT/other" --json
	refused 6 "$version" dsver adopt "$ROOT/other"
	DSVER_RETRIES=0 AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=b AWS_ENDPOINT_URL=http://127.0.0.1:1 \
		refused 7 127.0.0.1 dsver copy "$DS" s3://bucket/data
}

@test "a path is not taken for the tag of the same name" {
	put 1 --tag prod
	refused 2 "it is a path" dsver diff "$DS" ./prod
	silent dsver diff "$DS" prod/
}

@test "what was private is so again when it is loaded, streamed, restored or unarchived" {
	tree in open=1 secret=2 closed/a=3
	chmod 600 in/secret
	chmod 750 in/closed
	modes() { (cd "$1" && stat -c %a open secret closed closed/a | xargs); }
	dsver save "$DS" in --version "$(on 1)"
	dsver restore "$DS" --version latest
	dsver prune "$DS" --keep-last 1 --archive
	dsver load "$DS" restored
	dsver load "$DS" archived --version "$(on 1)"
	mkdir streamed && dsver load "$DS" - | tar -xC streamed
	for dir in restored archived streamed; do same "$(modes $dir)" "644 600 750 640"; done
	chmod -R go+rX in
	dsver save "$DS" in
	silent dsver diff "$DS"
	dsver load "$DS" opened
	same "$(modes opened)" "644 644 755 644"
}

@test "with no DEST, a load replaces only a file that it loaded, or that some version has" {
	for day in 1 2 3 4 5 6; do put "day$day" --version "$(on "$day")"; done
	dsver prune "$DS" --version "$(on 2)" --archive
	echo edits >data
	refused 4 "no version has" dsver load "$DS"
	same "$(<data)" edits
	for day in 1 2 6; do
		printf day%s "$day" >data
		HOME=$PWD/no-cache-$day dsver load "$DS"
	done
	dsver load "$DS" --version "$(on 1)"
	dsver prune "$DS" --version "$(on 1)"
	dsver load "$DS"
	echo edits >>data
	refused 4 --force dsver load "$DS"
	dsver load "$DS" data
	echo edits >>data
	dsver load "$DS" --force
	same "$(<data)" day6
}
