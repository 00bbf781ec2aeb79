#!/usr/bin/env bats
# Damaged and hostile records and archives, and input past the limits.
load ../../helper

# pack NAME[:TYPE:TARGET]...: a tar file with entries that tar itself would not make.
pack() {
	python3 - "$@" <<-'EOF'
		import sys, tarfile
		kinds = {"sym": tarfile.SYMTYPE, "hard": tarfile.LNKTYPE, "dev": tarfile.CHRTYPE}
		with tarfile.open("bad.tar", "w") as tar:
		    for name, kind, target in ((entry.split(":") + ["", ""])[:3] for entry in sys.argv[1:]):
		        info = tarfile.TarInfo(name)
		        info.type, info.linkname = kinds.get(kind, tarfile.REGTYPE), target
		        tar.addfile(info)
	EOF
}

# manifest ENTRIES LINE...: for the version of January 1st.
manifest() {
	mkdir -p "$DS/.dsver/_manifests" "$DS/$(on 1)/data"
	lines '{"format":1,"type":"manifest","kind":"tree","entries":'"$1}" "${@:2}" \
		>"$DS/.dsver/_manifests/$(on 1).jsonl"
}

# The sanitizers are slow, and reserve terabytes of address space.
capped() (
	if [[ -n ${SANITIZED-} ]]; then ulimit -t 200; else ulimit -t 20 -v 600000; fi
	exec "$@"
)

@test "an entry that would leave the tree is refused, and nothing is made" {
	for entries in ../escaped "$PWD/escaped" a/../../escaped "out:sym:$PWD out/escaped" \
		"up:sym:.. up/escaped" "a copy:hard:../secret" "dir/a in:sym:dir in/escaped" \
		"a:sym:b b:sym:a" null:dev "a a/b" "d/a d/up:sym:.."; do
		# shellcheck disable=SC2086
		pack $entries
		refused 1 "bad.tar" dsver save "$DS" --unpack bad.tar
		test ! -e "$ROOT"
	done
	same "$(ls -A)" bad.tar
}

@test "an archive that is cut short anywhere is refused" {
	tree src a=one "b=$(seq 500)"
	tar -b 1 -cf whole.tar -C src a b
	tar -czf whole.tgz -C src a b
	(cd src && zip -q ../whole.zip a b)
	for cut in tar:100 tar:514 tar:1024 tar:2000 tar:3584 tgz:30 tgz:600 zip:50 zip:1000; do
		head -c "${cut#*:}" "whole.${cut%:*}" >short
		refused 1 "cannot unpack short" dsver save "$DS" --unpack short
		test ! -e "$ROOT"
	done
}

@test "a hostile manifest is damage, and leads nowhere outside" {
	echo secret >secret
	for path in ../../../escaped "$PWD/secret" a//b . 'a\u0000b'; do
		manifest 1 '{"path":"'"$path"'","size":7}'
		for command in "load $DS out" "load $DS -" "verify $DS" "restore $DS --version latest" \
			"copy $DS other" "prune $DS --version $(on 1) --force --archive"; do
			# shellcheck disable=SC2086
			refused 6 "line 2" dsver $command
		done
	done
	same "$(ls -A)" secret
}

@test "a manifest that is cut short, disordered or garbled is damage, never an older version" {
	kedro 2019-01-01T00.00.00.000Z
	manifest 2 '{"path":"a","size":1}'
	refused 6 "cut short" dsver load "$DS"
	manifest 2 '{"path":"b","size":1}' '{"path":"a","size":1}'
	refused 6 "out of order" dsver load "$DS"
	manifest 1 '{"path":"a","size":-1}'
	refused 6 "does not describe a file" dsver load "$DS"
	manifest '"many"'
	refused 6 "not a record's header" dsver resolve "$DS"
}

@test "a prune deletes a link and not what it leads to, whatever the records say" {
	tree outside data=precious "$(on 4).tar.zst=precious"
	kedro "$(on 3)"
	mkdir -p "$DS/$(on 1)/data" "$DS"/.dsver/_{claims,manifests,archive}
	ln -s "$PWD/outside" "$DS/$(on 1)/data/link"
	ln -s "$PWD/outside" "$DS/$(on 2)"
	touch "$DS/.dsver/_claims/...0123456789abcdef.remove"
	echo '{"format":1,"type":"tombstone","entries":0}' >"$DS/.dsver/_manifests/...jsonl"
	echo '{"format":1,"type":"archive","entries":0,"url":"'"$PWD/outside/$(on 4).tar.zst"'"}' \
		>"$DS/.dsver/_archive/$(on 4).json"
	DSVER_GRACE=0s dsver prune "$DS" --keep-last 1
	refused 6 "cannot use the archive" dsver prune "$DS" --archived --version "$(on 4)"
	same "$(ls "$DS")" "$(on 3)"
	same "$(cat outside/*)" preciousprecious
}

@test "input past a limit is refused quickly, in little memory" {
	manifest 1
	truncate -s 20G "$DS/.dsver/_manifests/$(on 1).jsonl"
	refused 6 "over the limit of 128 KiB" capped dsver load "$DS"
	manifest 10000001
	refused 6 "more files than the limit" capped dsver load "$DS"
	pack "$(printf 'd/%.0s' {1..128})file"
	refused 1 "limit of 128 levels" capped dsver save other --unpack bad.tar
	pack "$(printf 'x%.0s' {1..3073})"
	refused 1 "limit of 3072 bytes" capped dsver save other --unpack bad.tar
	refused 2 "limit of 64 KiB" capped dsver save other bad.tar -m "$(printf 'x%.0s' {1..66000})"
	python3 -c 'import sys, tarfile
info = tarfile.TarInfo("huge")
info.size = 5 << 40
sys.stdout.buffer.write(info.tobuf())' >bad.tar
	refused 1 "limit of 4 TiB" capped dsver save other --unpack bad.tar
	test ! -e other
}

@test "links that multiply each other are refused before they fill the disk" {
	entries=(d0/file)
	for level in {1..30}; do
		entries+=("d$level/a:sym:../d$((level - 1))" "d$level/b:sym:../d$((level - 1))")
	done
	pack "${entries[@]}"
	refused 1 "limit of 1000000" capped dsver save "$DS" --unpack bad.tar
	test ! -e "$ROOT"
}

@test "a zeroed header does not pass for the end of a tar file" {
	tree src a=1 b=2 c=3
	tar -cf bad.tar -C src a b c
	dd if=/dev/zero of=bad.tar seek=2 count=1 conv=notrunc
	refused 1 "cannot unpack" dsver save "$DS" --unpack bad.tar
}

@test "a link's target, and the paths that links stand for, have limits" {
	pack "link:sym:$(printf 'x%.0s' {1..3073})"
	refused 1 "limit of 3072 bytes" capped dsver save "$DS" --unpack bad.tar
	entries=("d0/$(printf "$(printf 'x%.0s' {1..250})/%.0s" {1..11})f")
	for level in {1..7}; do entries+=("d$level/l"{0..9}":sym:../d$((level - 1))"); done
	pack "${entries[@]}"
	refused 1 "limit of 256 MiB" capped dsver save "$DS" --unpack bad.tar
	test ! -e "$ROOT"
}

@test "many links with a common prefix fit the same cap" {
	pack a a{1..60000}:sym:a
	same "$(capped dsver save "$DS" --unpack bad.tar --dry-run)" "save 60001 files, 0 B"
}
