# shellcheck shell=bash
# What the tests of the S3 back end share. The proxy plays whatever MinIO cannot.

load ../../helper
load ../../proxy
load ../../servers/lib/s3

setup() {
	standard_setup
	export STORETOOL_VERBOSE=1 MINIO=$AWS_ENDPOINT_URL
	plant "$ROOT/file" hello
}

teardown() { stop_proxy; }

# fails PART COMMAND...: storetool fails so.
fails() { refused 2 "$1" storetool "${@:2}"; }

# Reads the file that setup wrote.
reads() { same "$(storetool get "$ROOT/file")" hello; }

# canned FILE STATUS BODY [HEADER...]: for the proxy's fault "reply".
canned() { { printf '%s\n' "$2" "${@:4}" "" && printf %s "$3"; } >"$1"; }

# Just over one part.
make_large() { head -c 9000000 /dev/urandom >large; }

holds_large() { storetool get "$1" | cmp - large; }

# The keys of the unfinished uploads below $ROOT.
uploads() {
	local reply
	reply=$(s3_request "$MINIO/test?uploads=") || return
	contains "$reply" ListMultipartUploadsResult || return
	grep -oP "(?<=<Key>${ROOT##*/}/)[^<]*" <<<"$reply" | sort
}

# new_bucket [NAME]: prints its name.
new_bucket() {
	local name=${1:-${ROOT##*/}}
	s3_request -X PUT "$MINIO/$name" && echo "$name"
}
