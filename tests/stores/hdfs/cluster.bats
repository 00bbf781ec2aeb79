#!/usr/bin/env bats
# The HDFS back end on a real NameNode and DataNode.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and runs each test in a subshell

load common

@test "every spelling leads to the same file" {
	local path=${ROOT#hdfs://test}/file host=${TEST_NAMENODE%:*}
	plant "$ROOT/file" hello
	holds "webhdfs://$TEST_NAMENODE$path" hello
	holds "webhdfs://test$path" hello
	settings "fs.defaultFS=hdfs://$host:8020" "dfs.namenode.http-address=0.0.0.0:${TEST_NAMENODE#*:}"
	holds "hdfs://$host:8020$path" hello
	holds "hdfs://$path" hello
	holds "hdfs:$path" hello
}

@test "a missing setting is named" {
	settings dfs.ha.namenodes.test=a
	fails "[usage] Hadoop's settings in $PWD/conf do not give fs.defaultFS" get hdfs:///file
	fails "do not give dfs.namenode.http-address.test.a" get "$ROOT/file"
}

@test "names with % and + survive a DataNode that decodes twice, at the cost of one probe" {
	run -0 storetool seed "$ROOT" <<<'k=a%20b/c+d'
	contains "$output" "/k%253Da%252520b/c%252Bd?op=CREATE"
	same "$(storetool files "$ROOT")" 'k=a%20b/c+d'
	make_large
	run -0 storetool put "$ROOT/100%/large" <large
	same "$(grep -c probe <<<"$output")" 1
	holds_large "$ROOT/100%/large"
	run -0 storetool put "$ROOT/plain" </dev/null
	lacks "$output" probe
}

@test "denied, missing and unreachable are told apart" {
	storetool mkdir "$ROOT"
	plant "$ROOT/file"
	HADOOP_USER_NAME=other fails "[denied] cannot write $ROOT/new: AccessControl" touch "$ROOT/new"
	make_large
	HADOOP_USER_NAME=other fails "[denied]" put "$ROOT/large" <large
	HADOOP_USER_NAME=other fails "[denied]" remove "$ROOT/file"
	HADOOP_PROXY_USER=other fails "not allowed to impersonate other" get "$ROOT/file"
	contains "$stderr" "[denied]"
	fails "[not found]" get "$ROOT/nothing"
	fails "[not found]" get "$ROOT/file/below"
	fails "[conflict]" mkdir "$ROOT/file/below"
	DSVER_RETRIES=1 TEST_NAMENODE=127.0.0.1:1 fails "[transient]" get "$ROOT/file"
	contains "$stderr" "check that WebHDFS is at http://127.0.0.1:1"
}

@test "a reader needs no right to write, even for a name with %" {
	plant "$ROOT/a%b" hello
	HADOOP_USER_NAME=other holds "$ROOT/a%b" hello
}

@test "the RPC port is not taken for a missing file" {
	fails "[failed]" get "webhdfs://127.0.0.1:$((${TEST_NAMENODE#*:} + 1))/file"
	contains "$stderr" "give the NameNode's HTTP port"
}

@test "names that HDFS cannot hold are refused to a writer, and missing to a reader" {
	fails "cannot have a colon" put "$ROOT/a:b" </dev/null
	fails "cannot have a colon" create "$ROOT/a:b" </dev/null
	fails "must be UTF-8" seed "$ROOT" <<<$'a\xff'
	fails "[not found]" get "$ROOT/a:b"
	storetool remove "$ROOT/a:b"
	silent storetool list "$ROOT/a:b"
	silent storetool files "$ROOT"
}

@test "files and directories get Hadoop's umask" {
	plant "$ROOT/usual"
	contains "$(ask "$ROOT/usual" GETFILESTATUS)" '"permission":"644"'
	settings fs.permissions.umask-mode=007 dfs.nameservices=test \
		"dfs.namenode.http-address.test=$TEST_NAMENODE"
	create "$ROOT/shared" x
	storetool mkdir "$ROOT/dir"
	contains "$(ask "$ROOT/shared" GETFILESTATUS)" '"permission":"660"'
	contains "$(ask "$ROOT/dir" GETFILESTATUS)" '"permission":"770"'
}

@test "a touch keeps the very same file" {
	file_id() { ask "$ROOT/claim" GETFILESTATUS | grep -o '"fileId":[0-9]*'; }
	storetool touch "$ROOT/claim"
	local first
	first=$(file_id)
	storetool touch "$ROOT/claim"
	same "$(file_id)" "$first"
}

@test "a record whose rename loses its reply is created once" {
	start_proxy --fault lose,times=1,match=op=RENAME
	run -0 create "$ROOT/record" mine
	contains "$output" "1 unanswered"
	run -2 create "$ROOT/record" other
	contains "$output" "[conflict]"
	holds "$ROOT/record" mine
	same "$(storetool list "$ROOT")" record
}

@test "a slow source keeps its one request alive" {
	make_large
	run -0 storetool put "$ROOT/large" < <(head -c 9000000 large && sleep 3 && tail -c +9000001 large)
	lacks "$output" APPEND
	holds_large "$ROOT/large"
	contains "$(ask "$ROOT/large" GETFILESTATUS)" '"replication":3'
}

@test "the doctor tells a user who may only read" {
	storetool mkdir "$ROOT"
	plant "$ROOT/file"
	HADOOP_USER_NAME=other run -5 dsver doctor "$ROOT"
	contains "$output" "failed   write"
	HADOOP_USER_NAME=other dsver doctor "$ROOT" --read-only
}
