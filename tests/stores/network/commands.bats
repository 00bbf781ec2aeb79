#!/usr/bin/env bats
# What the commands promise on a store that is reached over HTTP. tests/run has it as a part.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and runs each test in a subshell

load ../../helper
load ../../proxy

teardown() { stop_proxy; }

# How Spark spells the partition k = "12:30/x%".
PARTITION='k=12%3A30%2Fx%25'

# seed_hourly DATASET COUNT: versions as Kedro writes them, from the start of 2020.
seed_hourly() {
	seq -f '2020-01-01 UTC + %g hours' 0 $(($2 - 1)) |
		date -u -f - "+%FT%H.%M.%S.000Z/${1##*/}" | storetool seed "$1"
}

# cost DATASET VERSION: prints how many requests it takes to find that this is the latest.
cost() {
	forget_requests
	same "$(dsver resolve "$1")" "$2" && requests
}

@test "the latest of 501 versions takes about as many requests as the latest of 1" {
	seed_hourly "$ROOT/one" 1
	seed_hourly "$ROOT/many" 501
	start_proxy
	local one many
	one=$(cost "$ROOT/one" "$(on 1)")
	many=$(cost "$ROOT/many" 2020-01-21T20.00.00.000Z)
	echo "# dormant: $one requests for 1 version, $many for 501" >&3
	# Nothing is recent, so the search may take a second round of six listings.
	at_most "$many" $((one + 6))
	one=$(cost "$ROOT/one" "$(DS=$ROOT/one put new)")
	many=$(cost "$ROOT/many" "$(DS=$ROOT/many put new)")
	echo "# in use: $one requests for a short history, $many for a long one" >&3
	at_most "$many" $((one + 2))
}

@test "missing, denied, throttled and unreachable each have their exit status" {
	put text
	export DSVER_RETRIES=1
	refused 3 "no such dataset: $ROOT/absent" dsver resolve "$ROOT/absent"
	refused 3 "no version or tag $(on 1)" dsver load "$DS" - --version "$(on 1)"
	local answer
	for answer in 403:AccessDenied=5 429=7 503=7; do
		start_proxy --fault "status=${answer%=*}"
		refused "${answer#*=}" "$DS" dsver resolve "$DS"
		refused "${answer#*=}" "$DS" put more
	done
	local nowhere=${!proxy_variable/":${PROXY_URL##*:}"/:1}
	refused 7 connect env "$proxy_variable=$nowhere" dsver resolve "$DS"
	refused 7 connect env "$proxy_variable=$nowhere" dsver save "$DS" - <<<more
}

@test "a missing setting is named" {
	case $ROOT in
	s3:*)
		unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
		refused 5 AWS_ACCESS_KEY_ID dsver resolve "$DS"
		;;
	hdfs:*)
		HADOOP_CONF_DIR=$PWD refused 2 fs.defaultFS dsver resolve hdfs:///data
		;;
	gs:*)
		export CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=$TEST_UPSTREAM
		unset STORAGE_EMULATOR_HOST
		refused 5 GOOGLE_APPLICATION_CREDENTIALS dsver resolve "$DS"
		;;
	dbfs:*)
		unset DATABRICKS_TOKEN
		refused 5 DATABRICKS_TOKEN dsver resolve "$DS"
		;;
	*)
		unset AZURE_STORAGE_ACCOUNT AZURE_STORAGE_SERVICE_ENDPOINT
		refused 2 AZURE_STORAGE_ACCOUNT dsver resolve az://test/data
		;;
	esac
}

@test "Spark's partition names survive a save, a commit and a load" {
	tree in "$PARTITION/part-0=old" "k=a%20b+c/part-0=kept"
	dsver save "$DS" in
	local job version
	job=$(dsver begin "$DS")
	plant "$job/$PARTITION/part-1" new
	plant "$job/_SUCCESS" ""
	version=$(dsver commit "$job" --overwrite-partitions)
	same "$(contents | grep -v _SUCCESS)" "$(lines "$PARTITION/part-1=new" k=a%20b+c/part-0=kept)"
	same "$(storetool get "$DS/$version/data/$PARTITION/part-1")" new
	dsver verify "$DS" --all
}

@test "a job's commit moves no staged bytes, or reads them once if the server cannot copy" {
	tree in "$PARTITION/part-0=by a task"
	local tasked written job
	tasked=$(dsver begin "$DS")
	dsver save "$tasked" in --task one
	written=$(dsver begin "$DS")
	plant "$written/$PARTITION/part-0" "by an engine"
	plant "$written/_SUCCESS" ""
	start_proxy
	for job in "$tasked" "$written"; do dsver commit "$job"; done
	# On HDFS the bytes would pass the proxy by, but each transfer starts with a request here.
	if has renames; then
		same "$(requests '/part-0\?op=(OPEN|CREATE)')" 0
		same "$(requests 'op=RENAME&destination=[^ ]*part-0')" 2
	elif ! has copies; then
		# A task's files are staged in _files, under names of dsver's choosing.
		same "$(requests '^GET [^ ]*/(dbfs/read\?|fs/files/)[^ ]*(_files|part-0)')" 2
	elif [[ $ROOT == gs:* ]]; then
		same "$(requests '^GET /download/[^ ]*(_files|part-0)|^POST /upload/[^ ]*part-0')" 0
		same "$(requests '^POST [^ ]*/rewriteTo/[^ ]*part-0[^ ]* 200 0 ')" 2
	else
		same "$(requests '^(GET .*/part-0 |PUT .*/part-0 [0-9]+ [1-9])')" 0
		same "$(requests '^PUT .*/part-0 20[02] 0 ')" 2
	fi
	same "$(contents --version latest~1)" "$PARTITION/part-0=by a task"
	contains "$(contents)" "$PARTITION/part-0=by an engine"
}

@test "resolve --path keeps the spelling that Spark was given, and encodes nothing" {
	local top
	case $ROOT in
	s3:*) top=s3a://test ;;
	hdfs:* | gs:* | dbfs:*) top=$TEST_ROOT ;;
	*) top=abfss://test@$AZURE_STORAGE_ACCOUNT.dfs.core.windows.net ;;
	esac
	local version name='a b%20c'
	version=$(DS=$ROOT/$name put text)
	local dataset=$top/${ROOT##*/}/$name
	same "$(dsver resolve "$dataset/" --path)" "$dataset/$version/$name"
	same "$(storetool get "$dataset/$version/$name")" text
}

@test "a write that is answered with a 200 and an error is not believed, in any store's form" {
	local form version
	printf '200\n\n<Error><Code>InternalError</Code></Error>' >xml
	printf '200\n\n{"error":{"code":500,"message":"no"}}' >google
	printf '200\n\n{"error_code":"INTERNAL_ERROR"}' >databricks
	printf '200\n\n{"RemoteException":{"message":"no"}}' >hadoop
	printf '200\nContent-Type: text/html\n\n<html>Sign in</html>' >page
	for form in xml google databricks hadoop page; do
		start_proxy --fault "reply=$form,match=^(PUT|POST) (?!.*oauth2)"
		DSVER_RETRIES=0 run -2 plant "$ROOT/file"
		DSVER_RETRIES=0 run -2 storetool mkdir "$ROOT/dir"
	done
	tree in precious=1
	start_proxy --fault 'error-in-200,nth=1,match=^(PUT|POST) [\s\S]*precious'
	version=$(dsver save "$DS" in)
	same "$(requests 'error-in-200$')" 1
	dsver load "$DS" out --version "$version"
	diff -r in out
}

@test "an error in a 200 passes for no file and no listing, but a file may hold an error's text" {
	local text='{"error_code":"INTERNAL_ERROR"}'
	plant "$ROOT/file" "$text"
	printf '200\nContent-Type: application/json\n\n%s' "$text" >reply
	start_proxy --fault reply=reply,nth=1,match=^GET
	same "$(storetool get "$ROOT/file")" "$text"
	same "$(requests 'reply$')" 1
	start_proxy --fault reply=reply,match=^GET
	DSVER_RETRIES=0 refused 2 "[transient]" storetool list "$ROOT"
}

@test "a limit on the rate holds for a file in parts, both ways" {
	head -c 9M /dev/urandom >large
	export DSVER_LIMIT_RATE=20M
	lasts_at_least 300 dsver save "$DS" large
	lasts_at_least 300 dsver load "$DS" out
	cmp large out
}
