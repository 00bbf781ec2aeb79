#!/usr/bin/env bats
# Ignore files above and below a local source, and --exclude as a shell completes it.
load ../../helper

@test "ignore files above the source count up to the top of the work tree, and only in one" {
	tree . .dsverignore=a project/.dsverignore=$'.env\n/data/raw/b\ndata/'
	tree project/data/raw .env=1 a=1 b=1
	dsver save "$ROOT/outside" project/data/raw
	same "$(DS=$ROOT/outside contents)" "$(lines .env=1 a=1 b=1)"
	git init -q project
	dsver save "$DS" project/data/raw
	same "$(contents)" a=1
	silent dsver status "$DS" project/data/raw
	dsver save "$ROOT/single" project/data/raw/.env
	same "$(dsver load "$ROOT/single" -)" 1
}

@test "a project's ignore file covers data that it links to" {
	tree project .dsverignore=.env
	tree disk .env=1 a=1
	git init -q project
	ln -s ../disk project/data
	dsver save "$DS" project/data
	same "$(contents)" a=1
	silent dsver status "$DS" project/data
}

@test "what a subdirectory's ignore file names is not entered, and a bad ignore file is named" {
	tree src a=1 sub/.dsverignore=$'locked\ndead' sub/locked/x=1
	ln -s nowhere src/sub/dead
	chmod 0 src/sub/locked
	unprivileged dsver save "$DS" src
	chmod 700 src/sub/locked
	printf 'a\0' >src/sub/.dsverignore
	refused 1 "src/sub/.dsverignore: it has NUL" dsver save "$DS" src
}

@test "a command's ignored output is not published, nor does ignoring hide an unfinished engine" {
	tree out .dsverignore=$'.env\nvenv\n_*' .env=secret a=1 venv/x=1
	ln -s nowhere out/venv/python
	dsver run "$DS" -- cp -r out {}
	dsver load "$DS" loaded
	same "$(ls -A loaded)" "$(lines .dsverignore a)"
	tree out _temporary/0/part=1
	refused 4 "not finished" dsver run "$DS" -- cp -r out {}
}

@test "an --exclude that can be read from the top or from the current directory leaves out both" {
	tree data .env=1 data/.env=1 data/x=1 's[1]/tmp/y=1' 's[1]/z=1'
	dsver save "$DS" data --exclude data/.env
	same "$(contents)" "$(lines data/x=1 's[1]/tmp/y=1' 's[1]/z=1')"
	(cd 'data/s[1]' && dsver save "$DS" .. --exclude ./z --exclude 'tmp/*' --exclude ../../data/.env)
	same "$(contents)" "$(lines data/.env=1 data/x=1)"
}

@test "a source may hold its dataset if a subdirectory's ignore file names that" {
	tree src a=1 sub/.dsverignore=/store
	dsver save src/sub/store src
	dsver save src/sub/store src
	refused 1 "holds the dataset" dsver save src/sub/other src
}
