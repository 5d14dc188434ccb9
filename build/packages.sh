#!/bin/sh
# Usage: build/packages.sh GROUP...
#
# Installs the system packages of the named groups that are missing. Where it
# may not, it prints the one command that does, and fails.
set -eu

# A probe is a program, lib:NAME for pkg-config, venv for Python's, or font for any scalable font.
#   group    probe              apt                    dnf                    pacman
packages='
    sandbox  bwrap              bubblewrap             bubblewrap             bubblewrap
    window   cc                 build-essential        gcc                    gcc
    window   pkg-config         pkg-config             pkgconf-pkg-config     pkgconf
    window   lib:gtk+-3.0       libgtk-3-dev           gtk3-devel             gtk3
    window   lib:webkit2gtk-4.1 libwebkit2gtk-4.1-dev  webkit2gtk4.1-devel    webkit2gtk-4.1
    window   xdg-open           xdg-utils              xdg-utils              xdg-utils
    go-test  cc                 build-essential        gcc                    gcc
    go-test  curl               curl                   curl                   curl
    go-test  git-lfs            git-lfs                git-lfs                git-lfs
    go-test  gpg                gnupg                  gnupg2                 gnupg
    go-test  gpg-agent          gpg-agent              gnupg2                 gnupg
    go-test  jq                 jq                     jq                     jq
    go-test  python3            python3                python3                python
    go-test  rg                 ripgrep                ripgrep                ripgrep
    go-test  ssh-keygen         openssh-client         openssh                openssh
    go-test  venv               python3-venv           python3                python
    package  makensis           nsis                   mingw64-nsis           nsis
    package  zip                zip                    zip                    zip
    interop  ip                 iproute2               iproute                iproute2
    projects cc                 build-essential        gcc                    gcc
    projects cargo              cargo                  cargo                  rust
    projects mvn                maven                  maven                  maven
    projects javac              default-jdk-headless   java-devel             jdk-openjdk
    servers  cargo              cargo                  cargo                  rust
    servers  clangd             clangd                 clang-tools-extra      clang
    servers  javac              default-jdk-headless   java-devel             jdk-openjdk
    servers  php                php-cli                php-cli                php
    servers  ruby               ruby                   ruby                   ruby
    servers  rust-analyzer      rust-analyzer          rust-analyzer          rust-analyzer
    servers  rustfmt            rustfmt                rustfmt                rust
    browser  chromium           chromium               chromium               chromium
    browser  font               fonts-dejavu-core      dejavu-sans-fonts      ttf-dejavu
    screen   font               fonts-dejavu-core      dejavu-sans-fonts      ttf-dejavu
    screen   Xvfb               xvfb                   xorg-x11-server-Xvfb   xorg-server-xvfb
    screen   xdotool            xdotool                xdotool                xdotool
    screen   openbox            openbox                openbox                openbox
    screen   dbus-daemon        dbus                   dbus-daemon            dbus
    screen   dbus-send          dbus                   dbus-tools             dbus
    screen   dunst              dunst                  dunst                  dunst
'

has() {
	case $1 in
	lib:*) pkg-config --exists "${1#lib:}" ;;
	venv) /usr/bin/python3 -c 'import ensurepip' ;;
	font) fc-list :scalable=true | grep . ;;
	chromium) command -v chromium || command -v chromium-browser ;;
	*) command -v "$1" ;;
	esac >/dev/null 2>&1
}

if [ "$(uname)" = Darwin ]; then
	# The webview is part of the system, and the compiler comes with the command line tools.
	if ! xcode-select --print-path >/dev/null 2>&1; then
		printf 'Hecate needs the command line tools. Run this, then try again:\n\n    xcode-select --install\n' >&2
		exit 1
	fi
	case " $* " in *" browser "*)
		has chromium || { printf 'The browser tests need Chromium. Run this, then try again:\n\n    brew install --cask chromium\n' >&2 && exit 1; } ;;
	esac
	exit 0
fi

manager=
for candidate in pacman dnf apt-get; do
	if has $candidate; then manager=$candidate; fi
done

missing=$(echo "$packages" | while read -r group probe apt dnf pacman; do
	case " $* " in *" $group "*) ;; *) continue ;; esac
	has "$probe" || case $manager in
	dnf) echo "$dnf" ;;
	pacman) echo "$pacman" ;;
	*) echo "$apt" ;;
	esac
done | sort -u | paste -s -d ' ' -)
[ -n "$missing" ] || exit 0

case $manager in
apt-get) install="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing" ;;
dnf) install="dnf install -y $missing" ;;
pacman) install="pacman -S --needed --noconfirm $missing" ;;
*) echo "Install what Debian calls these packages, then try again: $missing" >&2 && exit 1 ;;
esac

if [ "$(id -u)" = 0 ]; then
	echo "Installing system packages: $missing"
	sh -c "$install" && exit 0
elif has sudo && { [ -t 0 ] || sudo -n true 2>/dev/null; }; then
	echo "Installing system packages with sudo: $missing"
	sudo sh -c "$install" && exit 0
fi
printf "Some system packages are missing. Run this, then try again:\n\n    sudo sh -c '%s'\n\n" "$install" >&2
exit 1
