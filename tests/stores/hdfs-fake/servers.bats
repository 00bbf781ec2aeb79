#!/usr/bin/env bats
# Standby NameNodes, tokens, TLS, redirects and errors.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and runs each test in a subshell

load common

@test "a standby is passed over at no cost in retries, and then left alone" {
	start_fake namenode
	highly_available "$FAKE_STANDBY" "$FAKE_ACTIVE"
	DSVER_RETRIES=0 run -0 create "$ROOT/file" hello
	same "$(served @standby)" 1
	lacks "$output" unanswered
	holds "$ROOT/file" hello
}

@test "a NameNode that is down is passed over" {
	start_fake namenode
	highly_available 127.0.0.1:1 "$FAKE_ACTIVE"
	run -0 create "$ROOT/file" hello
	same "$(grep -c '127.0.0.1:1/' <<<"$output")" 1
}

@test "a failover is waited out at the standby, not at the NameNode that is down" {
	start_fake namenode
	plant "$ROOT/file" hello
	throws standby 403 org.apache.hadoop.ipc.StandbyException
	start_proxy --fault reply=standby,times=3
	highly_available 127.0.0.1:1 "$TEST_NAMENODE"
	DSVER_RETRIES=3 holds "$ROOT/file" hello
}

@test "with no active NameNode the failure is transient" {
	start_fake namenode
	highly_available "$FAKE_STANDBY" "$FAKE_STANDBY"
	DSVER_RETRIES=1 fails "[transient] cannot list $ROOT: StandbyException" list "$ROOT"
}

@test "a token goes in place of the user, past a standby and to the DataNode, and is not shown" {
	echo KAAGdGVzdGVyAACKAZ-secret >token
	start_fake namenode --token-file "$PWD/token"
	highly_available "$FAKE_STANDBY" "$FAKE_ACTIVE"
	DSVER_HDFS_TOKEN=$(<token) HADOOP_PROXY_USER=other run -0 create "$ROOT/a%b" hello
	lacks "$output" secret
	same "$(served 'user.name|doas')" 0
	DSVER_HDFS_TOKEN=wrong-secret fails "[denied]" get "$ROOT/a%b"
	lacks "$stderr" wrong-secret
	fails "[denied]" get "$ROOT/a%b"
	DSVER_HDFS_TOKEN_FILE=missing fails "[denied]" get "$ROOT/a%b"
	contains "$stderr" DSVER_HDFS_TOKEN_FILE
}

@test "a token file is read again when its token is refused" {
	echo first-token >token
	start_fake namenode --token-file "$PWD/token"
	start_proxy --fault "hold=$PWD/go,nth=2"
	DSVER_HDFS_TOKEN_FILE=token storetool touch "$ROOT/file" 3>&- &
	eventually test -e go.held
	echo second-token >token
	touch go
	wait $!
	same "$(served 'second-token.* 201 ')" 1
}

@test "the user is the account's, unless one is named" {
	start_fake namenode
	HADOOP_USER_NAME='' storetool list "$ROOT"
	HADOOP_USER_NAME='a&b' HADOOP_PROXY_USER='c d' storetool list "$ROOT"
	same "$(served "user.name=$(id -un) ")" 1
	same "$(served 'user.name=a%26b&doas=c%20d ')" 1
}

@test "swebhdfs checks the certificate, and never goes on in the clear" {
	start_fake gateway
	plant "$ROOT/file" hello
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem 2>/dev/null
	start_proxy --tls ca.pem key.pem
	local secure=swebhdfs://$TEST_NAMENODE/${ROOT#hdfs://test/}
	fails "SSL certificate" get "$secure/file"
	export DSVER_HDFS_CA_FILE=ca.pem
	holds "$secure/file" hello
	fails "refusing to go on from https to http://" put "$secure/new" </dev/null
	same "$(served 'new.*data=true')" 0
	settings dfs.nameservices=test dfs.http.policy=HTTPS_ONLY \
		"dfs.namenode.https-address.test=$TEST_NAMENODE"
	holds "$ROOT/file" hello
}

@test "swebhdfs writes where the redirect stays with TLS" {
	start_fake gateway
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem 2>/dev/null
	start_proxy --tls ca.pem key.pem --fault reply=onward,nth=1
	printf '307\nLocation: %s/webhdfs/v1/file?op=CREATE&data=true\n\n' "$PROXY_URL" >onward
	export DSVER_HDFS_CA_FILE=ca.pem
	plant "swebhdfs://$TEST_NAMENODE/file" hello
	holds "swebhdfs://$TEST_NAMENODE/file" hello
}

@test "another host gets only what the redirect holds, and no second redirect is followed" {
	start_fake namenode
	printf '307\nLocation: http://%s/webhdfs/v1/file?op=CREATE\n\n' "$FAKE_GATEWAY" >onward
	start_proxy --fault reply=onward
	DSVER_HDFS_TOKEN=my-token fails "[failed]" put "$ROOT/file" </dev/null
	same "$(served @gateway)" 1
	same "$(served my-token)" 0
}

@test "when a DataNode cannot be reached, the NameNode is asked for another" {
	start_fake namenode
	plant "$ROOT/file" hello
	printf '307\nLocation: http://127.0.0.1:1/webhdfs/v1/file?op=OPEN\n\n' >dead
	start_proxy --fault reply=dead,times=3
	DSVER_RETRIES=1 fails "use HttpFS" get "$ROOT/file"
	holds "$ROOT/file" hello
}

@test "names with % and + survive a DataNode that decodes once" {
	start_fake namenode
	storetool seed "$ROOT" <<<'k=a%20b/c+d'
	same "$(storetool files "$ROOT")" 'k=a%20b/c+d'
	holds "$ROOT/k=a%20b/c+d" 'k=a%20b/c+d'
}

@test "an error goes by its exception, whatever its status" {
	start_fake namenode
	start_proxy --fault reply=thrown
	local code class kind tries
	while read -r code class tries kind; do
		throws thrown "$code" "$class"
		forget_requests
		DSVER_RETRIES=1 fails "[$kind]" exists "$ROOT"
		same "$class $(requests)" "$class $tries"
	done <<-END
		500 hadoop.AccessControlException 1 denied
		403 hadoop.RetriableException 2 transient
		403 hadoop.SafeModeException 2 transient
		403 hadoop.DSQuotaExceededException 1 failed
		500 java.io.IOException 1 failed
		500 java.net.ConnectException 2 transient
		500 java.lang.NullPointerException 2 transient
		400 java.lang.IllegalArgumentException 1 failed
	END
}

@test "an exception that HttpFS has wrapped goes by its message" {
	start_fake gateway
	start_proxy --fault reply=thrown
	local kind message
	while read -r kind message; do
		throws thrown 500 org.apache.hadoop.ipc.RemoteException "$message"
		DSVER_RETRIES=0 fails "[$kind]" exists "$ROOT"
	done <<-END
		transient Operation category READ is not supported in state standby
		transient Cannot delete /a. Name node is in safe mode.
		transient Failed to APPEND_FILE /a because this file lease is currently owned by another
		denied User: httpfs is not allowed to impersonate tester
		failed The directory item limit of /a is exceeded
	END
}

@test "Knox is reached below its path, with a password that is never shown" {
	start_fake gateway --knox tester:hunter2
	make_large
	refused 1 DSVER_HDFS_GATEWAY_PATH dsver save "$DS" large
	export DSVER_HDFS_GATEWAY_PATH=gateway/default/
	refused 5 DSVER_HDFS_PASSWORD dsver save "$DS" large
	DSVER_HDFS_PASSWORD=wrong refused 5 DSVER_HDFS_PASSWORD dsver save "$DS" large
	export DSVER_HDFS_PASSWORD=hunter2
	run -0 dsver -v save "$DS" large
	lacks "$output" hunter2
	DSVER_HDFS_GATEWAY_PATH=/gateway/default/webhdfs/v1 dsver load "$DS" - | cmp - large
	http_proxy=http://127.0.0.1:1 refused 2 "in the clear" dsver resolve webhdfs://knox.invalid:1/data
}

@test "under a default ACL the umask does not count, but a private file stays so" {
	start_fake namenode --default-acl
	tree in open=1 private=2
	chmod 600 in/private
	local version
	version=$(dsver save "$DS" in)
	contains "$(ask "$DS/$version/data/open" GETFILESTATUS)" '"permission": "666"'
	contains "$(ask "$DS/$version/data/private" GETFILESTATUS)" '"permission": "600"'
}
