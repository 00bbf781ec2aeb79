#!/usr/bin/env bats
load ../../helper
load ../../mount

setup() { mount_setup; }
teardown() { end_mount; }

holds() { [[ $(cat "$1" 2>&1) == "$2" ]]; }
is_gone() { [[ ! -e $1 ]]; }

# Names that sort between a directory and what it holds, on both sides of the edges of pages.
awkward_tree() {
	many src/a 100 && many src/a.b/c 40 && many src/z 3
	for n in {10..29}; do tree src "m$n/x=$n" "m$n.txt=$n" "m$n-/y/z=$n" "m${n}0=$n"; done
	mkdir src/empty src/a/empty src/empty.d
	tree src 'sp ace/é,x=1' private/key=2 own=3 run=4
	chmod 700 src/private && chmod 600 src/private/key src/own && chmod 755 src/run
}

@test "every name, permission and byte is as a load gives it, by listing and by path" {
	umask 022
	awkward_tree
	for layout in plain packed; do
		version=$(dsver save "$DS" src --layout "$layout")
		start_mount "$DS"
		(cd src && find . -type f | sort -R --random-source=/dev/zero) >paths
		same "$(cd mnt && xargs -d '\n' cat <../paths)" "$(cd src && xargs -d '\n' cat <../paths)"
		for absent in 0 a/0 a. m10- m10/y zz empty/x; do [[ ! -f mnt/$absent ]]; done
		same "$(described mnt)" "$(described src)"
		same "$(find mnt -printf '%i\n' | sort | uniq -d)" ""
		same "$(TZ=UTC date -r mnt/a/00007 +%FT%H.%M.%S.%3NZ)" "$version"
		refused 1 "Read-only file system" touch mnt/run
		stop_mount
	done
}

@test "a mount is a source for a save, and one version is not taken for another in its place" {
	for text in one two; do
		tree src file=$text
		dsver save "$ROOT/$text" src --version "$(on 1)" --layout packed
		dsver mount "$ROOT/$text" mnt -- dsver save "$DS" mnt --if-changed
		same "$(contents)" file=$text
	done
}

@test "a dataset that its owner has closed gives private files, and no other user gets in" {
	umask 022
	put secret
	start_mount "$DS"
	if ((EUID == 0)); then
		same "$(stat -c %a mnt mnt/data | xargs)" "755 644"
		refused 1 "data: Permission denied" \
			env -C mnt setpriv --reuid 65534 --regid 65534 --clear-groups cat data
	fi
	stop_mount
	chmod 700 "$DS"
	same "$(dsver mount "$DS" mnt -- stat -c %a mnt/data)" 600
}

@test "the version stays as it was chosen, and a signal unmounts even while a file is open" {
	put old --tag prod
	start_mount "$DS" --version prod
	put new --tag prod
	exec 7<mnt/data
	same "$(cat <&7)" old
	stop_mount
	exec 7<&-
	start_mount "$DS"
	fusermount3 -u mnt
	exits 0 "$mounter"
	mounter=
}

@test "it exits as its command did, which gets signals and can read while it cleans up" {
	put text --layout packed
	refused 42 "" dsver mount "$DS" mnt -- sh -c 'exit 42'
	refused 137 "" dsver mount "$DS" mnt -- sh -c 'kill -9 $$'
	refused 1 "cannot run absent" dsver mount "$DS" mnt -- absent
	run ! is_mounted
	same "$(cd mnt && dsver mount "$DS" . -- cat data)" text
	start_mount "$DS" -- sh -c 'trap "cat mnt/data; exit 0" TERM; touch ready; while sleep 0.05; do :; done'
	eventually test -e ready
	stop_mount
	same "$(<mount.out)" text
}

@test "what cannot be mounted is refused, with the way out" {
	old=$(put old) && put new
	dsver prune "$DS" --keep-last 1 --archive
	tree full file=1
	mkdir "$DS/inside"
	refused 3 "mkdir -p absent" dsver mount "$DS" absent -- true
	refused 4 "not empty" dsver mount "$DS" full -- true
	refused 3 "Not a directory" dsver mount "$DS" full/file -- true
	ln -s "$DS/inside" link
	refused 4 "lies in the dataset" dsver mount "$DS" link -- true
	refused 1 "'dsver load' unpacks" dsver mount "$DS" mnt --version "$old" -- true
	refused 3 absent dsver mount absent mnt --all -- true
	refused 2 "none can be chosen" dsver mount "$DS" mnt --all --version latest -- true
	refused 2 "goes after --" dsver mount "$DS" mnt true
	refused 2 "is missing" dsver mount "$DS" mnt --
	DSVER_SSH=false refused 2 "none through ssh" dsver mount "ssh://127.0.0.1$DS" mnt -- true
	start_mount "$DS"
	kill -9 "$mounter" && exits 137 "$mounter"
	mounter=
	refused 4 "fusermount3 -uz mnt" dsver mount "$DS" mnt -- true
	fusermount3 -uz mnt
	dsver mount "$DS" mnt -- true
}

@test "without /dev/fuse it points to load" {
	unshare -rm true || skip "it needs user namespaces"
	refused 1 "'dsver load'" unshare -rm sh -c 'mount -t tmpfs none /dev && dsver mount "$DS" mnt'
}

@test "a lost page fails the listing, is told once and recorded, and spares the other files" {
	many src 400
	version=$(dsver save "$DS" src --layout packed)
	read -r first page < <(tail -n 1 "$DS/.dsver/_manifests/$version.jsonl" | jq -r '"\(.first) \(.at)"')
	rm "$DS/.dsver/_objects/$page"
	start_mount "$DS"
	for _ in 1 2; do
		run ! ls mnt
		contains "$output" "Input/output error"
		refused 1 "Input/output error" cat "mnt/$first"
	done
	same "$(<mnt/00000)" 1
	same "$(grep -c '^dsver: ' mount.err)" 1
	contains "$(stored "$DS/.dsver/_claims")" damage
}

@test "a version that is pruned meanwhile gives EIO and one message" {
	for layout in plain shared packed; do
		rm -rf src "$DS" && many src 100
		dsver save "$DS" src --layout $layout
		start_mount "$DS"
		put other
		DSVER_GRACE=0s dsver prune "$DS" --keep-last 1
		for name in 00001 00050 00099; do refused 1 "Input/output error" cat mnt/$name; done
		same "$(grep -c '^dsver: ' mount.err) $(grep -c 'was removed' mount.err)" "1 1"
		stop_mount
	done
}

@test "in a history, versions and tags come and go, and a name that is used again is new" {
	put one --version "$(on 1)" --tag prod --layout packed
	tree "$DS/$(on 2)/data" file=two
	kedro custom mine
	start_mount "$DS" --all
	same "$(cat mnt/*/data/file mnt/.tags/prod/data mnt/custom/data)" twoonemine
	[[ ! -e mnt/$(on 3) && ! -e mnt/.tags/next && ! -e mnt/.dsver ]]
	put three --version "$(on 3)" --tag next
	same "$(cat "mnt/$(on 3)/data" mnt/.tags/next/data)" threethree
	same "$(ls mnt/.tags)" "$(lines latest next prod)"
	exec 7<"mnt/$(on 3)/data"
	dsver tag "$DS" prod --delete
	dsver prune "$DS" --version "$(on 1)" --force
	same "$(ls mnt)" "$(lines "$(on 2)" "$(on 3)")"
	eventually is_gone mnt/.tags/prod
	eventually is_gone "mnt/$(on 1)"

	rm -r "$DS"
	tree "$DS/$(on 2)/data" file=TWO
	put THREE --version "$(on 3)"
	eventually holds "mnt/$(on 3)/data" THREE
	eventually holds "mnt/$(on 2)/data/file" TWO
	same "$(cat <&7)" three
}

@test "a glob meets a version whose manifest is damaged, and does not take an older one" {
	put old && newest=$(put new)
	overwrite "$DS/.dsver/_manifests/$newest.jsonl" nonsense
	start_mount "$DS" --all
	found=(mnt/*/data)
	same "${found[-1]}" "mnt/$newest/data"
	refused 1 "Input/output error" cat "${found[-1]}"
	contains "$(<mount.err)" "$newest"
}

@test "a root is mounted as it is loaded, and with --all as Kedro keeps it" {
	tree src file=1
	DS=$ROOT/raw/cars.csv put old --version "$(on 1)"
	DS=$ROOT/raw/cars.csv put new --version "$(on 3)" --layout packed
	dsver save "$ROOT/images" src --version "$(on 2)" --layout shared
	dsver load -r "$ROOT" loaded --as-of 2020-01-02T12:00
	dsver mount -r "$ROOT" mnt --as-of 2020-01-02T12:00 -- diff -r loaded mnt
	DS=$ROOT/images/labels put inner --version "$(on 4)"
	refused 4 "lie in the other" dsver mount -r "$ROOT" mnt -- true
	same "$(dsver mount -r "$ROOT" mnt --all -- grep -r '' mnt | sort)" "$(lines \
		"mnt/images/$(on 2)/images/file:1" "mnt/images/labels/$(on 4)/labels:inner" \
		"mnt/raw/cars.csv/$(on 1)/cars.csv:old" "mnt/raw/cars.csv/$(on 3)/cars.csv:new")"
}

@test "a history with more lists than stay in memory is read by many programs at once" {
	for day in 2020-{01..12}-{01..25}T0{1,2}.00.00.000Z; do echo "$DS/$day/data"; done >folders
	xargs mkdir -p <folders
	while read -r folder; do echo "$folder" >"$folder/file"; done <folders
	start_mount "$DS" --all
	together 4 sh -c 'cat mnt/*/data/file mnt/*/data/file >read{}'
	for n in 1 2 3 4; do same "$(<read$n)" "$(sort folders && sort folders)"; done
}

@test "rot fails a file that is read through, though the kernel has most of it from before" {
	truncate -s 130M large
	version=$(dsver save "$DS" large --layout plain)
	file=$DS/$version/data
	touch -r "$file" time && chmod u+w "$file"
	printf rot | dd of="$file" bs=1M seek=50 conv=notrunc status=none
	touch -r time "$file"
	start_mount "$DS"
	dd if=mnt/data of=/dev/null bs=1M skip=8 status=none
	refused 1 "Input/output error" dd if=mnt/data of=/dev/null bs=1M
	contains "$(<mount.err)" "do not match its checksum"
}

@test "once rot is on record, no part of that file is served, but a sound file of its name is" {
	head -c 3000000 /dev/urandom >large
	for layout in plain shared; do
		DS=$ROOT/$layout/data
		sound=$(dsver save "$DS" large --layout plain)
		dsver save "$DS" large --layout "$layout" --rewrite
		file=$(dsver resolve "$DS" --files)
		touch -r "$file" time && chmod u+w "$file"
		printf rot | dd of="$file" conv=notrunc status=none
		touch -r time "$file"
		run -6 dsver verify "$DS"
		mkdir -p mnt
		refused 1 "do not match its checksum" dsver mount "$DS" mnt -- head -c 3 mnt/data
		dsver mount "$DS" mnt --version "$sound" -- cmp -n 3 large mnt/data
	done
}

@test "a cache in the directory that is mounted over is refused before it is made" {
	put text
	ln -s mnt link
	for cache in mnt mnt/cache link/a/b; do
		refused 2 "would hide" dsver mount "$DS" mnt --cache $cache -- true
	done
	dsver mount "$DS" mnt --cache mnt.cache -- true
}

@test "a pinned folder stands for its pinned version, even if it has not been pulled" {
	put one
	dsver pin "$DS" pinned
	put two
	same "$(dsver mount pinned mnt -- cat mnt/data)" one
	same "$(dsver mount pinned mnt --version latest -- cat mnt/data)" two
	same "$(dsver mount pinned mnt --all -- ls mnt | wc -l)" 2
}
