name: Install sugarpill
description: Puts a released sugarpill binary on the PATH, pinned by version and checksum.

inputs:
  version:
    description: The release's tag, such as v0.3.0
    required: true
  checksum:
    description: The SHA-256 of that release's SHA256SUMS file, which its notes give
    required: true

runs:
  using: composite
  steps:
    - name: Download and check the binary
      shell: bash
      env:
        # In a composite action this context has a value only under `env`.
        REPOSITORY: ${{ github.action_repository }}
        VERSION: ${{ inputs.version }}
        CHECKSUM: ${{ inputs.checksum }}
      run: |
        fail() { echo "::error::$1"; exit 1; }
        digest() { shasum --algorithm 256 "$1" | cut -d ' ' -f 1; }
        release=$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$VERSION
        download() {
          curl --fail --silent --show-error --location --retry 3 --output "$1" "$release/$1" ||
            fail "Cannot download $release/$1."
        }
        case $RUNNER_OS-$RUNNER_ARCH in
          Linux-X64) name=sugarpill-x86_64-unknown-linux-gnu ;;
          Linux-ARM64) name=sugarpill-aarch64-unknown-linux-gnu ;;
          macOS-ARM64) name=sugarpill-aarch64-apple-darwin ;;
          macOS-X64) name=sugarpill-x86_64-apple-darwin ;;
          *) fail "sugarpill has no binary for $RUNNER_OS on $RUNNER_ARCH." ;;
        esac
        cd "$(mktemp -d "$RUNNER_TEMP/sugarpill.XXXXXX")"
        download SHA256SUMS
        [ "$(digest SHA256SUMS)" = "$CHECKSUM" ] ||
          fail "SHA256SUMS of $VERSION does not have the checksum that this workflow pins."
        download "$name.tar.gz"
        grep --quiet --line-regexp --fixed-strings "$(digest "$name.tar.gz")  $name.tar.gz" SHA256SUMS ||
          fail "$name.tar.gz is not the file that SHA256SUMS of $VERSION lists."
        tar --extract --gzip --file "$name.tar.gz"
        echo "$PWD/$name" >>"$GITHUB_PATH"
