#!/usr/bin/env bats
# Working in a folder: status, update, and leaving things out.
load ../helper

@test "status lists the changes from the version that a folder came from, whatever is newer" {
	tree src a=1 b=2 d/c=3 run=4
	first=$(dsver save "$DS" src)
	silent dsver status "$DS" src --exit-code
	dsver load "$DS"
	tree src a=new
	dsver save "$DS" src
	silent dsver status "$DS"
	tree data b=x d/new=5
	rm data/d/c
	chmod +x data/run
	mkdir data/empty
	changes=$(lines $'M\tb' $'D\td/c' $'A\td/new' $'A\tempty/' $'M\trun')
	same "$(dsver status "$DS" data/)" "$changes"
	same "$(cd data && dsver status "$DS")" "$changes"
	same "$(dsver status "$DS" --version latest)" "$(lines $'M\ta' "$changes")"
	same "$(dsver status "$DS" --json | head -n 1)" '{"change":"changed","path":"b"}'
	run --separate-stderr -1 dsver status "$DS" --exit-code
	same "$stderr" ""
	cp -r src copy
	silent dsver status "$DS" copy
	dsver prune "$DS" --version "$first"
	same "$(dsver status "$DS" data)" "$changes"
}

@test "an update fetches what differs, and keeps times, edits and unknown files" {
	tree src same=1 edited=2 changed=3 gone/deep/file=4 swap=5
	dsver save "$DS" src
	dsver load "$DS" out --update
	touch -d 2001-01-01 out/same
	tree out edited=mine notes=mine
	rm -r src/gone src/swap
	tree src changed=x swap/now=dir
	mkdir src/empty
	version=$(dsver save "$DS" src)
	run --separate-stderr -0 dsver load "$DS" out --update
	same "$output" "$version"
	contains "$stderr" "keeps your changes to 1 of"
	same "$(date -r out/same +%Y)" 2001
	same "$(diff -rq src out)" "$(lines 'Files src/edited and out/edited differ' 'Only in out: notes')"
	dsver load "$DS" out --update --force
	same "$(diff -rq src out)" 'Only in out: notes'
	refused 4 --update dsver load "$DS" out
}

@test "an update that would lose the user's files lists them, and touches nothing" {
	tree src changed=1 removed=2 fine=3
	dsver save "$DS" src
	dsver load "$DS" out
	tree out changed=mine removed=mine added=mine dir/file=mine
	rm src/removed
	tree src changed=x fine=x added=x dir=x
	dsver save "$DS" src
	cp -a out before
	refused 4 "added, changed, dir/file, removed" dsver load "$DS" out --update
	diff -r before out
	dsver load "$DS" out --update --force
	diff -r src out
}

@test "an update remembers what was selected, and leaves the rest alone" {
	tree src a/1=1 a/big.tmp=2 b/1=3
	dsver save "$DS" src
	dsver load "$DS" out --include a --exclude '*.tmp'
	tree src a/1=x a/2=x b/1=x
	dsver save "$DS" src
	silent dsver status "$DS" out
	dsver load "$DS" out --update
	same "$(cd out && grep -r '' | sort)" "$(lines a/1:x a/2:x)"
	rm src/a/2
	dsver save "$DS" src
	dsver load "$DS" out --update --include b
	same "$(cd out && grep -r '' | sort)" "$(lines a/1:x a/2:x b/1:x)"
	silent dsver status "$DS" out
	dsver load "$DS" out --update --include '*'
	diff -r src out
}

@test "one file is compared and updated too, as is a version with no checksums" {
	put one
	dsver load "$DS" file --update
	put two
	silent dsver status "$DS" file
	dsver load "$DS" file --update
	same "$(<file)" two
	printf own >file
	same "$(dsver status "$DS" file)" $'M\tdata'
	put new
	refused 4 "your changes" dsver load "$DS" file --update
	DS=$ROOT/kedro/data
	for day in 1 2; do
		plant "$DS/$(on $day)/data/same" 0
		plant "$DS/$(on $day)/data/day" $day
	done
	dsver load "$DS" out --version "$(on 1)"
	touch -d 2001-01-01 out/same
	dsver load "$DS" out --update
	same "$(<out/day) $(date -r out/same +%Y)" "2 2001"
}

@test "with no cache, an update knows an older version's files by asking the dataset" {
	tree src changed=1 removed=2
	dsver save "$DS" src
	dsver load "$DS" out
	rm -r src/removed "$HOME/.cache"
	tree src changed=x
	dsver save "$DS" src
	cp -r out edited
	tree edited changed=y
	refused 4 "changes to changed" dsver load "$DS" edited --update
	tree out notes=mine
	dsver load "$DS" out --update
	same "$(diff -rq src out)" 'Only in out: notes'
}

@test "--if-current saves only a folder that has the latest version" {
	tree mine a=1 b=1
	dsver save "$DS" mine --if-current
	dsver load "$DS" yours
	tree mine a=2
	tree yours b=2
	dsver save "$DS" mine --if-current
	refused 4 "load --update" dsver save "$DS" yours --if-current
	dsver load "$DS" yours --update
	dsver save "$DS" yours --if-current
	same "$(contents)" "$(lines a=2 b=2)"
	cp -r yours stranger
	refused 4 "nothing is remembered" dsver save "$DS" stranger --if-current
}

@test "what is left out is not entered, on disk or in a store" {
	tree src .env=secret keep.log=1 logs/a.log=2 venv/bin/tool=3 sub/.env=secret sub/file=4
	ln -s nowhere src/venv/dead
	printf '*.log\r\n!keep.log\r\nvenv/\r\n' >src/.dsverignore
	dsver save "$DS" src --exclude .env
	dsver load "$DS" out
	same "$(cd out && find . -mindepth 1 | sort)" "$(lines ./{.dsverignore,keep.log,sub,sub/file})"
	silent dsver status "$DS" src --exclude .env
	same "$(dsver status "$DS" src)" "$(lines $'A\t.env' $'A\tsub/.env')"
	plant "$ROOT/src/.dsverignore" tmp/
	for path in a tmp/deep/b c.bak; do plant "$ROOT/src/$path"; done
	dsver save "$DS" "$ROOT/src" --exclude '*.bak'
	same "$(contents)" "$(lines .dsverignore=tmp/ a=x)"
	same "$(contents --exclude '.*')" a=x
}

@test "--if-changed with --force compares with the latest version, and follows it" {
	tree src a=1
	dsver save "$DS" src
	dsver load "$DS" theirs
	tree theirs a=2
	edit=$(dsver save "$DS" theirs)
	back=$(dsver save "$DS" src --if-changed --force)
	same "$(contents)" a=1
	same "$(dsver show "$DS" --json | jq -r .parent)" "$edit"
	tree src a=3
	same "$(dsver save "$DS" src --if-changed --force --json | jq -r .parent)" "$back"
}

@test "status finds a loaded folder's dataset by itself, as save does" {
	tree src a=one && dsver save "$DS" src
	dsver load "$DS" work && echo two >work/b
	same "$(dsver status work)" "A	b"
	same "$(cd work && dsver status . --version latest)" "A	b"
	refused 3 "the dataset comes first" dsver status src
}
