#!/usr/bin/env bats
# The lock file as text that people edit and merge, and that may be a stranger's.
load ../../helper

setup() {
	standard_setup
	tree src a=1
	for name in one two; do dsver save "lake/$name" src; done
	mkdir project
	cd project || return
}

@test "paths are relative to the lock file, so a project can move" {
	cd ..
	dsver pin lake/one project/in/one --lock project/dsver.lock
	dsver pin lake/two two --lock project/dsver.lock
	same "$(dsver pin --lock project/dsver.lock | cut -f 1,3)" \
		"$(lines $'in/one\t../lake/one' $'two\t../lake/two')"
	mkdir moved && mv lake project moved
	dsver pull --lock moved/project/dsver.lock
	diff -r src moved/project/in/one
	diff -r src moved/project/two
}

@test "changes to two pins merge, comments stay, and CRLF is no matter" {
	dsver pin -r ../lake
	sed -i 's/^\["two"\]/# from the vendor\n[two] # weekly/' dsver.lock
	dsver pin --update
	contains "$(<dsver.lock)" $'# from the vendor\n# weekly\n["two"]'
	for name in one two; do
		cp dsver.lock "$name.lock"
		echo new | dsver save "../lake/$name" -
		dsver pin --update "$name" --lock "$name.lock"
	done
	git merge-file one.lock dsver.lock two.lock
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' one.lock; } >dsver.lock
	dsver pull
	same "$(cat one two)" "$(lines new new)"
	python3 -c 'import tomllib; tomllib.load(open("one.lock", "rb"))["two"]["digest"]'
}

@test "a lock file that cannot be understood is named with its line, and left alone" {
	dsver pin ../lake/one
	cp dsver.lock good
	spoilt() { sed "$1" good >dsver.lock && refused 1 "$2" dsver pin ../lake/two && sed "$1" good | cmp - dsver.lock; }
	spoilt '4i<<<<<<< HEAD' "line 4 is left from a conflict"
	spoilt 's/^selector/selecter/' "line 5 has a field that"
	spoilt '/^digest/d' "the pin at line 3: it has no digest"
	spoilt 's/sha256:./sha256:/' "its digest is not valid"
	spoilt '4s/"$//' "line 4 is not"
	spoilt $'4s/= /=\xc2\xa0/' "line 4 is not"
	cat good good >dsver.lock
	refused 1 "pinned twice" dsver pull
	head -c 5M /dev/zero >dsver.lock
	refused 1 "cannot use the lock file" dsver pull
}

@test "no DEST leaves the lock file's directory or enters .git, also not through a link" {
	git init -q .
	git init -q --bare bare
	ln -s .. up && ln -s .git hidden && ln -s ../nowhere dead
	dsver pin ../lake/one
	cp dsver.lock good
	for dest in .. ../out "$PWD/../out" . .git/hooks sub/.GIT/x up/out hidden/hooks bare/hooks dead/x dsver.lock; do
		sed "s|^\[.*|[\"$dest\"]|" good >dsver.lock
		refused 1 "cannot be a pin's DEST" dsver pull --force
		cp good dsver.lock
		refused 1 "cannot be a pin's DEST" dsver pin ../lake/one "$dest"
	done
	test ! -e ../out
	refused 4 "one lies in the other" dsver pin ../lake/two one/two
	tree ../src sub/.git/config=x
	dsver save ../lake/one ../src
	refused 1 sub/.git/config dsver pin --update
	digest=$(cd ../src && eval "$(manual_text dsver-pin.1 'The digest')")
	sed -i "s/^version.*/version = latest/; s/sha256:.*/sha256:${digest%% *}\"/" dsver.lock
	refused 4 sub/.git/config dsver pull
}

@test "read access is enough to pin, with a warning, and to pull" {
	chmod -R a-w ../lake
	run --separate-stderr -0 unprivileged dsver pin ../lake/one
	contains "$stderr" "could not keep"
	unprivileged dsver pull
	diff -r ../src one
}

@test "a pin that fails does not stop the others, and racing pins are all recorded" {
	together 6 dsver pin ../lake/one 'copy{}'
	dsver pin ../lake/two a
	rm -rf ../lake/two
	run --separate-stderr -3 dsver pull
	same "$(cut -f 1 <<<"$output")" "$(lines copy{1..6})"
}

@test "a pin does not quietly take another's place, and has its folder to itself" {
	tree ../other b=2
	dsver save ../second/one ../other
	dsver pin ../lake/one
	dsver pull
	refused 4 "pinned to another dataset" dsver pin ../second/one
	dsver pin ../second/one one
	dsver pull
	diff -r ../other one
	dsver pin --delete ../second/one
	refused 3 "has no pin" dsver pin --delete one
	refused 2 "none through ssh" dsver pin ssh://host/data
}

@test "the lock file is found from below, one file goes into a directory, and stale inputs are named" {
	git init -q .
	dsver save ../lake/one ../src
	cp -r ../src saved && dsver save ../lake/one saved
	dsver pin ../lake/one saved
	echo label | dsver save ../lake/labels -
	mkdir code && cd code
	dsver pin ../../lake/labels ../in/
	dsver pull
	same "$(<../in/labels)" label
	echo newer | dsver save ../../lake/labels -
	dsver pin --update
	refused 4 "not as pinned" dsver save ../../lake/model ../../src --inputs ../dsver.lock
	tree ../../other b=2
	dsver save ../../lake/two ../../other
	dsver pin ../../lake/two ../saved
	dsver pull
	diff -r ../../other ../saved
}
