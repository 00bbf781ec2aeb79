#!/usr/bin/env bats
# The shared HTTP layer, through the S3 back end.
# shellcheck disable=SC2154,SC2030,SC2031  # bats sets stderr, and runs each test in a subshell

load common

@test "throttling, resets and cut bodies are retried, and no byte comes twice" {
	start_proxy --fault status=503,nth=1 --fault reset,nth=2 --fault cut,nth=3
	reads
	same "$(requests)" 4
}

@test "retries that run out are transient, and name the object and the cause" {
	start_proxy --fault status=503
	DSVER_RETRIES=2 fails "[transient] cannot read $ROOT/file: SlowDown: Injected" get "$ROOT/file"
	same "$(requests)" 3
}

@test "throttling that comes as a 400, as that of a bucket's KMS key does, is retried" {
	start_proxy --fault status=400:ThrottlingException,nth=1 \
		--fault status=400:KMS.ThrottlingException,nth=2
	reads
	same "$(requests)" 3
}

@test "a refusal is final" {
	start_proxy --fault status=403:AccessDenied
	fails "[denied] cannot list $ROOT: AccessDenied" list "$ROOT"
	same "$(requests)" 1
}

@test "an unreachable server gets half the retries, and no write to it is in doubt" {
	DSVER_RETRIES=4 AWS_ENDPOINT_URL=http://127.0.0.1:1 fails "[transient]" touch "$ROOT/new"
	same "$(grep -c ' -> ' <<<"$stderr")" 3
	lacks "$stderr" unanswered
}

@test "a stalled connection times out and is retried" {
	start_proxy --fault stall,nth=1
	DSVER_TIMEOUT=500ms run storetool get "$ROOT/file"
	contains "$output" "the server was silent"
	contains "$output" hello
}

@test "only writes without a clear answer are counted as unanswered" {
	start_proxy --fault status=503,nth=1 --fault lose,nth=2 --fault status=500,nth=3
	run -0 storetool touch "$ROOT/new"
	contains "$output" "2 unanswered"
	start_proxy --fault lose,nth=1
	run -0 storetool get "$ROOT/file"
	lacks "$output" unanswered
}

@test "a write lost on a kept connection is not resent behind our back" {
	start_proxy --fault 'lose,nth=1,match=^PUT'
	DSVER_RETRIES=0 fails "[transient]" copy "$ROOT/copy" "$ROOT/file"
	contains "$stderr" "1 unanswered"
	same "$(requests ^PUT)" 1
}

@test "Retry-After is obeyed, and a signal ends the wait" {
	canned busy 429 "" "Retry-After: 60"
	start_proxy --fault reply=busy,nth=1
	storetool get "$ROOT/file" 2>log &
	eventually grep -q 429 log
	sleep 0.3
	kill "$!"
	wait "$!" || true
	contains "$(<log)" "[interrupted]"
	same "$(requests)" 1
}

@test "a signal abandons a read, but lets a write have its answer" {
	start_proxy --fault 'hold=read,match=^GET' --fault 'hold=write,match=^PUT'
	storetool touch "$ROOT/new" &
	local writer=$!
	storetool get "$ROOT/file" 2>log &
	eventually test -e read.held -a -e write.held
	kill "$writer" "$!"
	wait "$!" || true
	contains "$(<log)" "[interrupted]"
	touch write
	wait "$writer"
}

@test "a certificate must come from a known authority and name the host" {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem 2>/dev/null
	start_proxy --tls ca.pem key.pem
	fails "[failed] cannot read $ROOT/file: SSL certificate" get "$ROOT/file"
	same "$(grep -c ' -> ' <<<"$stderr")" 1
	export AWS_CA_BUNDLE=$PWD/ca.pem
	AWS_ENDPOINT_URL=${PROXY_URL/127.0.0.1/localhost} fails "[failed]" get "$ROOT/file"
	same "$(requests)" 0
	reads
}

@test "a redirect is not followed, so no credential reaches another host" {
	canned moved 307 "" "Location: $MINIO/test/${ROOT##*/}/file" "x-amz-bucket-region: a.example/"
	start_proxy --fault reply=moved
	fails "HTTP status 307" get "$ROOT/file"
	lacks "$stderr" "$MINIO"
	same "$(requests)" 1
}

@test "no secret is printed, even when the server echoes it" {
	export AWS_SESSION_TOKEN=session/token+value
	canned echo 400 "<Error><Code>X</Code><Message>$AWS_SESSION_TOKEN, testsecret</Message></Error>"
	start_proxy --fault reply=echo
	AWS_ENDPOINT_URL=${PROXY_URL/\/\////me:password@} fails "X: ***, ***" get "$ROOT/file"
	contains "$stderr" "GET $PROXY_URL/test/${ROOT##*/}/file -> 400"
	lacks "$stderr" password
}

@test "a bad setting is named" {
	DSVER_TIMEOUT=soon fails "[usage] cannot read $ROOT/file: DSVER_TIMEOUT" get "$ROOT/file"
	DSVER_RETRIES=-1 fails "[usage] cannot read $ROOT/file: DSVER_RETRIES" get "$ROOT/file"
	AWS_ENDPOINT_URL=host:9000 fails "[usage] AWS_ENDPOINT_URL must be" get "$ROOT/file"
}

@test "the proxy can kill a client at a request, and deliver a write late" {
	start_proxy --fault kill=pid,nth=1 --fault late=go,nth=2
	run -137 killable pid storetool touch "$ROOT/never"
	DSVER_RETRIES=0 fails "[transient]" touch "$ROOT/late"
	same "$(directly storetool list "$ROOT")" file
	touch go
	eventually test -e go.done
	same "$(storetool list "$ROOT")" "$(lines file late)"
}

# Both the proxy and the store are this test's own; only the proxy refuses.
refusing_proxy() {
	start_proxy --fault status=403:Proxied
	export AWS_ENDPOINT_URL=$MINIO
}

@test "no_proxy may name a port, and then holds for no other" {
	refusing_proxy
	local port=${MINIO##*:} list
	export http_proxy=$PROXY_URL
	for list in "127.0.0.1:$port" "a:1 , 127.0.0.1:$port b" "127.0.0.1" "*" "*:$port"; do
		no_proxy=$list reads
		NO_PROXY=$list reads
	done
	no_proxy=.localhost:$port AWS_ENDPOINT_URL=http://localhost:$port reads
	for list in "" "127.0.0.1:1" "127.0.0.1:${port}0" "other:$port" "*:1"; do
		no_proxy=$list fails Proxied get "$ROOT/file"
	done
}

@test "proxy variables from an env file work, and a bad one keeps its password" {
	refusing_proxy
	http_proxy="\"$PROXY_URL\"" fails Proxied get "$ROOT/file"
	ALL_PROXY=$PROXY_URL$'\r' fails Proxied get "$ROOT/file"
	http_proxy=$PROXY_URL no_proxy=$'"127.0.0.1"\r' reads
	http_proxy=$'\r' HTTP_PROXY=$PROXY_URL https_proxy=$PROXY_URL reads
	http_proxy=http://me:hunter2@127.0.0.1:port fails "http_proxy must be" get "$ROOT/file"
	lacks "$stderr" hunter2
}

# capped OPTION KIB COMMAND...: the sanitizers reserve terabytes of address space.
capped() (
	[[ -n ${SANITIZED-} ]] || ulimit "$1" "$2"
	exec "${@:3}"
)

@test "save, load and prune --archive fit a cap on memory" {
	mkdir tree
	head -c 6000000 /dev/urandom | split -b 30000 - tree/small
	head -c 40M /dev/urandom >tree/big
	for n in {1..7}; do head -c 9M /dev/urandom >"tree/large$n"; done
	for cap in -v:300000 -v:120000 -d:80000; do
		local within=(capped "${cap%:*}" "${cap#*:}" dsver) ds=$ROOT/ds${cap/:/}
		"${within[@]}" save "$ds" tree
		"${within[@]}" load "$ds" out -j 200
		diff -r tree out
		rm -rf out
		dsver save "$ds" tree/smallaa
		"${within[@]}" prune "$ds" --keep-last 1 --archive
	done
}

@test "the CA variables of curl and Python are heeded" {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test \
		-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem 2>/dev/null
	start_proxy --tls ca.pem key.pem
	fails SSL_CERT_FILE get "$ROOT/file"
	SSL_CERT_FILE=ca.pem reads
	CURL_CA_BUNDLE=ca.pem reads
	REQUESTS_CA_BUNDLE=ca.pem reads
	cp ca.pem "$(openssl x509 -hash -noout -in ca.pem).0"
	SSL_CERT_DIR=$PWD reads
}

@test "a proxy that wants a login is a denial" {
	start_proxy --fault status=407
	AWS_ENDPOINT_URL=https://localhost:1 https_proxy=$PROXY_URL fails "[denied]" get "$ROOT/file"
	same "$(requests)" 1
}
