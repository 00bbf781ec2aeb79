# `make` builds build/dsver. The README lists the other targets; tests/tests.mk has most of them.

VERSION = 3.0.0
PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# Each library with its least version, which is what RHEL 9 or Ubuntu 22.04 has.
LEAST = libcurl:7.76 jansson:2.13 libarchive:3.5 libzstd:1.4.8 zlib:1.2.11 libxxhash:0.8.1 \
	libcrypto:3.0 expat:2.2.10
LEAST_FUSE = fuse3:3.10
LIBRARIES = $(foreach library,$(LEAST),$(firstword $(subst :, ,$(library))))
at_least = $(foreach library,$(1),'$(subst :, >= ,$(library))')
WARNINGS = -Wall -Wextra -Wshadow -Wformat=2 -Wvla -Wundef -Wpointer-arith \
	-Wno-missing-field-initializers
STRICT_WARNINGS = -Wconversion -Wsign-conversion -Wcast-qual -Wwrite-strings -Wstrict-prototypes \
	-Wmissing-prototypes
HARDENING = -fstack-protector-strong -fPIE \
	$(if $(filter-out -O0,$(filter -O%,$(CFLAGS))),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)

# Asked once, and only when first needed, which may be after `make deps` in the same run.
once = $(eval $(1) := $$(shell $(2)))$($(1))
# Only `dsver mount` needs libfuse3, and `make FUSE=` builds without it.
FUSE = $(call once,FUSE,$(PKG_CONFIG) --exists $(call at_least,$(LEAST_FUSE)) && echo fuse3)
LIBRARY_CFLAGS = $(call once,LIBRARY_CFLAGS,$(PKG_CONFIG) --cflags $(LIBRARIES) $(FUSE))
LIBRARY_LIBS = $(call once,LIBRARY_LIBS,$(PKG_CONFIG) --libs $(LIBRARIES) $(FUSE))
# Only some builds of libxxhash can choose their vector code at run time.
XXH_PROBE = echo 'int main(void) { return !XXH3_64bits("", 0); }' | \
	$(CC) $(CPPFLAGS) $(LIBRARY_CFLAGS) -include xxh_x86dispatch.h -x c - -o /dev/null \
	$(LDFLAGS) $(LIBRARY_LIBS) 2>/dev/null && echo -DHAVE_XXH_DISPATCH
XXH_DISPATCH = $(call once,XXH_DISPATCH,$$(XXH_PROBE))
# On macOS, and wherever GNU libiconv is installed, iconv() is in a library of its own.
ICONV_PROBE = echo 'int main(void) { return !iconv_open("", ""); }' | \
	$(CC) $(CPPFLAGS) $(LIBRARY_CFLAGS) -include iconv.h -x c - -o /dev/null \
	$(LDFLAGS) $(LIBRARY_LIBS) 2>/dev/null || echo -liconv
ICONV = $(call once,ICONV,$$(ICONV_PROBE))

ALL_CPPFLAGS = -Isrc -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DDSVER_VERSION='"$(VERSION)"' \
	$(XXH_DISPATCH) $(if $(FUSE),-DHAVE_FUSE) $(LIBRARY_CFLAGS:-I%=-isystem %) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -pthread $(WARNINGS) $(HARDENING) $(CFLAGS)
ifneq ($(shell uname),Darwin)
LINK_HARDENING = -pie -Wl,-z,relro,-z,now
endif
LINK = $(CC) $(ALL_CFLAGS) $(LINK_HARDENING) $(LDFLAGS) -o $@ $^ $(LIBRARY_LIBS) $(ICONV) -lm $(LDLIBS)

SOURCES := $(sort $(shell find src -name '*.c'))
CLI_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(filter src/cli/%,$(SOURCES)))
LIBRARY_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(filter-out src/cli/%,$(SOURCES)))

.PHONY: all clean libraries deps deps-all demo install uninstall dist deb portable
all: $(BUILD)/dsver

$(BUILD)/dsver: $(CLI_OBJECTS) $(BUILD)/libdsver.a
	$(LINK)

$(BUILD)/libdsver.a: $(LIBRARY_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/src/%.o: src/%.c | libraries
	@mkdir -p $(@D)
	@echo "  CC $<"
	@$(CC) $(ALL_CPPFLAGS) $(STRICT_WARNINGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

# Compilers leave most loops as they are at -O2. A build for debugging keeps its own level.
$(BUILD)/src/base/numbers/planes.o: ALL_CFLAGS += $(if $(filter -O2,$(CFLAGS)),-O3)

# The version reaches the code as a flag, and make does not notice when a flag changes.
VERSION_STAMP = $(BUILD)/version-$(VERSION)
$(patsubst %.c,$(BUILD)/%.o,$(shell grep -l DSVER_VERSION $(SOURCES))): $(VERSION_STAMP)
$(VERSION_STAMP):
	@mkdir -p $(@D)
	@rm -f $(BUILD)/version-*
	@touch $@

# Nor does it notice when libfuse3 comes or goes.
$(BUILD)/src/cli/fuse.o: $(BUILD)/fuse-found
$(BUILD)/fuse-found: libraries
	@mkdir -p $(@D)
	@echo '$(FUSE)' | cmp -s - $@ || echo '$(FUSE)' >$@

libraries: $(filter deps deps-all,$(MAKECMDGOALS))
	@$(PKG_CONFIG) --print-errors --exists $(call at_least,$(LEAST)) || \
		{ echo "Some libraries are missing or too old; 'make deps' installs or names them." >&2; exit 1; }

clean:
	rm -rf $(BUILD)

# Debian's names. `deps` covers the build and `make test`, and `deps-all` every other target too.
PACKAGES = gcc libc6-dev pkg-config libcurl4-openssl-dev libjansson-dev libarchive-dev \
	libzstd-dev zlib1g-dev libxxhash-dev libssl-dev libexpat1-dev libfuse3-dev fuse3 ca-certificates \
	check bats parallel python3 curl git jq acl zip zstd xxhash openssl openssh-client strace time tmux \
	age sqlite3 bash-completion zsh fish
MORE_PACKAGES = clang libclang-rt-dev clang-format clang-tidy shellcheck flake8 mandoc gcovr \
	dpkg-dev borgbackup iproute2
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo)

deps-all: PACKAGES += $(MORE_PACKAGES)
deps deps-all:
	@command -v apt-get >/dev/null || { echo "There is no apt here. Install what your system" \
		"has for these Debian packages: $(PACKAGES)" >&2; exit 1; }
	$(AS_ROOT) apt-get -qq update
	$(AS_ROOT) env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install --no-install-recommends $(PACKAGES) >/dev/null

demo: all
	@tests/demo $(BUILD)/dsver

# Each is MODE:FILE:PLACE, with the place below PREFIX.
INSTALLED = 755:$(BUILD)/dsver:bin/dsver \
	644:completions/dsver.bash:share/bash-completion/completions/dsver \
	644:completions/dsver.fish:share/fish/vendor_completions.d/dsver.fish \
	644:completions/_dsver:$(ZSH_FUNCTIONS)/_dsver \
	$(foreach page,$(wildcard man/*),644:$(page):share/man/man$(subst .,,$(suffix $(page)))/$(notdir $(page)))
ZSH_FUNCTIONS = share/zsh/site-functions
EACH_INSTALLED = printf '%s\n' $(INSTALLED) | while IFS=: read -r mode file place

install: all
	@umask 022; $(EACH_INSTALLED); do place="$(DESTDIR)$(PREFIX)/$$place"; \
		mkdir -p "$${place%/*}" && install -m "$$mode" "$$file" "$$place" || exit; done

uninstall:
	@$(EACH_INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$$place" || exit; done

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/dsver-$(VERSION).tar.gz --transform 's,^,dsver-$(VERSION)/,S' --sort=name \
		--owner=0 --group=0 --exclude=__pycache__ Makefile README.md LICENSE src man tests \
		completions .ci .clang-format .clang-tidy .flake8 .shellcheckrc

# dpkg-shlibdeps reads the libraries from the binary, and wants a control file to stand beside.
# It goes by the functions that are called, and knows nothing of their options, so LEAST is added.
DEB = $(BUILD)/deb
ADD_LEAST = perl -MDpkg::Deps -e 'my $$all = deps_parse(shift); \
	for (@ARGV) { my ($$name, $$least) = split /:/; \
		my ($$package, $$epoch) = $$all =~ /([a-z]*$$name[^ ,]*)(?: .>= (\d+:))?/ or next; \
		$$all->add(deps_parse("$$package (>= $$epoch$$least)")) } \
	$$all->simplify_deps(Dpkg::Deps::KnownFacts->new); print $$all'
deb: all
	rm -rf $(DEB)
	$(MAKE) install DESTDIR=$(DEB)/root PREFIX=/usr ZSH_FUNCTIONS=share/zsh/vendor-completions
	install -D -m 644 LICENSE $(DEB)/root/usr/share/doc/dsver/copyright
	strip $(DEB)/root/usr/bin/dsver
	gzip -9n $(DEB)/root/usr/share/man/*/*
	install -d $(DEB)/debian $(DEB)/root/DEBIAN
	cd $(DEB) && touch debian/control && depends=$$(dpkg-shlibdeps -O root/usr/bin/dsver) && \
		depends=$$($(ADD_LEAST) "$${depends#*=}" $(subst crypto,ssl,$(LEAST)) $(LEAST_FUSE)) && \
		printf '%s\n' 'Package: dsver' 'Version: $(VERSION)' 'Section: utils' \
		"Architecture: $$(dpkg --print-architecture)" 'Maintainer: The dsver project' \
		"Depends: $$depends" 'Recommends: ca-certificates$(if $(FUSE),$(,) fuse3)' \
		'Suggests: openssh-client' 'Description: timestamped versions of datasets' >root/DEBIAN/control
	dpkg-deb --root-owner-group --build $(DEB)/root $(BUILD)

PORTABLE = dsver-$(VERSION)-linux-$(shell uname -m)
portable:
	@VERSION=$(VERSION) tests/portable/pack $(BUILD) $(PORTABLE)

include tests/tests.mk
-include $(shell find $(BUILD)/src $(BUILD)/tests -name '*.d' 2>/dev/null)
