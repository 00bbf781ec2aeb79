#!/usr/bin/env bats
# The Files API: pages, ranges, and the ways in which a large file gets into a volume.

load ../dbfs/common

@test "a file of 8 MiB is written in one request, and read in two" {
	noise file 8
	start_proxy
	storetool put "$ROOT/file" <file
	holds "$ROOT/file" file
	same "$(requests)" 3
}

@test "the parts of a large file go straight to the storage of each cloud" {
	noise file 25
	start_proxy
	local cloud
	for cloud in aws azure gcp; do
		forget_requests
		storetool put "$(in_volume $cloud)/file" <file
		same "$(requests '^PUT /storage') $(requests '^PUT /api')" "4 0"
		directly holds "$(in_volume $cloud)/file" file
	done
}

@test "where parts are refused, large files go whole through the workspace" {
	mkdir source spool
	noise source/file 17
	start_proxy
	local volume
	for volume in firewalled plain; do
		forget_requests
		TMPDIR=$PWD/spool storetool put "$(in_volume $volume)/file" <source/file
		same "$(requests '^PUT /api')" 1
		directly holds "$(in_volume $volume)/file" source/file
	done
	silent ls -A spool
	no_upload_is_left
	TMPDIR=$PWD/none refused 2 "temporary file in $PWD/none" storetool put "$(in_volume plain)/f" <source/file
}

@test "a file above 5 GiB that can only go whole is refused before it is sent" {
	truncate -s $((5 * 1024 + 1))M huge
	start_proxy
	refused 1 "above 5 GiB" dsver save "$(in_volume plain)/data" huge
	at_most "$(bytes_sent)" 100000
}

@test "a workspace that signs no URLs, or a silent storage, is tried for one file only" {
	mkdir source
	truncate -s 9M source/a source/b
	reply disabled 403 '{"error_code": "PERMISSION_DENIED"}'
	reply outside 500 '{"details": [{"reason": "FILES_API_REQUESTER_NETWORK_ZONE_UNKNOWN"}]}'
	local fault count=0
	for fault in "reply=$PWD/disabled,match=initiate-upload" \
		"reply=$PWD/outside,match=create-upload-part-urls" 'reset,match=^PUT /storage'; do
		start_proxy --fault "$fault"
		DSVER_RETRIES=0 dsver -j 1 save "$DS-$((++count))" source
		same "$(requests initiate-upload) $(requests '^PUT /api.*/[ab]\?.* 204 ')" "1 2"
	done
}

@test "a file above 5 GiB whose storage is out of reach is worth trying later" {
	truncate -s $((5 * 1024 + 1))M huge
	start_proxy --fault 'status=503,match=^PUT /storage'
	DSVER_RETRIES=0 refused 7 "cloud storage" dsver save "$DS" huge
}

@test "a part whose reply is lost, or whose URL has expired, is sent again" {
	noise file 17
	local cloud fault
	for fault in aws:lose,nth=2 aws:status=403:AccessDenied,nth=2 gcp:lose,nth=2 gcp:lose,nth=3; do
		cloud=${fault%%:*}
		start_proxy --fault "${fault#*:},match=^PUT /storage"
		storetool put "$(in_volume "$cloud")/file" <file
		same "$(requests '^PUT /storage') $(requests initiate-upload)" "4 1"
		directly holds "$(in_volume "$cloud")/file" file
	done
}

@test "a resumable upload goes on from what the storage kept, at no cost to the retries" {
	noise file 11
	start_proxy
	DSVER_RETRIES=0 storetool put "$(in_volume gcp-halting)/file" <file
	same "$(requests '^PUT /storage') $(requests '^PUT /api')" "5 0"
	directly holds "$(in_volume gcp-halting)/file" file
}

@test "a resumable upload that the storage does not confirm fails" {
	noise file 9
	reply stuck 308 "" "Range: bytes=0-8388607"
	reply unfinished 308 "" "Range: bytes=0-9437183"
	local answer
	for answer in stuck unfinished; do
		start_proxy --fault "reply=$PWD/$answer,from=2,match=^PUT /storage"
		DSVER_RETRIES=1 refused 7 "does not confirm" dsver save "$(in_volume gcp)/data" file
	done
}

@test "a lost reply to the completion starts the file anew" {
	noise file 9
	start_proxy --fault 'lose,nth=1,match=complete-upload'
	dsver save "$DS" file
	same "$(requests initiate-upload)" 2
	dsver load "$DS" - | cmp - file
}

@test "a failed upload is discarded" {
	noise file 25
	local cloud
	for cloud in aws gcp; do
		start_proxy --fault 'status=400:Refused,nth=2,match=^PUT /storage'
		refused 2 "cloud storage: Refused" storetool put "$(in_volume $cloud)/file" <file
		silent storetool files "$(in_volume $cloud)"
		no_upload_is_left
	done
}

@test "signed URLs and session tokens are not shown" {
	noise file 9
	start_proxy
	dsver -v save "$DS" file 2>log
	local token
	token=$(grep -oE -m 1 'upload=[0-9a-f]+' "$PROXY_LOG")
	contains "$(<log)" "action=complete-upload"
	lacks "$(<log)" "${token#*=}"
}

@test "reading many large files keeps within ten requests at once" {
	mkdir source
	local name
	for name in a b c; do truncate -s 41M source/$name; done
	dsver save "$DS" source
	start_proxy
	DATABRICKS_TOKEN=dapi-metered-token dsver load "$DS" copy
	same "$(replies 429)" 0
	diff -r source copy
}

@test "a file that is replaced between two ranges is not passed off as whole" {
	noise file 9
	storetool put "$ROOT/file" <file
	start_proxy --fault "hold=$PWD/go,match=^range: bytes=4194304-"
	storetool get "$ROOT/file" >out 2>errors 3>&- &
	eventually test -e go.held
	sleep 1
	directly plant "$ROOT/file"
	touch go
	wait $! && fail "the read succeeded"
	contains "$(<errors)" "changed while it was being read"
}

@test "only a missing token ends a listing, and a repeated one is an error" {
	plant "$ROOT/file"
	reply empty 200 '{"next_page_token": "00"}'
	start_proxy --fault "reply=$PWD/empty,nth=1"
	same "$(storetool list "$ROOT")" file
	start_proxy --fault "reply=$PWD/empty"
	refused 2 "goes in a circle" storetool list "$ROOT"
}

@test "versions are pruned where directories vanish with their last file" {
	DS=$(in_volume gcp)/data
	tree source a/b/file=1
	local old
	old=$(dsver save "$DS" source)
	tree source a/b/file=2
	dsver save "$DS" source
	same "$(dsver prune "$DS" --keep-last 1)" "$old"
	lacks "$(storetool list "$DS")" "$old"
}
