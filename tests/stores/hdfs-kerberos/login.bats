#!/usr/bin/env bats
# Logging in to a real cluster that has security on.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and runs each test in a subshell

load ../hdfs/common

# ask_with_ticket LOCATION OPERATION [CURL_OPTION...]
ask_with_ticket() {
	curl -fsS --negotiate -u : "${@:3}" "http://$TEST_NAMENODE/webhdfs/v1/${1#hdfs://test/}?op=$2"
}

new_token() { ask_with_ticket "" GETDELEGATIONTOKEN | grep -oP '"urlString":"\K[^"]+'; }

@test "a ticket is traded for one token, which is cancelled at the end and never shown" {
	start_proxy
	HADOOP_USER_NAME=ignored run -0 storetool seed "$ROOT" < <(seq 20)
	same "$(requests 'op=GETDELEGATIONTOKEN.* 200 ')" 1
	same "$(requests 'op=CANCELDELEGATIONTOKEN.* 200 ')" 1
	local token
	token=$(grep -m1 -oP 'delegation=\K[^& ]+' "$PROXY_LOG")
	lacks "$output" "${token:0:20}"
	contains "$(ask_with_ticket "$ROOT/20" GETFILESTATUS)" '"owner":"tester"'
}

@test "without a ticket, access is denied and the cure is named" {
	KRB5CCNAME=$PWD/none fails "[denied] cannot list $ROOT: cannot log in" list "$ROOT"
	contains "$stderr" "run kinit"
}

@test "a delegation token needs no ticket, until it is cancelled" {
	new_token >token
	local ticket=$KRB5CCNAME
	export KRB5CCNAME=$PWD/none
	DSVER_HDFS_TOKEN=$(<token) create "$ROOT/k=a%20b" hello
	DSVER_HDFS_TOKEN_FILE=token holds "$ROOT/k=a%20b" hello
	KRB5CCNAME=$ticket ask_with_ticket "" "CANCELDELEGATIONTOKEN&token=$(<token)" -X PUT
	DSVER_HDFS_TOKEN_FILE=token fails "[denied]" get "$ROOT/k=a%20b"
	contains "$stderr" "token may have expired"
	lacks "$stderr" "$(head -c 20 token)"
}

@test "a token that lapses in mid-transfer is replaced" {
	make_large
	throws lapsed 403 "org.apache.hadoop.security.token.InvalidToken" "token is expired"
	start_proxy --fault reply=lapsed,nth=1,match=op=RENAME
	storetool put "$ROOT/large" <large
	same "$(requests 'op=GETDELEGATIONTOKEN.* 200 ')" 2
	holds_large "$ROOT/large"
}

@test "where no token is issued, each request carries the ticket" {
	printf '200\n\n{"Token":null}' >none
	start_proxy --fault reply=none,match=op=GETDELEGATIONTOKEN
	run -0 create "$ROOT/file" hello
	same "$(requests 'delegation=')" 0
	holds "$ROOT/file" hello
}
