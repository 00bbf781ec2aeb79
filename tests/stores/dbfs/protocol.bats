#!/usr/bin/env bats
# The limits of DBFS, and what becomes of lost replies.

load common

@test "a small file is one request, and a larger one goes in blocks of 1 MiB" {
	noise small 0 700000
	noise large 9 1
	start_proxy
	storetool put "$ROOT/small" <small
	same "$(requests) $(requests /put)" "1 1"
	forget_requests
	storetool put "$ROOT/large" <large
	same "$(requests /add-block) $(requests)" "10 13"
	holds "$ROOT/large" large
	forget_requests
	holds "$ROOT/small" small
	same "$(requests)" 1
}

@test "a block whose reply is lost is not sent again: the file starts anew" {
	noise file 9
	start_proxy --fault 'lose,nth=3,match=/add-block'
	dsver save "$DS" file
	same "$(requests /create) $(requests /add-block)" "2 12"
	dsver load "$DS" - | cmp - file
}

@test "a block that arrives late cannot reach the file that was started anew" {
	noise file 2
	start_proxy --fault "late=$PWD/now,nth=2,match=/add-block"
	storetool put "$ROOT/file" <file
	touch now
	eventually test -e now.done
	holds "$ROOT/file" file
}

@test "a long pipe cannot start anew, so it fails as worth retrying and leaves no version" {
	noise file 9
	start_proxy --fault 'lose,nth=3,match=/add-block'
	refused 7 "cannot write dbfs:/" dsver save "$DS" - < <(cat file)
	same "$(requests /add-block)" 3
	refused 3 "" dsver resolve "$DS"
}

@test "a throttled block was not taken, and is sent again" {
	noise file 2
	start_proxy --fault 'status=429,nth=2,match=/add-block'
	storetool put "$ROOT/file" <file
	same "$(requests /create) $(requests /add-block)" "1 3"
	holds "$ROOT/file" file
}

@test "a file of the wrong size is noticed after closing, and written again" {
	noise file 2
	reply swallowed 200 '{}'
	start_proxy --fault "reply=$PWD/swallowed,nth=2,match=/add-block"
	storetool put "$ROOT/file" <file
	same "$(requests /create)" 2
	holds "$ROOT/file" file
}

@test "a lost reply to close costs no second upload, and an expired handle does" {
	noise file 2
	start_proxy --fault 'lose,nth=1,match=/close'
	storetool put "$ROOT/file" <file
	same "$(requests /create)" 1
	reply expired 404 '{"error_code": "RESOURCE_DOES_NOT_EXIST"}'
	start_proxy --fault "reply=$PWD/expired,nth=2,match=/add-block"
	storetool put "$ROOT/file" <file
	same "$(requests /create)" 2
	holds "$ROOT/file" file
}

@test "a file that is replaced between two pieces of a read is not passed off as whole" {
	noise file 2 5
	noise shorter 1 5
	storetool put "$ROOT/file" <file
	start_proxy --fault "hold-reply=$PWD/go,nth=2,match=/read"
	storetool get "$ROOT/file" >out 2>errors 3>&- &
	eventually test -e go.held
	directly storetool put "$ROOT/file" <shorter
	touch go
	wait $! && fail "the read succeeded"
	contains "$(<errors)" "cannot read"
}

@test "a partial delete is repeated to its end, outside the retry budget" {
	seq -f 'd/%g' 350 | storetool seed "$ROOT"
	start_proxy
	DSVER_RETRIES=0 storetool remove "$ROOT/d"
	same "$(replies 503) $(requests)" "3 4"
	silent storetool list "$ROOT"
}

@test "work beyond the rate limit waits as it is told, and gets done" {
	start_proxy
	seq 70 | DATABRICKS_TOKEN=dapi-metered-token storetool seed "$ROOT"
	at_most "$(replies 429)" 40
	same "$(requests '/put 200 ')" 70
}

@test "all of DBFS cannot be removed" {
	plant "$ROOT/file"
	refused 2 "refusing to remove all of DBFS" storetool remove dbfs:/
	storetool exists "$ROOT/file"
}

@test "a shared save asks for each object when their listing times out" {
	mkdir in && seq 12 | split -l 1 - in/
	dsver save "$DS" in --layout shared
	start_proxy --fault 'status=504,match=^GET \S*/list\S*_objects'
	DSVER_RETRIES=0 dsver save "$DS" in
	same "$(requests '_objects 504 ')" 1
	stop_proxy
	dsver load "$DS" out
	diff -r in out
}
