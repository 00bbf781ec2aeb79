#!/usr/bin/env bats
# A slow link behind a relay that swallows all it is sent, and a limit on the rate.
# shellcheck disable=SC2154  # the coprocess sets link
load common

setup() { standard_setup; }

# through_link RATE: for the rest of the test. The relay ends when its input does.
through_link() {
	local port
	coproc link { exec slowlink "${AWS_ENDPOINT_URL##*:}" 0 "$1" 3>&-; }
	read -r port <&"${link[0]}"
	export AWS_ENDPOINT_URL=http://127.0.0.1:$port
}

# carried_at_most BYTES
carried_at_most() {
	local bytes
	echo >&"${link[1]}"
	read -r bytes <&"${link[0]}"
	at_most "$bytes" "$1"
}

@test "a save sends each part once, and one at a time, though a part outlasts the time-out" {
	head -c 17M /dev/urandom >large
	start_proxy
	through_link 2M
	DSVER_TIMEOUT=3s DSVER_LEASE=3s dsver save "$DS" large
	carried_at_most $((18 << 20))
	# A heartbeat got through before the later of the two large parts. The log goes by the replies,
	# so it may show that heartbeat before the earlier part, and the small part anywhere.
	order=$(sed -n '/?uploads=/,$p' "$PROXY_LOG" | grep -oE '^PUT [^ ]*(partNumber=[12]|_claims)' |
		grep -oE '(Number|claims)' | xargs)
	contains "$order" "claims Number"
	directly dsver verify "$DS"
}

@test "a load fetches each file once, though the last waits for longer than the time-out" {
	mkdir src
	for file in {1..32}; do head -c 200K /dev/urandom >"src/$file"; done
	dsver save "$DS" src
	through_link 800K
	DSVER_TIMEOUT=3s dsver load "$DS" out
	diff -r src out
	carried_at_most $((32 * 205 << 10))
}

@test "a load does not wait for its first part before it asks for the next" {
	head -c 17M /dev/urandom >large
	dsver save "$DS" large
	start_proxy --fault "hold=$PWD/go,nth=1,match=^GET [^ ]*Z/data"
	dsver load "$DS" out 3>&- &
	# The request that is held is not in the log yet.
	has_asked_for_more() { [[ -e go.held ]] && (($(requests '^GET [^ ]*Z/data') > 0)); }
	eventually has_asked_for_more
	touch go
	wait $!
	cmp large out
}

@test "a part that gets no reply is still sent again" {
	head -c 100K /dev/urandom >file
	start_proxy --fault 'stall,nth=1,match=^PUT [^ ]*Z/data'
	DSVER_TIMEOUT=500ms dsver -v save "$DS" file 2>log
	same "$(requests 'stall$')" 1
	# On a busy machine, the second try may meet with silence too.
	same "$(grep 'PUT [^ ]*Z/data' log | grep -v 'was silent' | sed 's/.* -> //')" 200
}

@test "all threads share one limit, each way, and waiting for it is no silence" {
	mkdir src
	for file in {1..8}; do head -c 100K /dev/urandom >"src/$file"; done
	start_proxy
	export DSVER_TIMEOUT=1s
	DSVER_LIMIT_RATE=1G lasts_at_least 1100 dsver -v save "$DS" src --limit-rate 600K 2>log
	# A busy server may be silent once it has a whole file, but none is given up half-way.
	silences=$(grep -c 'Z/data/.*was silent' log || true)
	at_most "$(bytes_sent)" $(((850 + 100 * silences) << 10))
	same "$(awk '/^PUT .*Z\/data\// { print $4 }' "$PROXY_LOG" | sort -u)" $((100 << 10))
	DSVER_LIMIT_RATE=2M lasts_at_least 250 dsver load "$DS" out
	diff -r src out
}

@test "an interrupt does not wait for the limit, and a local disk has none" {
	head -c 1M /dev/urandom >file
	dsver save local/data file --limit-rate 1
	dsver save "$DS" file --limit-rate 1K 3>&- &
	eventually is_claimed
	kill $!
	wait $! || same $? 143
	silent stored
}

@test "a limit that is no rate is refused" {
	refused 2 "'2Mbit' is not a rate" dsver resolve "$DS" --limit-rate 2Mbit
	DSVER_LIMIT_RATE=fast refused 2 "DSVER_LIMIT_RATE must be a rate" dsver resolve "$DS"
}
