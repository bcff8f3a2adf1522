# Regenerates the README's results from the raw logs after each merge, so that pull requests
# leave it alone and never conflict over it.
name: sugarpill report

on:
  push:
  workflow_dispatch:

permissions:
  contents: write

concurrency: sugarpill-report-${{ github.ref }}

env:
  # Set this repository variable to pin a version, or to install with `--git URL`.
  SUGARPILL_INSTALL: ${{ vars.SUGARPILL_INSTALL || 'sugarpill --locked --no-default-features --profile quick' }}

defaults:
  run:
    shell: bash
    working-directory: .

jobs:
  report:
    if: github.ref_name == github.event.repository.default_branch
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
          ref: ${{ github.ref }}
          fetch-depth: 0
          # A protected branch needs the token of an account that may push to it.
          token: ${{ secrets.SUGARPILL_TOKEN || github.token }}
      - name: Regenerate the results
        run: |
          sugarpill report
          git add --all .
          if ! git diff --cached --quiet; then
            git config user.name 'github-actions[bot]'
            git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
            git commit --message 'Regenerate the results from the logs'
            git push
          fi
          sugarpill report --check
      # Exit code 3 is a study that is still under way.
      - name: Verify every receipt
        if: ${{ !cancelled() }}
        run: sugarpill verify || [ $? -eq 3 ]
