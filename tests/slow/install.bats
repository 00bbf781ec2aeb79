#!/usr/bin/env bats
# Building and installing outside the checkout, and then the main job as cron would run it.
# needs: libcurl libcurl
load ../helper

setup() {
	standard_setup
	unset MAKEFLAGS MAKELEVEL
	release=$(sed -n 's/^VERSION = //p' "$PROJECT/Makefile")
	# The folders of bats are closed to other users.
	place=$(mktemp -d)
	chmod 777 "$place"
	cd "$place" || return
}

teardown() { rm -rf "$place"; }

project() { make -s -C "$PROJECT" BUILD="$BUILD" "$@"; }

# Leaves out BUILD, which make would take from the environment.
build() { env -u BUILD make -s -j "$(nproc)" "$@"; }

# as_cron BIN_DIR SCRIPT
as_cron() {
	local user=()
	((EUID)) || user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	"${user[@]}" env -i "PATH=$1:/usr/bin:/bin" sh -ec "$2"
}

# works BIN_DIR
works() {
	same "$(as_cron "$1" 'dsver --version')" "dsver $release"
	as_cron "$1" '
		mkdir -p é/ü && echo one >é/ü/file
		dsver save lake/data é && echo two >é/ü/file && dsver save lake/data é
		dsver prune lake/data --keep-last 1 --archive && dsver load lake/data copy
		dsver verify lake/data --all' >out 2>err
	same "$(<copy/ü/file) $(wc -l <out) $(<err)" "two 4 "

	rows 1 >first && rows 2 >second
	chmod a+r first second
	as_cron "$1" '
		dsver save lake/dump first --layout packed
		dsver save lake/dump second
		dsver load lake/dump first.copy --version latest~1
		dsver load lake/dump second.copy
		dsver verify lake/dump --all' >out 2>err
	same "$(<err)" ""
	cmp first first.copy
	cmp second second.copy
	at_most "$(DS=lake/dump stored_bytes)" $(($(wc -c <first) / 4))
}

@test "the tarball builds without a warning under clang, installs, works and uninstalls" {
	project dist
	tar -xzf "$BUILD/dsver-$release.tar.gz"
	# Unlike gcc's, clang's warnings do not depend on the optimiser.
	build -C "dsver-$release" install CC=clang CFLAGS='-O0 -Werror' LDFLAGS=-s PREFIX=/opt/x DESTDIR="$PWD/root"
	works "$PWD/root/opt/x/bin"
	readelf -p .comment root/opt/x/bin/dsver | grep -q clang
	same "$(find root -path '*/man/man?/*' | wc -l)" "$(find "$PROJECT/man" -type f | wc -l)"
	build -C "dsver-$release" uninstall PREFIX=/opt/x DESTDIR="$PWD/root"
	silent find root -type f
}

@test "the Debian package names its libraries, installs, works and is hardened" {
	project deb
	package=$BUILD/dsver_${release}_$(dpkg --print-architecture).deb
	depends=$(dpkg-deb --field "$package" Depends)
	# libcrypto comes in libssl's package.
	for library in libcurl libjansson libarchive libzstd libxxhash zlib libssl libexpat; do
		contains "$depends" "$library"
	done
	# The functions that are called would allow a much older one.
	grep -qE 'libcurl[^ ]* \(>= 7[.]76\)' <<<"$depends"
	# With a copy of the system's list of packages, dpkg checks those dependencies too.
	mkdir -p root/var/lib/dpkg/{info,updates}
	cp /var/lib/dpkg/status root/var/lib/dpkg/
	PATH=$PATH:/usr/sbin dpkg --root=root --force-not-root --no-triggers --log=log \
		--install "$package" 2>warnings
	works "$PWD/root/usr/bin"
	test -f root/usr/share/man/man1/dsver.1.gz
	readelf -d --dyn-syms -W root/usr/bin/dsver >elf
	for hardening in BIND_NOW PIE __stack_chk_fail printf_chk; do
		grep -q "$hardening" elf
	done
}

@test "a clone builds, shows its demo, installs, works and follows a change of VERSION" {
	git -c safe.directory='*' clone -q "file://$PROJECT" clone
	build -C clone demo install PREFIX="$PWD/prefix" CFLAGS=-O0 >shown
	taken() { awk -v name="$1/orders.csv" '$4 == name { print $1 }' shown; }
	at_most "$(taken packed)" $(($(taken plain) / 10))
	works "$PWD/prefix/bin"
	silent git -C clone status --short

	for version in 99.0.0 "$release"; do
		build -C clone VERSION="$version" CFLAGS=-O0
		same "$(clone/build/dsver --version)" "dsver $version"
		grep -qF "dsver/$version" clone/build/dsver
	done
}

@test "make names a library that is too old" {
	lines 'Name: libcurl' 'Description: old' 'Version: 7.75.0' >libcurl.pc
	PKG_CONFIG_PATH=$PWD run -2 project libraries
	contains "$output" "libcurl >= 7.76"
}

@test "the HTTP tests pass with conda-forge's libcurl" {
	# Only our programs get it: the servers and the tests' own tools keep the system's.
	mkdir -p build/tests
	for program in dsver tests/storetool tests/unit-tests; do
		lines '#!/bin/sh' "LD_LIBRARY_PATH=$TEST_TOOLS/libcurl/lib exec '$BUILD/$program' \"\$@\"" >"build/$program"
		chmod +x "build/$program"
	done
	LD_LIBRARY_PATH=$TEST_TOOLS/libcurl/lib ldd "$BUILD/dsver" | grep -q "$TEST_TOOLS/libcurl/lib/libcurl"
	env -i PATH="${PATH#*bats-core:}" TEST_TOOLS="$TEST_TOOLS" BUILD="$PWD/build" "$PROJECT/tests/run" \
		minio:conformance,tests/stores/minio/http.bats,tests/stores/minio/protocol.bats 3>&-
}
