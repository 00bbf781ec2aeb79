#!/usr/bin/env bats
# Tags, prunes, adoption, roots and other programs, where they meet an encrypted dataset.
load ../../helper

setup() {
	standard_setup
	use_password
	export DSVER_AUTHOR=Whisperer
	first=$(put one --layout encrypted)
}

log() { dsver tag "${1-$DS}" --log | cut -f 2,5,6; }
snapshot() { find "$ROOT" -type f -printf '%p %s %T@\n' | sort; }

@test "the authors and messages of tags are sealed, and reach mirrors with any key or none" {
	dsver tag "$DS" prod -m murmur-1
	put two --tag prod -m murmur-2
	dsver tag "$DS" gone
	dsver tag "$DS" gone --delete -m murmur-3
	told=$(log)
	same "$told" "$(printf '%s\tWhisperer\t%s\n' gone murmur-3 gone '' prod murmur-2 prod murmur-1)"
	dsver copy "$DS" "$ROOT/mirror" --all
	dsver copy "$ROOT/mirror" clear --all --layout packed
	dsver copy clear "$ROOT/again" --all --layout encrypted
	for copy in "$ROOT/mirror" clear "$ROOT/again"; do same "$(log "$copy")" "$told"; done
	same "$(no_password log clear)" "$told"
	run -1 grep -rE 'murmur|Whisperer' "$ROOT"
	same "$(no_password dsver resolve "$ROOT/again" --version prod~1)" "$first"
}

@test "a mirror's tag that a forced prune took along comes back with its version" {
	dsver tag "$DS" prod
	put two
	dsver copy "$DS" mirror --all
	dsver prune mirror --version "$first" --force
	rm mirror/.dsver/_mirror.*
	dsver copy "$DS" mirror --all
	same "$(dsver resolve mirror --version prod)" "$first"
}

@test "nobody is named as the author of a tag that was changed or planted" {
	dsver tag "$DS" prod
	second=$(put two)
	plant "$DS/.dsver/_tags/forged" \
		"{\"format\":1,\"type\":\"tag\",\"version\":\"$first\",\"author\":\"Boss\",\"entries\":0}"$'\n'
	lacks "$(log)" Boss
	sed -i "s/$first/$second/" "$DS/.dsver/_tags/prod"
	refused 6 "has been changed" dsver tag "$DS" --log
}

@test "a change to a root that has an encrypted dataset needs the password before it begins" {
	for text in 1 2; do echo $text | dsver save "$ROOT/clear" - --layout plain; done
	put two
	dsver tag -r "$ROOT" prod
	before=$(snapshot)
	refused 5 "is encrypted" no_password dsver tag -r "$ROOT" new
	refused 5 "is encrypted" no_password dsver tag -r "$ROOT" prod --delete
	refused 5 "is encrypted" no_password dsver restore -r "$ROOT" --version latest~1
	same "$(snapshot)" "$before"
	dsver restore -r "$ROOT" --version latest~1 --tag prod -m murmur
	same "$(dsver load "$DS" - --version prod)$(dsver load "$ROOT/clear" - --version prod)" one1
	run -1 grep -r murmur "$DS"
}

@test "a planted version is damage, which a save gets past and the hint cures" {
	echo planted | dsver save other/data - --layout plain --version "$(on 2)"
	cp -r "other/data/$(on 2)" "$DS"
	cp other/data/.dsver/_manifests/* "$DS/.dsver/_manifests"
	future=2090-01-01T00.00.00.000Z
	for name in "$(on 1)" custom $future; do kedro "$name"; done
	refused 6 "--version $future --force" dsver load "$DS" -
	dsver prune "$DS" --version $future --force
	kedro "$(date -u +%Y-%m-%dT%H.%M.%S.%3NZ)"
	refused 6 "and its version" dsver load "$DS" -
	planted=$(grep -oP -- '--version \K\S+' <<<"$stderr")
	put two
	same "$(dsver load "$DS" -)" two
	for name in "$(on 1)" "$(on 2)" custom "$planted"; do
		refused 6 "--version $name --force" dsver load "$DS" - --version "$name"
		dsver prune "$DS" --version "$name" --force
	done
	dsver verify "$DS" --all
	same "$(dsver list-versions "$DS" | wc -l)" 2
}

@test "a dataset stays encrypted when its last version has gone" {
	dsver prune "$DS" --version "$first" --force
	DSVER_GRACE=0s dsver prune "$DS" --leftovers
	refused 5 "is encrypted" no_password put two
	put two
	same "$(dsver resolve "$DS" --json | jq -r .layout)" encrypted
}

@test "a prune tells the sizes of the versions" {
	put three
	same "$(dsver prune "$DS" --keep-last 1 --dry-run --json | jq '.bytes | values' | head -n 2)" "$(lines 5 3)"
}

@test "adopt does not begin a clear dataset while a password is set" {
	tree place/raw a=1
	refused 2 "cannot be encrypted in place" dsver adopt place/raw
	same "$(find place | sort)" "$(lines place place/raw place/raw/a)"
	no_password dsver adopt place/raw
	dsver adopt place/raw
}

@test "no program inherits the password, and nothing prints it" {
	echo "$DSVER_PASSWORD" >file
	lines '#!/bin/sh' 'env >>seen' >spy
	chmod +x spy
	for setting in "DSVER_PASSWORD=$DSVER_PASSWORD" DSVER_PASSWORD_FILE=file; do
		no_password env "$setting" dsver save "$DS" --allow-empty --exec -- ./spy
		no_password env "$setting" dsver run "$ROOT/clear" --layout plain --allow-empty -- ./spy
		run no_password env "$setting" DSVER_SSH="$PWD/spy" dsver list-versions --via host "$DS"
	done
	same "$(grep -c '^HOME=' seen)" 6
	run -1 grep DSVER_PASSWORD seen
	lacks "$(dsver doctor "$ROOT" -v 2>&1; dsver verify "$DS" -v 2>&1)" "$DSVER_PASSWORD"
	lacks "$(DSVER_PASSWORD=mistyped dsver load "$DS" - -v 2>&1)" mistyped
}

# The other host is this one, and has the password in its own environment.
use_host() {
	lines '#!/bin/bash' "tee -a '$PWD/sent' | DSVER_PASSWORD='$DSVER_PASSWORD' dsver __serve" >carrier
	chmod +x carrier
	export DSVER_SSH=$PWD/carrier
	far=ssh://host$ROOT
}

@test "through ssh, neither host's password opens anything" {
	use_host
	tree src a=1
	for how in command no_password; do
		same "$($how dsver list-versions "$far/data")" "$first"
		same "$($how dsver resolve --via host "$DS" --max-age 1h)" "$first"
		refused 5 "no password goes through ssh" $how dsver load "$far/data" -
		refused 5 "no password goes through ssh" $how dsver save "$far/data" src
		refused 5 "no password goes through ssh" $how dsver key "$far/data" --add src/a
	done
	refused 2 "needs a --layout" dsver save "$far/new" src
	no_password dsver save "$far/new" src
	dsver copy "$far/new" near --all --layout encrypted
	same "$(DS=near contents)" a=1
	run -1 grep "$DSVER_PASSWORD" sent
}

@test "what the other host would have to encrypt is refused before ssh starts" {
	use_host
	refused 5 "no password goes through ssh" dsver save "$far/new" carrier --layout encrypted
	refused 5 "no password goes through ssh" dsver restore --via host "$DS" --version latest --layout encrypted
	refused 5 "no password goes through ssh" dsver copy "$DS" "$far/new" --layout encrypted
	refused 5 "name a --layout" dsver copy "$DS" "$far/new"
	refused 5 "name a --layout" dsver copy "$DS" "$far/new" --all
	refused 5 "name a --layout" dsver copy -r "$ROOT" "ssh://host$PWD/new"
	[[ ! -e sent ]]
	dsver copy "$DS" "$far/new" --layout packed
	same "$(no_password dsver load "$ROOT/new" -)" one
}
