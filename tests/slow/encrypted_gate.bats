#!/usr/bin/env bats
# What each command does to an encrypted dataset without its password. In a remote store dsver does
# not look for key records unless it has a reason, so a missing gate shows here and not on disk.
load ../helper

setup() {
	standard_setup
	use_password
	tree src a=1
	first=$(dsver save "$DS" src --layout encrypted --tag old -m hidden --meta k=v)
}

wrong_password() { DSVER_PASSWORD=wrong "$@"; }

@test "what needs the password exits with 5 without it, and sends no write" {
	dsver load "$DS" folder
	dsver pin "$DS" pinned
	rm -rf pinned
	tree src b=2
	tree unknown a=1
	dsver save "$DS" src
	faults=
	while read -r -a words; do
		for how in no_password wrong_password; do
			run --separate-stderr $how dsver "${words[@]}" -v </dev/null
			[[ $status == 5 && -z $output && $stderr == *" is encrypted"* ]] ||
				faults+="$how ${words[*]}: exit $status: $output ${stderr##*$'\n'}"$'\n'
			! grep -E '\b(PUT|POST|DELETE) ' <<<"$stderr" || faults+="$how ${words[*]} has written"$'\n'
		done
	done <<-EOF
		save $DS src
		save $DS src --dry-run
		save $DS src --if-changed
		load $DS out
		load $DS folder --update
		restore $DS --version old
		restore -r $ROOT --version old
		show $DS
		show $DS --json
		diff $DS
		diff $DS old latest --patch
		diff $DS old old
		du -r $ROOT
		du $DS --json
		verify -r $ROOT
		load -r $ROOT all
		load $DS - --include a
		copy $DS mirror --all
		copy $DS mirror --layout plain
		du $DS
		status $DS unknown
		verify $DS
		verify $DS --all --repair
		verify $DS --record
		list-versions $DS --where k=v
		list-versions $DS --path a
		resolve $DS --files
		tag $DS new
		tag $DS old --force
		tag $DS old --delete
		tag $DS --log
		tag -r $ROOT new
		tag -r $ROOT old --delete
		prune $DS --keep-last 1
		prune $DS --keep-last 1 --dry-run
		prune $DS --keep-last 1 --archive
		prune $DS --keep-last 1 --archived
		prune $DS --leftovers
		prune $DS --version $first --force
		prune -r $ROOT --keep-last 1
		pin $DS another
		pull
		begin $DS
		key $DS --add src/a
		key $DS --delete 0000000000000000
	EOF
	same "$faults" ""
}

@test "a monitor needs no password" {
	dsver save "$DS" src --tag old
	for how in no_password wrong_password; do
		same "$($how dsver list-versions "$DS" | tail -n 1)" "$first"
		same "$($how dsver list-versions -r "$ROOT" -l | awk 'END { print $2, $4, $5, $7 }')" "$first - - "
		same "$($how dsver resolve "$DS" --version old~1 --max-age 1h)" "$first"
		same "$($how dsver resolve "$DS" --json | jq -c '[.layout, .bytes, .message, .tags]')" \
			'["encrypted",null,null,["old"]]'
		same "$($how dsver tag "$DS" | cut -f 1)" old
	done
	contains "$(wrong_password dsver list-versions "$DS" -l 2>&1)" "the password is wrong"
}

@test "without the password, a foreign version is damage and no tag is logged in the clear" {
	plant "$DS/.dsver/_tags/rotten" junk
	refused 5 "is encrypted" no_password dsver tag "$DS" rotten --delete -m hidden
	dsver tag "$DS" rotten --delete
	kedro "$(on 1)"
	refused 6 "and its version" no_password dsver load "$DS" - --version "$(on 1)"
}

@test "a prune removes no version while the key records are missing" {
	dsver tag "$DS" old --delete
	dsver save "$DS" src
	storetool remove "$DS/.dsver/_keys/0000000000000000.age"
	refused 6 "lost its key records" no_password dsver prune "$DS" --keep-last 1
	same "$(no_password dsver list-versions "$DS" | tail -n 1)" "$first"
}
