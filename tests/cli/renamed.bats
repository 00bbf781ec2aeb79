#!/usr/bin/env bats

load ../helper

# move FROM TO: as mv or a cloud's own tool would.
move() {
	local key
	for key in $(stored "$1"); do
		storetool get "$1/$key" | storetool put "$2/$key"
	done
	storetool remove "$1"
}

all_refuse() {
	local before command
	before=$(stored "$ROOT/new")
	tree in b=2
	for command in resolve "resolve --version $1" list-versions "list-versions -l" du jobs tag \
		"tag prod" "tag prod --delete" verify "verify --all" "load out" "save in" "save in --append" begin \
		"prune --keep-last 1" "prune --version $1 --force" "copy $ROOT/other --all"; do
		read -ra command <<<"$command"
		refused 6 "'dsver copy $DS $ROOT/new --all'" \
			dsver "${command[0]}" "$ROOT/new" "${command[@]:1}" || fail "${command[*]}"
	done
	same "$(stored "$ROOT/new")" "$before"
}

@test "every command refuses a renamed dataset, and the hint renames it" {
	local version
	version=$(put 1 --to a)
	move "$DS" "$ROOT/new"
	all_refuse "$version"
	move "$ROOT/new" "$DS"
	dsver copy "$DS" "$ROOT/new" --all
	same "$(dsver load "$ROOT/new" - --file a --version "$version")" 1
}

@test "every command refuses a renamed dataset of Kedro's" {
	plant "$ROOT/new/$(on 1)/data"
	all_refuse "$(on 1)"
}

@test "a version that has lost its payload is no sign of a rename, and can be removed" {
	local version
	version=$(put 1)
	storetool remove "$DS/$version/data"
	plant "$DS/$version/notes"
	refused 6 "lost its data" dsver resolve "$DS" --version "$version"
	same "$(dsver prune "$DS" --version "$version" --force)" "$version"
}
