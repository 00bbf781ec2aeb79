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
