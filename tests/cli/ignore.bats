#!/usr/bin/env bats
# Ignore files in a source that lies in a store, and in a job.
load ../helper

@test "ignore files count at any depth of a source in a store, whatever the listing's order" {
	for name in '#first' a.log keep.log sub/{'#first',b.log,c.tmp,deep/d.tmp} e.tmp skip/x; do
		plant "$ROOT/source/$name" 1
	done
	plant "$ROOT/source/.dsverignore" $'*.log\n!keep.log\nskip/\n.dsverignore'
	plant "$ROOT/source/sub/.dsverignore" $'!b.log\n*.tmp\n\\#first'
	plant "$ROOT/source/skip/.dsverignore" '!x'
	dsver save "$DS" "$ROOT/source" --exclude "$ROOT/source/keep.log"
	same "$(contents)" "$(lines '#first=1' e.tmp=1 sub/b.log=1)"
}

@test "a job publishes nothing that an ignore file of its engine or its tasks names" {
	job=$(dsver begin "$DS")
	plant "$job/.dsverignore" '.env'
	for name in .env part only/.env sub/old.tmp; do plant "$job/$name" 1; done
	tree one .dsverignore='*.tmp' a=1 .env=1
	tree two b=1 .env=2
	dsver save "$job" one --task one --to sub
	dsver save "$job" two --task two --to sub
	dsver commit "$job"
	same "$(contents)" "$(lines .dsverignore=.env part=1 'sub/.dsverignore=*.tmp' sub/{a,b}=1)"
	dsver verify "$DS"
}

@test "a job's ignore files drop no file that the last version has" {
	tree src old.log=1 cache/old=1 task.tmp=1
	dsver save "$DS" src
	job=$(dsver begin "$DS")
	plant "$job/.dsverignore" $'*.log\ncache/\n.dsverignore'
	for name in {old,new}.log cache/{old,new}; do plant "$job/$name" 2; done
	tree one task.tmp=2 new.tmp=2
	lines '*.tmp' .dsverignore >one/.dsverignore
	dsver save "$job" one --task one
	run -0 dsver commit "$job"
	contains "$output" "cache/old is ignored, but is published"
	same "$(contents)" "$(lines cache/old=2 old.log=2 task.tmp=2)"
}
