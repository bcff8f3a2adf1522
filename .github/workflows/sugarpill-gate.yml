# The merge gate: every skill added or changed needs an admitting receipt for exactly its bytes.
# It needs no key and runs none of the contributor's code. Make it a required check.
name: sugarpill gate

on:
  pull_request:
  merge_group:

permissions:
  contents: read

env:
  # Set this repository variable to pin a version, or to install with `--git URL`.
  SUGARPILL_INSTALL: ${{ vars.SUGARPILL_INSTALL || 'sugarpill --locked --no-default-features --profile quick' }}

defaults:
  run:
    shell: bash
    working-directory: .

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/sugarpill
          key: sugarpill ${{ runner.os }} ${{ env.SUGARPILL_INSTALL }}
      # Built outside the checkout, whose cargo settings must not apply.
      - name: Install sugarpill
        working-directory: ${{ runner.temp }}
        run: |
          read -ra arguments <<<"$SUGARPILL_INSTALL"
          cargo install "${arguments[@]}" --root sugarpill
          echo "$PWD/sugarpill/bin" >>"$GITHUB_PATH"
      - uses: actions/checkout@v5
        with:
          # The order of commits is the proof, so all of them are needed.
          fetch-depth: 0
          persist-credentials: false
      - name: Check the receipts
        env:
          BASE: ${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}
        run: sugarpill gate --base "$BASE"
