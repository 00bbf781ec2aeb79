#!/usr/bin/env bats
# Named certificates are all that is trusted, for a server and for a proxy.
load common

# certify NAME: a root that is also the certificate of 127.0.0.1, as a file and as a directory.
certify() {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$1" \
		-addext subjectAltName=IP:127.0.0.1 -keyout "$1.key" -out "$1.pem" 2>/dev/null
	mkdir "$1" && cp "$1.pem" "$1" && openssl rehash "$1"
}

@test "any setting for roots may name a directory, and is named when its roots do not do" {
	certify own && certify other && mkdir empty
	start_proxy --tls own.pem own.key
	REQUESTS_CA_BUNDLE=own reads
	AWS_CA_BUNDLE=own reads
	REQUESTS_CA_BUNDLE=other fails "REQUESTS_CA_BUNDLE names other" get "$ROOT/file"
	REQUESTS_CA_BUNDLE=empty fails "openssl rehash" get "$ROOT/file"
	AWS_CA_BUNDLE=other.pem SSL_CERT_FILE=own.pem fails "setting names other.pem" get "$ROOT/file"
}

@test "the system's roots are not looked at once others are named" {
	certify own && certify other
	start_proxy --tls own.pem own.key
	local setting
	for setting in {REQUESTS_CA_BUNDLE,SSL_CERT_FILE,AWS_CA_BUNDLE}=other{,.pem}; do
		ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 refused 2 certificate \
			env "$setting" strace -f -o trace -e trace=%file storetool get "$ROOT/file"
		contains "$(<trace)" other
		lacks "$(<trace)" /ssl/certs
	done
}

@test "named roots vouch for an https proxy" {
	certify own && certify other
	start_proxy --tls own.pem own.key
	export AWS_ENDPOINT_URL=$MINIO http_proxy=$PROXY_URL no_proxy='' NO_PROXY=''
	SSL_CERT_FILE=other.pem fails certificate get "$ROOT/file"
	same "$(requests)" 0
	SSL_CERT_FILE=own.pem reads
	AWS_CA_BUNDLE=own reads
	same "$(requests '^GET http://')" 2
}
