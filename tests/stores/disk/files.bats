#!/usr/bin/env bats
# Sources and destinations on the local disk.
load ../../helper

inode() { stat -c %i "$1"; }

@test "a loop, a dangling link, a device, a pipe or a name that is not UTF-8 is named" {
	tree src sub/a=1
	for case in 'ln -s .. src/sub/bad' 'ln -s bad src/sub/bad' 'ln -s nowhere src/sub/bad' \
		'ln -s /dev/null src/sub/bad' 'mkfifo src/sub/bad' $'touch src/sub/bad\xff'; do
		eval "$case"
		refused 1 sub/bad dsver save "$DS" src
		rm src/sub/bad*
		test ! -e "$ROOT"
	done
}

@test "a source that changes while it is read fails the save" {
	tree src a=1 b=2
	hold first dsver save "$DS" - --version "$(on 1)"
	eventually is_claimed
	# A derived commit has scanned its source by the time that it waits for the earlier writer.
	dsver save "$DS" src --if-latest "$(on 1)" >out 2>err 3>&- &
	saver=$!
	eventually is_claimed derive
	echo more >>src/b
	release first
	exits 1 "$saver"
	contains "$(<err)" "src/b changed while it was being read"
	contains "$(<err)" "leave that file out with --exclude"
	same "$(dsver list-versions "$DS")" "$(on 1)"
}

@test "an unchanged file is a read-only link to its parent's, and never to the user's" {
	tree src same=1 other=2
	first=$(dsver save "$DS" src)
	tree src other=3
	second=$(dsver save "$DS" src)
	dsver load "$DS" out
	same "$(inode "$DS/$first/data/same")" "$(inode "$DS/$second/data/same")"
	same "$(stat -c %a:%h "$DS/$second/data/"{same,other} {src,out}/same | xargs)" "444:2 444:1 644:1 644:1"
}

@test "a named pipe is a stream, and its writer may come late" {
	dsver save "$DS" <(sleep 0.2 && echo piped)
	same "$(dsver load "$DS" -)" piped
}

@test "a file is loaded as cp would put it, and keeps the mode of the one that it replaces" {
	put new
	mkdir dir
	echo old >private
	chmod 600 private
	ln -s private link
	dsver load "$DS"
	dsver load "$DS" dir/
	dsver load "$DS" link
	dsver load "$DS" deep/er/file
	dsver load "$DS" /dev/null
	same "$(cat data dir/data private deep/er/file)" newnewnewnew
	same "$(stat -c %a private)" 600
	test -L link
}

@test "a tree replaces a directory only by force, and never its own dataset or the current directory" {
	tree src a=1
	tree full old=0
	touch plain
	dsver save "$DS" src
	refused 4 "not empty" dsver load "$DS" full
	refused 4 "not a directory" dsver load "$DS" plain
	refused 4 "the dataset itself" dsver load "$DS" "$ROOT" --force
	refused 4 "the dataset itself" dsver load "$DS" "$DS/inside"
	refused 4 "current directory" dsver load "$DS" . --force
	refused 2 "must be a local path" dsver load "$DS" s3://bucket/key
	dsver load "$DS" full --force
	dsver load "$DS" plain --force
	mkdir here && (cd here && dsver load "$DS" . && test -f a)
	same "$(find full plain here -type f | paste -sd ' ')" "full/a plain/a here/a"
	silent find . -name '.dsver-*'
}

@test "a source that holds the dataset is refused, also by way of a link" {
	tree src a=1
	ln -s src alias
	refused 1 "it holds the dataset" dsver save src/versions src
	refused 1 "it holds the dataset" dsver save alias/versions src
	same "$(ls -A src)" a
}

@test "neither a load nor an adoption replaces a dataset, a part of one, or what holds one" {
	tree src a=1
	dsver save "$DS" src
	echo new | dsver save file -
	DS=ours/deep/cars put old
	DS=$PWD/theirs/data kedro "$(on 1)"
	before=$(find ours theirs -printf '%p %i\n')
	for place in ours ours/deep/cars ours/deep/cars/* theirs theirs/data theirs/data/*/data; do
		refused 4 "is a dataset" dsver load "$DS" "$place" --force
		refused 4 "is a dataset" dsver adopt "$place"
	done
	refused 4 "is a dataset" dsver load file ours/deep/cars/*/cars
	refused 4 "is a dataset" dsver load file ours/deep/cars/.dsver/_manifests/*
	dsver begin unborn
	refused 4 "is a dataset" dsver adopt unborn
	same "$(find ours theirs -printf '%p %i\n')" "$before"
	dsver load "$DS" "downloads/$(on 1)"
	dsver load "$DS" "downloads/$(on 2)"
	dsver run other -- dsver load "$DS" {}
}

@test "an adoption that a save has overtaken says where the data is" {
	echo original >plain
	run env AT=_plan THEN=die-after dsver-stepped adopt plain
	rm plain
	echo later | dsver save plain -
	refused 4 "dsver copy" dsver adopt plain
	eval "${stderr##*add it with: }"
	same "$(dsver load plain - --version latest~1)" original
}

@test "a newest version that has lost its data, or its name, is damage and never an older one" {
	put old --to a
	newest=$(put new --to a)
	mv "$DS" renamed
	refused 6 "had another name" dsver load renamed
	mv renamed "$DS"
	rm -r "$DS/$newest/data"
	refused 6 "lost its data" dsver verify "$DS"
	refused 6 "lost its data" put more --to b --append
	dsver prune "$DS" --version "$newest" --force
	same "$(contents)" a=old
}

@test "a file on disk is never taken for a folder marker, or for a version" {
	tree src 'z_$folder$=' "$(on 1)=x"
	dsver save "$DS" src
	dsver load "$DS" out
	diff -r src out
	refused 1 "not a dataset" dsver save src --exec -- echo a
}

@test "a load into a FIFO that nobody opens ends at the first signal" {
	put a
	mkfifo pipe
	dsver load "$DS" pipe 2>/dev/null 3>&- &
	eventually grep -qE 'wait_for_partner|fifo_open|pipe_wait' "/proc/$!/wchan"
	kill -TERM $!
	eventually test ! -e "/proc/$!/exe"
	exits 143 $!
}

@test "--force replaces nothing that may be the only copy, and deletes nothing before it refuses" {
	tree src a=1
	dsver save "$DS" src
	DS=hidden/.backups/db put precious
	tree custom/m v1/m=precious notes.txt=1
	tree adopting d/a=precious
	run env AT=_plan THEN=die-after dsver-stepped adopt adopting/d
	tree shelf "data/$(on 1).tar.zst=precious"
	tree "$HOME" .ssh/id=precious
	git init -q repo/deep
	git init -q --bare bare
	before=$(find hidden custom adopting shelf repo bare "$HOME")
	for place in hidden custom custom/m adopting; do
		refused 4 "is a dataset" dsver load "$DS" "$place" --force
	done
	refused 4 archive dsver load "$DS" shelf --force
	refused 4 "home directory" dsver load "$DS" "$HOME" --force
	refused 4 "git repository" dsver load "$DS" repo --force
	refused 4 "git repository" dsver load "$DS" bare --force
	same "$(find hidden custom adopting shelf repo bare "$HOME")" "$before"
	tree locked a=1 sub/b=2 && chmod 555 locked/sub
	refused 5 locked/sub/b unprivileged dsver load "$DS" locked --force
	same "$(ls locked)" "$(lines a sub)"
}

@test "a git repository is replaced only while the dataset has all its commits" {
	commit() { git -C "$1" -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m "$2"; }
	git init -q src && commit src one
	first=$(dsver save "$DS" src)
	commit src two
	dsver save "$DS" src
	dsver load "$DS" out
	dsver load "$DS" out --force --version "$first"
	commit out mine
	refused 4 "git repository" dsver load "$DS" out --force
}

@test "no command writes inside a version by way of a link" {
	put 1 --to a
	ln -s "$(dsver resolve "$DS" --path)" current
	refused 4 "is a dataset" dsver save current/x - <<<x
	dsver verify "$DS"
}

@test "run waits for a child that still has a file open, and no later write reaches the version" {
	dsver run "$DS" -- sh -c 'exec 4>"$1"; echo one >&4; (sleep 0.5; echo two >&4) &' sh {} 3>&-
	same "$(dsver load "$DS" -)" "$(lines one two)"
	dsver run "$DS" -- sh -c 'echo one >"$1"; stat -c %i "$1" >inode
		(while [ ! -e go ]; do sleep 0.1; done) &' sh {} 3>&- >name
	touch go
	[[ $(inode "$DS/$(<name)/data") != $(<inode) ]]
	dsver run "$DS" -- sh -c 'echo alone >"$1"; stat -c %i "$1" >inode' sh {} >name
	same "$(inode "$DS/$(<name)/data")" "$(<inode)"
}

@test "--force spares custom-named versions, whatever lies beside them" {
	put 1 --to a
	tree o m/v1/m/a=1 m/v2/m/a=2 m/v1/metrics.json=3 m/docs/a=4 m/notes.txt=5
	for place in o o/m/v1 o/m/v2/m; do
		refused 4 "is a dataset" dsver load "$DS" "$place" --force
	done
	same "$(find o -type f | wc -l)" 5
}

@test "--force spares a part of a git repository, and a linked worktree" {
	git init -q src && git -C src -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m 1
	dsver save "$DS" src
	git -C src worktree add -q ../linked
	refused 4 "git repository" dsver load "$DS" src/.git/objects --force
	refused 4 "git repository" dsver load "$DS" linked --force
}

@test "diff takes a completed directory for a path, and not for a tag" {
	put 1 --tag prod
	mkdir prod
	refused 2 "it is a path" dsver diff "$DS" prod/
}

@test "what the Finder leaves in a folder makes no version" {
	good=$(put 1 --version "$(on 1)")
	plant "$DS/$(on 2)/data/.DS_Store"
	same "$(dsver resolve "$DS")" "$good"
}

@test "new keys cannot come in beside a partition that is replaced" {
	tree old day=1/a=1
	tree new day=1/a=2 date=1/a=3
	dsver save "$DS" old
	refused 1 "partition keys" dsver save "$DS" new --overwrite-partitions
}
