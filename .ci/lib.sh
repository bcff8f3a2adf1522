# shellcheck shell=bash
# What the steps share. `CARGO_FLAGS` holds further flags for cargo, such as `--no-default-features`.
read -ra cargo_flags <<<"${CARGO_FLAGS:-}"

# Installs whichever of these Debian packages are missing. Steps run side by side, so they take turns.
install_packages() {
    local sudo=()
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    [ "$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed)" != $# ] || return 0
    (
        flock 9
        "${sudo[@]}" apt-get update -qq
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
    ) 9<.ci/lib.sh
}

# Installs Chromium, the library that drives it, and the linters of the site's scripts.
install_browser() {
    [ -n "${CHROMIUM:-}" ] || install_packages chromium fonts-dejavu-core
    export NODE_PATH=$PWD/target/browser/node_modules
    flock .ci/steps/publish.sh npm install --silent --no-save --prefix target/browser playwright-core@1.64.1 oxlint@1 typescript@5
}

# Runs a command that runs tests, and fails if it ran none, as a filter that matches nothing would.
some_tests() {
    local output
    output=$("$@" 2>&1) || { echo "$output"; return 1; }
    echo "$output"
    grep -Eq 'test result: ok\. [1-9]' <<<"$output" || { echo "no test ran: $*" >&2; return 1; }
}

# Runs the ignored tests of a target (`--lib` or `--test=cli`) whose names hold a filter.
ignored_tests() {
    some_tests cargo test --quiet --locked "${cargo_flags[@]}" "$1" -- --ignored "${@:2}"
}
