#!/usr/bin/env bats
# What makes the tarball portable. tests/portable/check runs this, on minio-tls.
load ../helper
load ../mount
load ../slow/common

setup() {
	if [[ $BATS_TEST_DESCRIPTION == *mounts* ]]; then mount_setup; else standard_setup; fi
	unpacked="$BUILD/any folder"
	programs=("$unpacked/bin/dsver" "$unpacked"/lib/dsver/*)
	tree data a=1 é/b=2
}

teardown() { end_mount; }

# on_system FILE COMMAND...: runs it where /etc has nothing but the server's root, as FILE.
on_system() {
	rm -rf etc && install -D "$TLS_ROOT" "etc/${1#/etc/}"
	env -u SSL_CERT_FILE unshare -rm sh -c 'mount --bind etc /etc && exec "$@"' - "${@:2}"
}

@test "it asks the host for glibc 2.28, and for nothing else" {
	newest=$(readelf -VW "${programs[@]}" | grep -oP 'Name: GLIBC_\K\S+' | sort -uV | tail -n 1)
	same "$(lines "$newest" 2.28 | sort -V | tail -n 1)" 2.28
	contains "$newest" 2.
	for library in $(readelf -d "${programs[@]}" | grep -oP 'Shared library: \[\K[^]]+' | sort -u); do
		[[ -e $unpacked/lib/dsver/$library || $library =~ ^(lib(c|m|dl|rt|pthread|resolv)\.so|ld-linux) ]] ||
			fail "$library is not in the tarball"
	done
}

@test "it saves and loads over TLS under glibc 2.28, with a password" {
	old=$(echo "$TEST_TOOLS"/portable/*/sysroot/lib64)
	on_old() { "$old/ld-2.28.so" --inhibit-cache --library-path "$old" "$unpacked/bin/dsver" "$@"; }
	export DSVER_PASSWORD=secret
	LD_DEBUG=libs LD_DEBUG_OUTPUT=loaded on_old save "$DS" data --layout encrypted
	grep -h 'calling init' loaded.* >libraries
	grep -q libcurl libraries
	same "$(grep -vF -e "$old/" -e "$unpacked/" libraries)" ""
	on_old load "$DS" copy
	diff -r data copy
}

@test "it finds the roots of Debian, Red Hat and SUSE" {
	dsver save "$DS" data
	for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem \
		/etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem; do
		on_system "$file" dsver verify "$DS"
	done
	refused 1 SSL_CERT_FILE on_system /etc/elsewhere.pem dsver verify "$DS"
}

@test "it knows no path of the machine that built it" {
	run -1 grep -rlF -e "$TEST_TOOLS" -e "$PROJECT/src" -e "$PROJECT/build" "$unpacked"
	paths=$(readelf -d "${programs[@]}" | grep -oP 'R(UN)?PATH.*\[\K[^]]+')
	same "$(grep -vxE '\$ORIGIN/?\.?' <<<"$paths")" '$ORIGIN/../lib/dsver'
}

@test "it takes its own libraries whatever LD_LIBRARY_PATH says, and libcurl only for a server" {
	mkdir others && touch others/{libcurl.so.4,libcrypto.so.3,libssl.so.3}
	LD_LIBRARY_PATH=$PWD/others dsver save "$DS" data
	LD_DEBUG=libs dsver save lake/data data 2>loaded
	contains "$(<loaded)" "$unpacked/bin/../lib/dsver/libcrypto"
	lacks "$(<loaded)" libcurl
}

@test "it has the manual, the completions and each library's licence" {
	same "$(find "$unpacked/share/man" -type f | wc -l)" "$(find "$PROJECT/man" -type f | wc -l)"
	test -s "$unpacked/share/bash-completion/completions/dsver"
	for package in libcurl openssl krb5 keyutils libfuse3 libarchive jansson zstd xxhash expat; do
		grep -rqi 'copyright\|licen[cs]e' "$unpacked/share/doc/dsver/$package"-*
		grep -q :// "$unpacked/share/doc/dsver/$package"-*/SOURCE
	done
}

@test "it mounts, through the host's fusermount3" {
	dsver save "$DS" data --layout packed
	# Only so does root need fusermount3, as other users do.
	strace -o trace -e trace=mount -e inject=mount:error=EPERM \
		dsver mount "$DS" mnt -- diff -r "$PWD/data" "$MNT"
	grep -q INJECTED trace
	run ! is_mounted
}

@test "the recipe for a CI job installs it" {
	recipe_text "Installing in a CI job" >recipe.sh
	TARBALL_URL=file://$TARBALL RUNNER_TEMP="$PWD/temp dir" GITHUB_PATH=path bash -e recipe.sh
	"$(<path)/dsver" save "$DS" data
}

@test "the recipe for Databricks installs it, and leaves the folders as they were" {
	install -d -m 775 usr/local/bin
	install -D "$TARBALL" Volumes/main/default/tools/dsver.tar.gz
	recipe_text "Installing on Databricks" | sed -E 's,/(Volumes|usr/local),.&,g' >init.sh
	bash init.sh
	usr/local/bin/dsver save "$DS" data
	same "$(stat -c %a usr/local/bin)" 775
}
