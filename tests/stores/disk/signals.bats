#!/usr/bin/env bats
# Signals that come together, as timeout(1) sends them.
load ../../helper

@test "two signals at once count as one, so the name is left free" {
	hold save dsver save "$DS" - --version "$(on 1)"
	eventually is_reading save
	for signal in STOP HUP TERM CONT; do kill "-$signal" "$held"; done
	wait "$held" || true
	release save
	same "$(put again --version "$(on 1)")" "$(on 1)"
}
