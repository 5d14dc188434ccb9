#!/bin/sh
# Usage: build/tool.sh task|golangci-lint|gopls|tsc|tsc5|pyright|ast-grep|actionlint
#
# Prints the path of the pinned version of a tool, after putting it in
# build/tools if it is not there. Those in Go take minutes to compile, so a
# ready binary is tried first. They stay out of go.mod, which they would double.
set -eu
cd "$(dirname "$0")"
. ./versions.env

name=$1 ask=--version conda='' package=''
case $name in
task) version=$TASK_VERSION conda=go-task package=github.com/go-task/task/v3/cmd/task ;;
golangci-lint) version=$GOLANGCI_LINT_VERSION conda=golangci-lint package=github.com/golangci/golangci-lint/v2/cmd/golangci-lint ;;
gopls) version=$GOPLS_VERSION conda=gopls package=golang.org/x/tools/gopls ask=version ;;
actionlint) version=$ACTIONLINT_VERSION conda=actionlint package=github.com/rhysd/actionlint/cmd/actionlint ;;
tsc) version=$TYPESCRIPT_VERSION npm=typescript program=bin/tsc ;;
tsc5) version=$TYPESCRIPT_5_VERSION npm=typescript program=bin/tsc ;;
pyright) version=$PYRIGHT_VERSION npm=pyright program=index.js ;;
ast-grep) version=$AST_GREP_VERSION ;;
*) echo "build/tool.sh does not know $name." >&2 && exit 2 ;;
esac
tool=$PWD/tools/$name-$version

# Each of these leaves the tool at $scratch/bin/$name, or fails.
from_path() {
	[ "$package" ] && found=$(command -v "$name") && "$found" "$ask" | grep -qFw -e "$version" -e "v$version" &&
		mkdir "$scratch/bin" && cp "$found" "$scratch/bin/$name"
}

from_conda_forge() {
	[ "$conda" ] && command -v micromamba && micromamba create --yes --quiet --no-deps --prefix "$scratch/env" --channel conda-forge "$conda=$version" &&
		mv "$scratch/env/bin" "$scratch/bin"
}

# These packages are their makers' own.
from_npm() {
	case $name in
	task) # It downloads the release and checks its digest.
		npm_install @go-task/cli && (cd "$scratch/node_modules/@go-task/cli" && node install.js && mv bin "$scratch/bin") ;;
	ast-grep) # It puts the native program in the place of a script.
		npm_install @ast-grep/cli && (cd "$scratch/node_modules/@ast-grep/cli" && node postinstall.js && mkdir "$scratch/bin" && mv ast-grep "$scratch/bin") ;;
	tsc | tsc5 | pyright) # They need the rest of their package, so the tool is a link into that.
		npm_install "$npm" && mkdir -p "$tool.d" "$scratch/bin" && { mv "$scratch/node_modules" "$tool.d" || [ -d "$tool.d/node_modules" ]; } &&
			ln -s "$tool.d/node_modules/$npm/$program" "$scratch/bin/$name" ;;
	*) false ;;
	esac
}

npm_install() { npm install --ignore-scripts --no-audit --prefix "$scratch" "$1@$version"; }

from_source() {
	[ "$package" ] || return
	echo "No ready binary was to be had, so $name is being compiled. That takes a few minutes, once." >&3
	CGO_ENABLED=0 GOBIN=$scratch/bin go install "$package@v$version" 2>&3
}

if [ ! -x "$tool" ]; then
	echo "Getting $name $version into build/tools." >&2
	scratch=$PWD/tools/.getting-$$
	trap 'rm -rf "$scratch"' EXIT
	trap 'exit 130' INT TERM
	for way in from_path from_conda_forge from_npm from_source; do
		rm -rf "$scratch"
		mkdir -p "$scratch"
		if { "$way" && "$scratch/bin/$name" "$ask"; } 3>&2 >/dev/null 2>&1; then
			mv "$scratch/bin/$name" "$tool"
			break
		fi
	done
fi
if [ ! -x "$tool" ]; then
	echo "$name $version could not be installed. Check the network${package:+, or put that version on PATH,} and run this again." >&2
	exit 1
fi
echo "$tool"
