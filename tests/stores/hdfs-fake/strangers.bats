#!/usr/bin/env bats
# A server that only a lock file or a record names gets no secret.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and runs each test in a subshell
load common

# pin_elsewhere: pins a dataset by the address of a proxy, which no setting names.
pin_elsewhere() {
	put one
	start_proxy
	STRANGER=webhdfs://${PROXY_URL#http://}
	export TEST_NAMENODE=$proxy_direct
	dsver pin "$STRANGER/${DS#hdfs://test/}" data
	forget_requests
}

with_token() {
	echo own-token >token
	start_fake namenode --token-file "$PWD/token"
	export DSVER_HDFS_TOKEN=own-token
}

@test "a lock file's server gets no token until it is named as the hint says" {
	with_token
	pin_elsewhere
	refused 5 "add $PROXY_URL to DSVER_TRUSTED_HOSTS" dsver pull
	refused 5 DSVER_TRUSTED_HOSTS dsver pin --update
	DSVER_HDFS_TOKEN='' DSVER_HDFS_TOKEN_FILE=token refused 5 DSVER_TRUSTED_HOSTS dsver pull
	DSVER_TRUSTED_HOSTS=http://127.0.0.1,${PROXY_URL/http/https} refused 5 "no secret" dsver pull
	same "$(requests own-token)" 0
	DSVER_TRUSTED_HOSTS=other.invalid,$PROXY_URL dsver pull
	same "$(<data)" one
}

@test "a lock file's server gets the token if Hadoop's settings name it, but not without TLS" {
	with_token
	pin_elsewhere
	settings "fs.defaultFS=$STRANGER"
	dsver pull && rm data
	settings "dfs.namenode.http-address.a.b=${PROXY_URL#http://}"
	dsver pull && rm data
	settings "fs.defaultFS=s$STRANGER"
	refused 5 DSVER_TRUSTED_HOSTS dsver pull
	settings "dfs.namenode.http-address.a.b=${PROXY_URL#http://}" dfs.http.policy=HTTPS_ONLY
	refused 5 DSVER_TRUSTED_HOSTS dsver pull
}

@test "a lock file's server gets no password" {
	start_fake gateway --knox tester:hunter2
	export DSVER_HDFS_GATEWAY_PATH=gateway/default DSVER_HDFS_PASSWORD=hunter2
	pin_elsewhere
	refused 5 DSVER_TRUSTED_HOSTS dsver pull
	DSVER_TRUSTED_HOSTS=$PROXY_URL dsver pull
}

@test "a lock file's server is read without a secret, and is offered no Kerberos ticket" {
	start_fake namenode
	pin_elsewhere
	DSVER_HDFS_TOKEN=own-token dsver pull && rm data
	same "$(requests own-token)" 0
	printf '401\nWWW-Authenticate: Negotiate\n\n' >challenge
	start_proxy --fault reply=challenge
	sed -i "s|$STRANGER|webhdfs://${PROXY_URL#http://}|" dsver.lock
	export TEST_NAMENODE=$proxy_direct
	refused 5 DSVER_TRUSTED_HOSTS dsver pull
	same "$(requests GETDELEGATIONTOKEN)" 0
}

@test "an archive's server gets the token only if it is the dataset's own, or is named" {
	with_token
	local old
	old=$(put old)
	pin_elsewhere
	dsver prune "$DS" --keep-last 1 --archive-to "$STRANGER/${ROOT#hdfs://test/}/cold"
	forget_requests
	refused 5 DSVER_TRUSTED_HOSTS dsver load "$DS" - --version "$old"
	same "$(requests own-token)" 0
	same "$(dsver load "$STRANGER/${DS#hdfs://test/}" - --version "$old")" old
}

@test "a lock file's server gets no token when a pinned folder stands for its dataset" {
	with_token
	pin_elsewhere
	DSVER_TRUSTED_HOSTS=$PROXY_URL dsver pull
	forget_requests
	echo two >data
	for command in save show resolve list-versions diff 'diff -p' 'status --version latest'; do
		read -ra words <<<"$command"
		refused 5 DSVER_TRUSTED_HOSTS dsver "${words[@]}" data
	done
	run -5 dsver diff --lock /dev/null
	dsver pin --delete data
	refused 5 DSVER_TRUSTED_HOSTS dsver save data
	same "$(requests own-token)" 0
}
