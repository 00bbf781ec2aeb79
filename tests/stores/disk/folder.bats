#!/usr/bin/env bats
# A folder's side of status and update: the cache, links, kills, and git's patterns.
load ../../helper

# opened COMMAND...: the files ending in .csv that it opens under ./src or ./out.
opened() {
	ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0 strace -f -e trace=open,openat -o trace "$@" >/dev/null
	grep -oP '/work/(src|out)/\K[^"]*\.csv' trace | sort -u || true
}

@test "an update does what a model says, on random edits of both sides, killed at each step" {
	read -r refusals kills < <(python3 "$PROJECT/tests/tools/update_model.py" "$DS" 1 14)
	((refusals > 1 && kills > 50))
}

@test ".dsverignore leaves out what git does" {
	(($(python3 "$PROJECT/tests/tools/ignore_model.py" 1 250) > 50))
}

@test "a file that looks unchanged is not read again, but an edit that keeps size and mtime is seen" {
	tree src a.csv=1 b.csv=2
	sleep 0.1
	dsver save "$DS" src
	silent opened dsver status "$DS" src
	silent opened dsver save "$DS" src
	silent opened dsver load "$DS" src --update
	same "$(opened dsver status "$DS" src --checksum)" "$(lines a.csv b.csv)"
	same "$(opened dsver save "$DS" src --checksum)" "$(lines a.csv b.csv)"
	touch -r src/a.csv time
	for text in {2..9}; do
		printf "%s" "$text" >src/a.csv
		touch -r time src/a.csv
		same "$(dsver status "$DS" src)" $'M\ta.csv'
		dsver save "$DS" src
	done
	same "$(contents)" "$(lines a.csv=9 b.csv=2)"
}

@test "a file that a program has mapped is read each time, however small" {
	mkdir src
	python3 -c 'import mmap, subprocess, sys, time
with open("src/array", "w+b") as file:
    file.truncate(100)
    with mmap.mmap(file.fileno(), 0) as mapped:
        for byte in b"ab":
            mapped[0] = byte
            time.sleep(0.1)
            subprocess.check_call(["dsver", "save", sys.argv[1], "src"])' "$DS"
	dsver load "$DS" out
	cmp src/array out/array
}

@test "a cache that is damaged, read-only or another's costs time or a refusal" {
	tree src a=1 b=2
	first=$(dsver save "$DS" src)
	dsver load "$DS" out
	rm src/b
	dsver save "$DS" src
	same "$(find "$HOME/.cache/dsver" -perm /077)" ""
	for note in "$HOME"/.cache/dsver/*; do printf X | dd of="$note" bs=1 seek=140 conv=notrunc status=none; done
	dsver load "$DS" out --update
	diff -r src out
	chmod 500 "$HOME/.cache/dsver"
	refused 4 "cannot bring" unprivileged dsver load "$DS" out --update --version "$first"
	diff -r src out
	chmod 700 "$HOME/.cache/dsver"
	chmod 666 "$HOME"/.cache/dsver/*
	refused 4 "nothing is remembered" dsver save "$DS" src --if-current
	XDG_CACHE_HOME=/proc/none dsver load "$DS" out --update --version "$first"
	same "$(<out/b)" 2
	XDG_CACHE_HOME=$PWD/src/cache dsver save "$DS" src
	same "$(ls -A src)" a
}

@test "the cache forgets folders that are gone" {
	put a
	for n in {1..300}; do
		dsver load "$DS" "file$n"
		rm "file$n"
	done
	at_most "$(find "$HOME/.cache/dsver" -type f | wc -l)" 400
}

@test "a folder that was replaced, or loaded over, is not taken for what it was" {
	tree src a=1
	dsver save "$DS" src
	tree other a=2
	dsver save "$ROOT/other" other
	dsver load "$DS" out
	dsver load "$ROOT/other" out --update
	dsver load "$DS" out --update
	diff -r src out
	rm -r out
	cp -r other out
	refused 4 "changes to a" dsver load "$DS" out --update
}

@test "racing updates take turns" {
	for day in 1 2; do
		rm -rf src && tree src "only$day=1" {a,b,d/c}"=$day"
		dsver save "$DS" src --version "$(on $day)"
	done
	together 8 bash -c 'dsver load "$DS" out -u --version "latest~$(({} % 2))"'
	silent dsver status "$DS" out
	dsver load "$DS" out --update
	diff -r src out
}

@test "an update checks all data first, and a half-updated folder is not saved" {
	tree src a=1 b=1
	first=$(dsver save "$DS" src)
	dsver load "$DS" out
	tree src a=2 b=2 c=2
	second=$(dsver save "$DS" src)
	overwrite "$DS/$second/data/c" X
	refused 6 damaged dsver load "$DS" out --update
	same "$(cd out && find . -mindepth 1 | sort | xargs grep '')" "$(lines ./a:1 ./b:1)"
	overwrite "$DS/$second/data/c" 2
	for ((step = 1; $(<out/a) == 1; step++)); do
		DIE_AT_STEP=$step dsver-stepped load "$DS" out --update || true
	done
	refused 4 "cut short" dsver save "$DS" out
	dsver load "$DS" out --update --version "$first"
	silent dsver status "$DS" out --version "$first"
}

@test "an update never writes through a link, nor replaces a repository, nor opens a file up" {
	tree elsewhere file=1
	tree src private=1 repo=1
	ln -s ../elsewhere src/dir
	dsver save "$DS" src
	dsver load "$DS" src --update
	test -L src/dir
	dsver load "$DS" new
	tree new dir/file=2 private=2
	dsver save "$DS" new
	refused 4 "changes to dir" dsver load "$DS" src --update
	chmod 600 src/private
	rm src/repo
	git init -q src/repo
	refused 4 "git repository" dsver load "$DS" src --update --force
	rm -rf src/repo
	dsver load "$DS" src --update --force
	diff -r new src
	same "$(<elsewhere/file) $(stat -c %a src/private)" "1 600"
}

@test "--exclude takes a path as the shell completes it, and may hold the dataset" {
	tree src .env=secret sub/.env=1 tmp/a=2
	dsver save "$DS" src --exclude src/.env --exclude "$PWD/src/tmp/"
	same "$(contents)" sub/.env=1
	refused 1 "holds the dataset" dsver save src/store src
	dsver save src/store src --exclude ./store
	dsver save src/store src --exclude store --if-current
	refused 2 "not a stream" put a --exclude x
	refused 1 "leaves out" dsver save "$DS" src/.env --exclude .env
	iconv -t UTF-16 <<<.env >src/.dsverignore
	refused 1 "save it as UTF-8" dsver save "$DS" src
}

@test "an ignore file hides no change to a version's file, and keeps a dropped one from removal" {
	tree src a=1 .env=secret .stale=1
	dsver save "$DS" src
	dsver load "$DS" out
	cp -r out forgotten
	rm src/.env src/.stale
	dsver save "$DS" src
	dsver load "$DS" forgotten --update
	diff -r src forgotten
	tree out .dsverignore='*' a=2
	same "$(dsver status "$DS" out)" $'M\ta'
	cd out && rm a
	dsver load "$DS" --update --force
	same "$(ls -A)" "$(lines .dsverignore .env .stale a)"
}
