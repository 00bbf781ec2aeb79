#!/usr/bin/env bats
# An object is read as it is stored, whether the server would decompress it or compress it.
load common

@test "gzip is accepted, so that R2 does not decompress an object" {
	start_proxy --fault 'status=400,match=\A(?![\s\S]*^accept-encoding: gzip$)'
	reads
	storetool exists "$ROOT/file"
}

@test "a server that compresses a reply on the way is asked again, without gzip" {
	canned squeezed 200 xx 'Content-Encoding: gzip' 'ETag: W/"1"'
	start_proxy --fault 'reply=squeezed,match=^accept-encoding: gzip'
	DSVER_RETRIES=0 reads
	DSVER_RETRIES=0 storetool exists "$ROOT/file"
	same "$(requests 'reply$')" 2
}
