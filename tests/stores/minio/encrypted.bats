#!/usr/bin/env bats
# What the encrypted layout sends to a server, and what it does not.
load common

setup() { standard_setup && use_password; }

@test "with no password or a wrong one nothing is written, and a monitor still works" {
	tree in name=secret
	old=$(dsver save "$DS" in --layout encrypted) new=$(dsver save "$DS" in --message hello)
	start_proxy
	for password in "" wrong; do
		use_password "$password"
		for words in "save $DS in" "save $DS in --append" "save $DS in --layout plain" \
			"save $DS in --layout encrypted" "restore $DS --version $old" "load $DS out" \
			"verify $DS --all" "prune $DS --keep-last 1" "copy $DS $ROOT/copy" \
			"copy $DS $ROOT/copy --all"; do
			echo "$words"
			# shellcheck disable=SC2086
			refused 5 "is encrypted" dsver $words
		done
		same "$(dsver list-versions "$DS")" "$(lines "$new" "$old")"
		same "$(dsver resolve "$DS" --max-age 1h)" "$new"
		lacks "$(dsver list-versions "$DS" --json)" hello
	done
	same "$(requests '^(PUT|POST|DELETE)')" 0
	[[ ! -e out ]]
}

@test "a credential helper does not get the password" {
	mkdir ~/.aws
	lines '[default]' "credential_process = sh -c 'env >>seen; cat <&7 >>seen; cat keys'" >~/.aws/config
	echo '{"Version": 1, "AccessKeyId": "testkey", "SecretAccessKey": "testsecret"}' >keys
	unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
	put one --layout encrypted
	no_password env DSVER_PASSWORD_FILE=/dev/fd/7 dsver verify "$DS" 7< <(echo "$DSVER_PASSWORD")
	same "$(grep -c '^HOME=' seen)" 2
	run -1 grep -e DSVER_PASSWORD -e "$DSVER_PASSWORD" seen
}

# Holds one first save at a request while the other runs. Each has its own proxy.
race() {
	DS=$ROOT/$((++races))
	local held=0 other=0 id
	start_proxy --fault "hold=$PWD/$races,times=1,match=$2"
	put "$1" --layout "$1" >/dev/null 3>&- &
	id=$!
	eventually test -e "$races.held"
	directly put "$3" --layout "$3" >/dev/null || other=$?
	touch "$races"
	wait "$id" || held=$?
	stop_proxy
	echo "$held $other $(dsver load "$DS" -)" >outcome
}

@test "of an encrypted and a clear first save, one wins wherever the other is held up" {
	race encrypted '^PUT \S*is-encrypted' packed && same "$(<outcome)" "4 0 packed"
	put more
	race encrypted '^PUT \S*_keys/' packed && same "$(<outcome)" "0 4 encrypted"
	race packed '^PUT \S*_claims/' encrypted && same "$(<outcome)" "4 0 encrypted"
	race packed '^PUT \S*_manifests/' encrypted && same "$(<outcome)" "0 4 packed"
	race encrypted '^PUT \S*_keys/' encrypted && same "$(<outcome)" "0 0 encrypted"
	dsver verify "$DS" --all
}
