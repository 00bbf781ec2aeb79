#!/usr/bin/env bats
# A repair on every store and layout. tests/stores/disk/repair.bats has each kind of damage.
load ../helper

@test "a version with one stored file spoilt and another lost is mended from a folder" {
	tree src a=one day/b=two
	name=$(dsver save "$DS" src --tag prod) before=$(stored)
	mapfile -t keys < <(grep -E "^$name/|_objects/" <<<"$before")
	overwrite "$DS/${keys[0]}" bad && storetool remove "$DS/${keys[-1]}"
	run -6 dsver verify "$DS" --all --repair
	dsver verify "$DS" --all --repair --from src
	same "$(contents --version prod)" "$(lines a=one day/b=two)"
	same "$(stored)" "$before"
}
