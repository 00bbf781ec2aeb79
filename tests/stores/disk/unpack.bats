#!/usr/bin/env bats
# Tar and zip files as people make them, and as they get damaged.
load ../../helper

unpack() { dsver save "$DS" --unpack "$@" >/dev/null; }

names() { dsver show "$DS" --files --json | jq -r 'select(.dataset == null).path' | xargs; }

@test "a flipped bit in a compressed file is refused, or harmless" {
	mkdir src
	seq 3000 >src/a
	head -c 4000 /dev/urandom >src/b
	tar -czf whole.gz -C src . && tar --zstd -cf whole.zst -C src . && (cd src && zip -q ../whole.zip a b)
	for whole in whole.*; do
		python3 - "$whole" <<-'EOF'
			import sys
			data = open(sys.argv[1], "rb").read()
			for n, at in enumerate([*range(100, len(data) - 400, len(data) // 12), len(data) - 6]):
			    open(f"flipped.{n}", "wb").write(data[:at] + bytes([data[at] ^ 4]) + data[at + 1:])
		EOF
		for flipped in flipped.*; do
			run unpack "$flipped"
			((status == 1)) || { dsver load "$DS" out --force && diff -r src out; }
		done
	done
}

@test "gzip may come in several members, with zeros after it, and a byte at a time" {
	tree src a=1 b=2
	tar -cf whole.tar -C src a b
	{ head -c 700 whole.tar | gzip && tail -c +701 whole.tar | gzip && head -c 99 /dev/zero; } >in
	dd if=in bs=1 status=none | unpack -
	same "$(contents)" "$(lines a=1 b=2)"
	echo junk >>in
	refused 1 "gzip data is damaged" unpack in
}

@test "a sparse file keeps its holes' bytes, also if it is all hole" {
	mkdir src
	truncate -s 1M src/hole src/middle
	echo data | dd of=src/middle bs=4096 seek=100 conv=notrunc status=none
	for format in gnu posix; do
		tar --format=$format -cSf in.tar -C src .
		unpack in.tar
		dsver load "$DS" out --force
		diff -r src out
	done
}

@test "the last member with a name wins, and a hard link keeps the bytes that it had" {
	tree src a=old gone=1 dir/x=1
	ln src/a src/hard
	tar -cf in.tar -C src a hard gone dir a
	rm src/a src/gone
	tree src a=newer
	ln -s dir src/gone
	tar -rf in.tar -C src a gone
	unpack in.tar
	same "$(contents)" "$(lines a=newer dir/x=1 gone/x=1 hard=old)"
	dsver verify "$DS"
	dsver run "$DS" -- dsver save {} in.tar --unpack --task t
	silent dsver diff "$DS"
}

@test "padding need not be whole blocks" {
	tree src a=1
	{ tar -b 1 -cf - -C src a && head -c 77 /dev/zero; } >in.tar
	unpack in.tar
	gzip <in.tar | unpack -
	same "$(contents)" a=1
}

@test "a zip file may follow a stub, or be marked as split" {
	tree src a=1
	(cd src && zip -q ../plain.zip a && zip -q -s 1m ../split.zip a)
	cat /bin/true plain.zip >stub.zip
	cp stub.zip adjusted.zip && zip -qA adjusted.zip
	for file in {split,stub,adjusted}.zip; do
		unpack "$file"
		unpack - <"$file"
		same "$(contents)" a=1
	done
	refused 1 "neither a tar file nor a whole zip" unpack /bin/true
}

@test "a name keeps its bytes, composed or not" {
	local decomposed=$'cafe\xcc\x81' composed=$'caf\xc3\xa9'
	tree src "$decomposed/f=1" "$composed=2"
	ln -s "$decomposed/f" src/link
	tar --format=posix -cf posix.tar -C src .
	tar -cf gnu.tar -C src .
	(cd src && zip -qry ../info.zip . && python3 -m zipfile -c ../python.zip ./*)
	for file in *.tar *.zip; do
		unpack "$file"
		same "$(names)" "$decomposed/f $composed link"
	done
}

@test "names in a legacy code page need --unpack-charset, which leaves Unicode ones alone" {
	tree src $'caf\x82=1'
	tar -cf in.tar -C src .
	(cd src && LC_ALL=C zip -qr ../in.zip .)
	for file in in.tar in.zip; do
		refused 1 --unpack-charset unpack "$file"
		unpack "$file" --unpack-charset CP437
		same "$(names)" café
	done
	tree new é=2
	tar --format=posix -cf new.tar -C new é
	(cd new && python3 -m zipfile -c ../new.zip é)
	for file in new.tar new.zip; do
		unpack "$file" --unpack-charset CP437
		same "$(names)" é
	done
	refused 2 "no character set" unpack in.tar --unpack-charset klingon
	refused 1 "is not ASCII" unpack in.tar --unpack-charset ASCII
}

@test "a link may lead through other links" {
	tree src real/deep/f=1
	ln -s real/deep src/short
	ln -s short/../deep/f src/far
	tar -cf in.tar -C src .
	unpack in.tar
	same "$(contents)" "$(lines far=1 real/deep/f=1 short/f=1)"
}

@test "a zip file within a damaged archive does not pass for the whole" {
	tree src a=1 other=2
	(cd src && zip -q in.zip a && tar -cf ../t.tar other in.zip && zip -q0 ../outer.zip in.zip other)
	printf X | dd of=t.tar bs=1 seek=257 conv=notrunc status=none
	tail -c +513 t.tar >headless.tar
	head -c -60 outer.zip >cut.zip
	(printf '!<arch>\n%60s' '' && cat src/in.zip) >lib.a
	for file in t.tar headless.tar cut.zip lib.a; do
		refused 1 "cannot unpack" unpack "$file"
	done
}

@test "a tar that needs zstd's longest window is refused with a command that works" {
	tree src a=1
	tar -cf - -C src . | zstd -q --long=31 >long.tar.zst
	refused 1 "zstd -dc --long=31 FILE | dsver save DATASET - --unpack" unpack long.tar.zst
	zstd -dc --long=31 long.tar.zst | dsver save "$DS" - --unpack
	same "$(names)" a
}
