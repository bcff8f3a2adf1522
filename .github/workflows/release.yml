# Builds the wheels, and the archives that action.yml installs, and publishes them with the command that pins them.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        platform:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.platform.runner }}
    env:
      NAME: sugarpill-${{ matrix.platform.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: PyO3/maturin-action@86b9d133d34bc1b40018696f782949dac11bd380 # v1.49.4
        with:
          maturin-version: v1.17.3
          target: ${{ matrix.platform.target }}
          # On Linux it builds in a container with this glibc, older than Debian 12's and Ubuntu 22.04's.
          manylinux: "2_28"
          args: --release --out dist
      # The checks and the archive use the wheel's own binary.
      - name: Install the wheel
        run: |
          python3 -m venv "$RUNNER_TEMP/wheel"
          "$RUNNER_TEMP/wheel/bin/pip" install --no-index dist/*.whl
          mkdir "$NAME"
          cp "$RUNNER_TEMP/wheel/bin/sugarpill" "$NAME"
      # `init` finds a release by the version of its own binary.
      - name: Check that the tag is this build's version
        run: test "$("$NAME/sugarpill" --version)" = "sugarpill ${GITHUB_REF_NAME#v}"
      - name: Check that this build verifies the published receipts
        run: '"$NAME/sugarpill" verify'
      # No other job has a Mac.
      - name: Run the sandbox and agent tests
        if: runner.os == 'macOS'
        run: |
          cargo test --locked --no-default-features --lib -- runner::sandbox runner::agent runner::proxy
          cargo test --locked --no-default-features --test cli agents::
      - name: Pack the binary with its manual, completions and schemas
        run: |
          mkdir -p "$NAME/completions" "$NAME/schemas"
          cp README.md LICENSE "$NAME"
          "$NAME/sugarpill" man --out "$NAME/man"
          for shell in bash zsh fish; do
            "$NAME/sugarpill" completions "$shell" > "$NAME/completions/sugarpill.$shell"
          done
          for file in preregistration policy; do
            "$NAME/sugarpill" schema "$file" > "$NAME/schemas/$file.json"
          done
          tar -czf "dist/$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ env.NAME }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz *.whl > SHA256SUMS
          cat > notes.md <<END
          To install it without Rust, give the address of your platform's wheel below to \`uv tool install\` or \`pipx install\`.

          To make a collection's workflows install this release, run this with its binary:

              sugarpill init --source $GITHUB_REPOSITORY@$GITHUB_SHA --checksum $(sha256sum SHA256SUMS | cut -d ' ' -f 1)
          END
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --notes "$(cat notes.md)" --generate-notes -- *.tar.gz *.whl SHA256SUMS
