# Regenerates the README's results from the raw logs after each merge, so that pull requests
# leave it alone and never conflict over it. Past 20 MB, the oldest logs are left to the history.
name: sugarpill report

on:
  push:
  workflow_dispatch:

permissions:
  contents: write

concurrency: sugarpill-report-${{ github.ref }}

env:
  GIT_AUTHOR_NAME: github-actions[bot]
  GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
  GIT_COMMITTER_NAME: github-actions[bot]
  GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com

defaults:
  run:
    shell: bash
    working-directory: .

jobs:
  report:
    if: github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-24.04
    environment: sugarpill
    steps:
      - name: Install sugarpill
        working-directory: ${{ runner.temp }}
        run: |
          echo "::error::The workflows cannot install sugarpill until its source is set. Run \`sugarpill init --source OWNER/REPO@REF --checksum SHA256\` with the values in the notes of its release, and commit the change."
          exit 1
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.ref }}
          fetch-depth: 0
          # A protected branch needs the token of an account that may push to it.
          token: ${{ secrets.SUGARPILL_TOKEN || github.token }}
      - name: Regenerate the results
        run: |
          sugarpill report --archive
          git add --all .
          if ! git diff --cached --quiet; then
            git commit --message 'Regenerate the results from the logs'
            git push
          fi
          sugarpill report --check
      # Exit code 3 is a study that is still under way.
      - name: Verify every receipt
        if: ${{ !cancelled() }}
        run: sugarpill verify || [ $? -eq 3 ]
