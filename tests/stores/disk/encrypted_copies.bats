#!/usr/bin/env bats
# Archives, copies and mirrors of encrypted datasets.
load sealed

# save_on DAY [OPTION...]
save_on() { tree in "hushed=hushed-$1" && dsver save "$DS" in --version "$(on "$1")" -m hushed "${@:2}"; }

three_days() { save_on 1 --layout encrypted && save_on 2 && save_on 3; }

archive() { dsver prune "$DS" --version "$(on "$1")" --archive "${@:2}"; }

layouts() { dsver list-versions "$1" --json | jq -r .layout | sort -u; }

@test "an archive is an age file, inside the dataset or outside, and is read like any other" {
	three_days
	archive 1
	archive 2 --archive-to "$ROOT/cold"
	shows_nothing "$ROOT"
	same "$(dsver list-versions "$DS" --archived --json | jq -r .message)" "$(lines hushed hushed)"
	same "$(contents --version "$(on 1)") $(contents --as-of 2020-01-02T12:00Z)" \
		"hushed=hushed-1 hushed=hushed-2"
	dsver verify "$DS" --all
	dsver restore "$DS" --version "$(on 2)"
	same "$(contents) $(layouts "$DS")" "hushed=hushed-2 encrypted"
	for without in no_password wrong_password; do
		same "$($without dsver list-versions "$DS" --archived --json | jq -c '[.version, .bytes, .message]')" \
			"$(printf '["%s",null,null]\n' "$(on 2)" "$(on 1)")"
		same "$($without dsver resolve "$DS" --as-of 2020-01-01T12:00Z)" "$(on 1)"
		writes_nothing 5 encrypted $without dsver load "$DS" out --version "$(on 1)"
		writes_nothing 5 encrypted $without dsver verify "$DS" --version "$(on 2)"
		writes_nothing 5 encrypted $without archive 3
	done
	shows_nothing "$ROOT"
	dsver prune "$DS" --archived --version "$(on 2)"
	silent stored "$ROOT/cold"
}

@test "the manual's script gets an archive out with age" {
	three_days
	archive 1
	manual_text dsver-encryption.7 "Getting the data out" >recover.sh
	script -qec "sh recover.sh '$DS' clear" /dev/null <<<"$DSVER_PASSWORD"
	same "$(tar --zstd -xOf "clear/$(on 1).tar.zst" "$(on 1)/data/hushed")" hushed-1
}

@test "an archive's size tells little" {
	head -c 70000 /dev/urandom >one
	head -c 70100 /dev/urandom >two
	dsver save "$DS" one --layout encrypted --version "$(on 1)"
	dsver save "$DS" two --version "$(on 2)"
	save_on 3
	archive 1
	archive 2
	same "$(stat -c %s "$DS"/.dsver/_archive/* | uniq | wc -l)" 1
	dsver load "$DS" - --version "$(on 2)" | cmp - two
}

@test "a changed, cut, swapped or clear archive is damage, which a mirror mends" {
	three_days
	archive 1
	archive 2
	dsver copy "$DS" "$ROOT/clear" --all --layout plain
	file=.dsver/_archive/$(on 1).tar.zst
	for harm in 3 100 400 cut swapped clear; do
		chmod u+w "$DS/$file"
		case $harm in
		cut) truncate -s -1 "$DS/$file" ;;
		swapped) cp "$DS/.dsver/_archive/$(on 2).tar.zst" "$DS/$file" ;;
		clear) cp "$ROOT/clear/$file" "$DS/$file" ;;
		*) flip "$DS/$file" $harm ;;
		esac
		refused 6 archive dsver load "$DS" - --version "$(on 1)" --file hushed
		dsver verify "$DS" --all --repair --from "$ROOT/clear"
		same "$(contents --version "$(on 1)")" hushed=hushed-1
	done
	shows_nothing "$DS"
}

@test "a dataset and its mirrors do not overwrite each other's archives" {
	three_days
	dsver copy "$DS" "$ROOT/mirror/data" --all
	dsver copy "$DS" "$ROOT/clear/data" --all --layout plain
	archive 1 --archive-to cold
	DS=$ROOT/clear/data archive 2 --archive-to cold
	DS=$ROOT/mirror/data refused 4 "another dataset's" archive 1 --archive-to cold
	DS=$ROOT/clear/data refused 4 "another dataset's" archive 1 --archive-to cold
	refused 4 "another dataset's" archive 2 --archive-to cold
	dsver verify "$DS" --all
	dsver verify "$ROOT/clear/data" --all
}

@test "any history gets an encrypted mirror, whose ledger confirms no guess" {
	save_on 1 --layout plain
	save_on 2
	save_on 3 --layout packed
	save_on 5 --tag prod
	tree "$DS/$(on 4)/data" hushed=hushed-4
	archive 1
	dsver prune "$DS" --version "$(on 2)"
	dsver copy "$DS" "$ROOT/clear" --all --layout packed
	ledger=$(echo "$ROOT"/clear/.dsver/_mirror.*)
	mapfile -t hashes < <(echo "${ledger##*.}" && sed 1d "$ledger" | grep -oE '[0-9a-f]{16,}')
	at_most 13 ${#hashes[@]}
	dsver copy "$DS" "$ROOT/mirror" --all --layout encrypted
	shows_nothing "$ROOT/mirror" "${hashes[@]}"
	save_on 6
	dsver prune "$ROOT/mirror" --version "$(on 3)"
	same "$(dsver copy "$DS" "$ROOT/mirror" --all)" "$(on 6)"
	silent dsver copy "$DS" "$ROOT/mirror" --all
	shows_nothing "$ROOT/mirror" "${hashes[@]}"
	DS=$ROOT/mirror
	for day in 1 4 6; do same "$(contents --version "$(on $day)")" "hushed=hushed-$day"; done
	same "$(contents --version prod) $(layouts "$DS")" "hushed=hushed-5 encrypted"
	refused 3 "" dsver resolve "$DS" --as-of 2020-01-02T12:00Z
}

@test "tags keep their messages and their log through every kind of mirror" {
	save_on 1 --layout plain
	save_on 2
	dsver tag "$DS" prod --version "$(on 1)" -m hushed-1
	dsver tag "$DS" prod --force -m hushed-2
	dsver copy "$DS" "$ROOT/one" --all --layout encrypted
	dsver copy "$ROOT/one" "$ROOT/two" --all
	dsver copy "$ROOT/two" "$ROOT/clear" --all --layout plain
	shows_nothing "$ROOT/one"
	shows_nothing "$ROOT/two"
	log() { dsver tag "$1" prod --log --json | jq -c 'del(.dataset)'; }
	contains "$(log "$DS")" hushed-1
	for copy in one two; do same "$(log "$ROOT/$copy")" "$(log "$DS")"; done
	same "$(no_password log "$ROOT/clear")" "$(log "$DS")"
}

@test "a mirror writes nothing before the gate, even if an archive comes first" {
	save_on 1 --layout plain
	save_on 2
	dsver copy "$DS" "$ROOT/old" --layout encrypted
	archive 1
	writes_nothing 2 "needs a --layout" dsver copy "$DS" "$ROOT/new" --all
	writes_nothing 2 "needs a --layout" dsver copy "$DS" "$ROOT/new"
	writes_nothing 5 password no_password dsver copy "$DS" "$ROOT/new" --all --layout encrypted
	writes_nothing 2 "no other layout" dsver copy "$DS" "$ROOT/old" --all --layout plain
	for without in no_password wrong_password; do
		writes_nothing 5 encrypted $without dsver copy "$DS" "$ROOT/old" --all
		writes_nothing 5 encrypted $without dsver copy "$ROOT/old" "$DS" --all --layout plain
	done
	writes_nothing 4 "in place" dsver copy "$ROOT/old" "$DS" --all --layout encrypted
	writes_nothing 4 "in place" dsver copy "$ROOT/old" "$DS" --layout encrypted
}

@test "encrypted data stays so in a copy, unless a layout is named" {
	DS=$ROOT/from/data
	three_days
	archive 1
	dsver copy "$DS" "$ROOT/to/one" --version "$(on 1)"
	dsver copy -r "$ROOT/from" "$ROOT/to/all" --all
	dsver copy -r "$ROOT/from" "$ROOT/to/latest"
	shows_nothing "$ROOT/to"
	dsver copy "$DS" "$ROOT/clear/data" --layout packed
	for day in 1 2 3; do
		writes_nothing 2 "name a --layout" dsver copy "$DS" "$ROOT/clear/data" --version "$(on $day)"
	done
	writes_nothing 2 "name a --layout" dsver copy "$DS" "$ROOT/clear/data" --all
	writes_nothing 2 "name a --layout" dsver copy -r "$ROOT/from" "$ROOT/clear" --all
	writes_nothing 2 "name a --layout" dsver copy -r "$ROOT/from" "$ROOT/clear"
	dsver copy "$DS" "$ROOT/clear/data" --all --layout packed
	same "$(DS=$ROOT/clear/data no_password contents --version "$(on 1)")" hushed=hushed-1
}

@test "a rollback shares its bytes in a mirror, whichever of the two is encrypted" {
	for layouts in plain:encrypted encrypted:packed; do
		DS=$ROOT/${layouts%:*}
		head -c 200000 /dev/urandom | dsver save "$DS" - --layout "${layouts%:*}" --version "$(on 1)"
		for day in 2 3 4 5 6; do put $day --version "$(on $day)"; done
		dsver restore "$DS" --version "$(on 1)"
		dsver copy "$DS" "$DS-mirror" --all --layout "${layouts#*:}"
		at_most "$(DS=$DS-mirror stored_bytes)" 300000
	done
}

@test "the password's file may start with ~/, which a crontab does not expand" {
	save_on 1 --layout encrypted
	echo "$DSVER_PASSWORD" >password
	# shellcheck disable=SC2088
	HOME=$PWD DSVER_PASSWORD='' DSVER_PASSWORD_FILE='~/password' dsver verify "$DS"
	# shellcheck disable=SC2088
	DSVER_PASSWORD='' DSVER_PASSWORD_FILE='~/password' refused 5 '~/password' env -u HOME dsver verify "$DS"
}

@test "a mirror of clear and encrypted datasets warns against a clear layout for all" {
	save_on 1 --layout encrypted
	dsver save "$ROOT/clear" in --layout packed
	run -2 dsver copy -r "$ROOT" mirror --all
	contains "$output" "copy a clear dataset once by itself"
	dsver copy "$ROOT/clear" mirror/clear --all --layout packed
	dsver copy -r "$ROOT" mirror --all
	same "$(layouts mirror/data) $(layouts mirror/clear)" "encrypted packed"
}
