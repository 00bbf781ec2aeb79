#!/usr/bin/env bats
# Spellings and failures, which DBFS and volumes have in common.

load common

@test "dbfs: takes one slash or three, in any case, and is printed as Spark wants it" {
	local place version
	for place in "$IN_DBFS" "$IN_VOLUME"; do
		version=$(echo x | dsver save "$place/data" -)
		same "$(dsver resolve "dbfs://${place#dbfs:}//data/" --path)" "$place/data/$version/data"
		same "$(dsver resolve "DBFS:${place#dbfs:}/data")" "$version"
	done
}

@test "a location that cannot be right is refused without a request" {
	start_proxy
	refused 2 "names no host" dsver resolve dbfs://mnt/data
	refused 2 "names no volume" dsver resolve dbfs:/Volumes/main/default
	refused 2 '".."' dsver resolve dbfs:/a/../data
	same "$(requests)" 0
}

@test "missing is 3 and denied is 5" {
	echo x >file
	local place
	for place in "$IN_DBFS" "$IN_VOLUME"; do
		refused 3 "" dsver resolve "$place/data"
		dsver save "$place/data" file
		DATABRICKS_TOKEN=dapi-reader-token dsver load "$place/data" - | cmp - file
		DATABRICKS_TOKEN=dapi-reader-token refused 5 "PERMISSION_DENIED" dsver save "$place/data" - <<<y
		DATABRICKS_TOKEN=dapi-unknown-token refused 5 "" dsver resolve "$place/data"
	done
	refused 3 "main.default.none' does not exist" dsver save "$(in_volume none)/data" file
}

@test "a denial says what to try next" {
	DATABRICKS_TOKEN=dapi-unknown-token refused 5 "for this workspace" dsver resolve "$DS"
	reply disabled 403 '{"error_code": "PERMISSION_DENIED", "message": "Public DBFS root is disabled."}'
	start_proxy --fault "reply=$PWD/disabled"
	refused 5 "use a volume" dsver resolve "$IN_DBFS/data"
	start_proxy --fault status=403
	refused 5 "READ VOLUME" dsver resolve "$IN_VOLUME/data"
	refused 5 "does not serve mount points" dsver resolve dbfs:/mnt/lake/data
}

@test "throttled and unreachable are 7" {
	export DSVER_RETRIES=1
	reply busy 400 '{"error_code": "BAD_REQUEST", "message": "RPC token bucket limit has been exceeded"}'
	local place
	for place in "$IN_DBFS" "$IN_VOLUME"; do
		DATABRICKS_HOST=http://127.0.0.1:1 refused 7 "cannot list" dsver resolve "$place/data"
		start_proxy --fault status=429
		refused 7 "429" dsver resolve "$place/data"
		start_proxy --fault "reply=$PWD/busy"
		refused 7 "token bucket" dsver resolve "$place/data"
		stop_proxy
	done
}

@test "a redirect is not followed, and a web page is neither an answer nor a missing dataset" {
	reply redirect 302 "" "Location: $DATABRICKS_HOST/login.html?error=private-link-validation-error"
	reply page 200 "<html></html>" "Content-Type: text/html"
	reply lost-page 404 "<html></html>" "Content-Type: text/html"
	local place page
	start_proxy --fault "reply=$PWD/redirect"
	refused 5 "Private Link" dsver resolve "$IN_DBFS/data"
	for page in page lost-page; do
		start_proxy --fault "reply=$PWD/$page"
		for place in "$IN_DBFS" "$IN_VOLUME"; do
			refused 1 "web page" dsver resolve "$place/data"
			refused 2 "web page" plant "$place/file"
		done
	done
}

@test "the latest of 501 versions costs as many requests as the latest of 1" {
	local place few
	start_proxy
	for place in "$IN_DBFS" "$IN_VOLUME"; do
		echo x | directly dsver save "$place/data" -
		forget_requests
		dsver resolve "$place/data"
		few=$(requests)
		seq -f '2020-01-01T00.00.00.%03gZ/data' 500 | directly storetool seed "$place/data"
		forget_requests
		dsver resolve "$place/data"
		same "$(requests)" "$few"
	done
}

@test "throttling is outwaited for longer than other faults" {
	reply busy 429 '{}' 'Retry-After: 1'
	start_proxy --fault "reply=$PWD/busy,times=10"
	plant "$ROOT/file"
	same "$(replies 429)" 10
}
