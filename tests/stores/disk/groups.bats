#!/usr/bin/env bats
# What is for one group, or behind a private directory, reaches nobody else.
load ../../helper

setup() {
	standard_setup
	umask 022
}

modes() { stat -c %a "$@" | xargs; }

needs_root() { ((EUID == 0)) || skip "it takes root to use any group"; }

# for_group GROUP: makes the folder "in", with a file and a directory for that group alone.
for_group() {
	tree in pay=secret team/a=secret open=public
	chgrp "$1" in/pay in/team && chmod 640 in/pay && chmod 750 in/team
}

# shared_secrets DIR...: the files with the word "secret" that their group may read.
shared_secrets() {
	find "$@" -type f -perm -g+r | while read -r file; do
		! zstd -dcf "$file" 2>/dev/null | grep -aq secret || echo "$file"
	done
}

@test "a file for one group is not stored for the saver's other group" {
	needs_root
	for_group 2000
	for layout in plain shared packed; do
		dsver save lake/$layout in --layout $layout
		dsver copy lake/$layout lake/copy-$layout
		dsver load lake/$layout out-$layout
		same "$(modes out-$layout/{pay,team,open})" "600 700 644"
	done
	dsver save lake/stream - <in/pay
	dsver save "$(dsver begin lake/job)" in --task t
	dsver run lake/run -- cp -a in {}
	put public && dsver save lake/plain in/open && dsver prune lake/plain --keep-last 1 --archive
	silent shared_secrets lake
	silent find lake/{shared,packed}/.dsver/_manifests -type f -perm -g+r
	contains "$(dsver load lake/shared - | tar -tv team)" drwx------
}

@test "a setgid directory chooses the group, in a dataset and for a load" {
	needs_root
	for_group 2000
	install -d -m 2775 -g 2000 lake desk
	for layout in plain shared packed; do
		dsver save lake/$layout in --layout $layout
		dsver load lake/$layout desk/$layout
		same "$(stat -c %g:%a desk/$layout/{pay,team} | xargs)" "2000:640 2000:2750"
	done
	same "$(stat -c %g:%a lake/plain/2*/plain/pay)" 2000:440
}

@test "a private file shares no pack with a file for the chosen group" {
	needs_root
	tree in a=team b=secret && chgrp 2000 in/a && chmod 640 in/a && chmod 600 in/b
	install -d -m 2775 -g 2000 lake
	dsver save lake/data in --layout packed
	silent shared_secrets lake
}

@test "a load by a member of the group does not pass the file to their primary group" {
	needs_root
	for_group 2000
	for layout in plain shared packed; do
		setpriv --regid 2000 --clear-groups dsver save $layout in --layout $layout
		setpriv --regid 2000 --clear-groups dsver load $layout same-$layout
		dsver load $layout other-$layout
		same "$(modes {same,other}-$layout/{pay,team})" "640 750 600 700"
	done
}

@test "the group that a file is for is known without the owner of its manifest" {
	needs_root
	for_group 2000
	echo 1 >extra
	for layout in plain shared packed; do
		setpriv --regid 2000 --clear-groups dsver save $layout in --layout $layout
		chgrp -R 0 $layout
		dsver load $layout other-$layout
		dsver save $layout extra --append
		dsver load $layout later-$layout
		same "$(modes {other,later}-$layout/{pay,team})" "600 700 600 700"
	done
}

@test "a tar file's member for another group is not stored for the saver's" {
	tree in pay=secret && chmod 640 in/pay
	tar -C in -cf own.tar --group="$(id -gn):$(id -g)" pay
	tar -C in -cf named.tar --group="payroll:$(id -g)" pay
	tar -C in -cf numbered.tar --group=:54321 --numeric-owner pay
	for name in own named numbered; do dsver save $name $name.tar --unpack; done
	same "$(modes {own,named,numbered}/2*/*/pay)" "440 400 400"
}

@test "a file that is replaced stays with its group only if it was for that group alone" {
	needs_root
	for_group 2000
	dsver save "$DS" in/pay
	install -m 644 -g 3000 /dev/null public
	dsver load "$DS" in/pay
	dsver load "$DS" public
	same "$(stat -c %g:%a in/pay public | xargs)" "2000:640 3000:600"
}

@test "a link into a private directory does not make its target public" {
	tree vault key=secret deep/dir/a=secret && chmod 700 vault
	tree hall note=public && chmod 711 hall
	mkdir in && ln -s ../vault/key ../vault/deep/dir ../hall/note in && ln -s vault/key link
	dsver save lake/tree in
	dsver save lake/file link
	same "$(modes lake/tree/2*/tree/{key,dir,note} lake/file/2*/file)" "400 700 444 400"
	ln -s key vault/beside
	dsver save lake/beside vault/beside
	same "$(modes lake/beside/2*/beside)" 444
}

@test "an update makes the folder's files as private as the version's have become" {
	tree in a=1 b=2 sub/c=3
	dsver save "$DS" in && dsver load "$DS" out
	dsver save one in/a && dsver load one file
	chmod 600 in/a && chmod 700 in/sub
	dsver save "$DS" in && dsver load "$DS" out --update
	dsver save one in/a && dsver load one file --update
	same "$(modes out out/{a,b,sub,sub/c} file)" "755 600 644 700 600 600"
	chmod 644 out/a
	dsver load "$DS" out --update
	same "$(modes out/a)" 644
	dsver load "$DS" out --update --force
	same "$(modes out/a)" 600
}

@test "an update of a private part does not close the directories above it" {
	tree in top/team/a=1 top/open=2
	chmod 700 in/top/team
	dsver save "$DS" in && dsver load "$DS" out
	dsver load "$DS" out --update --include top/team --force
	dsver load "$DS" part --update --include top/team
	tree in top/team/a=3
	dsver save "$DS" in && dsver load "$DS" part --update
	same "$(modes {out,part}{,/top,/top/team})" "755 755 700 755 755 700"
}

@test "an update closes a directory of which the folder has only a private part" {
	tree in top/team/a=1 top/open=2
	chmod 700 in/top/team
	dsver save "$DS" in && dsver load "$DS" out --include top/team
	chmod 700 in/top && tree in open=4
	dsver save "$DS" in && dsver load "$DS" out --update
	same "$(modes out out/top)" "755 700"
	chmod 755 out/top
	dsver load "$DS" out --update
	same "$(modes out/top)" 755
}
