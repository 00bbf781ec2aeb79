#!/usr/bin/env bats
# Which roots vouch for a server, and what connecting costs. With one job, the 250 files take
# three connections at least.

load ../../helper

setup_file() {
	mkdir "$BATS_FILE_TMPDIR/tree"
	seq 250 | split -l 1 - "$BATS_FILE_TMPDIR/tree/"
	"$BUILD/dsver" save "$SAVED_TEST_ROOT/files" "$BATS_FILE_TMPDIR/tree"
}

SYSTEM=/etc/ssl/certs/ca-certificates.crt

connections() { cut -d ' ' -f 1 "$TLS_LOG" | sort -u | wc -l; }

# opens FILE: verifies the files, and prints how often that opened FILE.
opens() {
	: >"$TLS_LOG"
	ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 strace -f -o trace -e trace=openat \
		dsver verify "$SAVED_TEST_ROOT/files" -j 1 >/dev/null || return
	at_most 3 "$(connections)" || return
	grep -c "\"$1\"" trace || true
}

is_refused() { refused 1 certificate dsver verify "$SAVED_TEST_ROOT/files"; }

hashed_dir() { mkdir dir && cp "$TLS_ROOT" "dir/$(openssl x509 -hash -noout -in "$TLS_ROOT").0"; }

@test "a root that was appended to the system's is found without libcurl reading them all" {
	same "$(opens "$SSL_CERT_FILE")" 1
	same "$(AWS_CA_BUNDLE=$SSL_CERT_FILE opens "$SSL_CERT_FILE")" 1
}

@test "a root amid many has libcurl read them for one connection only" {
	cat "$SYSTEM" "$TLS_ROOT" "$SYSTEM" >amid.pem
	same "$(SSL_CERT_FILE=amid.pem opens amid.pem)" 2
	same "$(AWS_CA_BUNDLE=amid.pem opens amid.pem)" 2
}

@test "a hashed directory spares the file of roots" {
	hashed_dir
	same "$(SSL_CERT_FILE='' SSL_CERT_DIR=dir opens "$SYSTEM")" 0
	same "$(SSL_CERT_FILE=$SYSTEM SSL_CERT_DIR=dir opens "$SYSTEM")" 1
}

@test "no root counts that the settings leave out" {
	SSL_CERT_FILE='' is_refused
	SSL_CERT_FILE=$SYSTEM is_refused
	hashed_dir
	AWS_CA_BUNDLE=$SYSTEM SSL_CERT_DIR=dir is_refused
}

@test "a root of the same name, with another key, vouches for nothing" {
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
		-subj "/CN=dsver test root" -keyout key.pem -out other.pem 2>/dev/null
	SSL_CERT_FILE=other.pem is_refused
}

@test "a file that also takes trust away is heeded as a whole" {
	openssl x509 -in "${TLS_ROOT%/*}/middle.pem" -addreject serverAuth -trustout >roots.pem
	cat "$SYSTEM" "$TLS_ROOT" >>roots.pem
	SSL_CERT_FILE=roots.pem is_refused
}

@test "a file of roots that is missing or damaged is named" {
	SSL_CERT_FILE=missing.pem refused 1 missing.pem dsver verify "$SAVED_TEST_ROOT/files"
	{ cat "$TLS_ROOT" && head -n 5 "$TLS_ROOT"; } >cut.pem
	SSL_CERT_FILE=cut.pem refused 1 cut.pem dsver verify "$SAVED_TEST_ROOT/files"
}


@test "a few hundred small files share a few dozen connections" {
	: >"$TLS_LOG"
	dsver load "$SAVED_TEST_ROOT/files" out
	diff -r "$BATS_FILE_TMPDIR/tree" out
	at_most "$(connections)" 40
}
