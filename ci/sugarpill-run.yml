# Runs a merged registration with the collection's own keys, and publishes its logs whatever the verdict.
# After an outage, start it again: it goes on from the runs made so far.
#
# The secrets belong to the environment `sugarpill`, which only the default branch should be allowed
# to use: the agent's key, SUGARPILL_SIGNING_KEY to sign the runs, and SUGARPILL_TOKEN where the
# workflow's own token may not push or open pull requests.
# .github/sugarpill-setup.sh, if there is one, installs what the tasks or the agent need.
# A private hold-out is the repository in the variable SUGARPILL_HOLDOUT. It is read with the deploy key
# SUGARPILL_HOLDOUT_KEY and put at ~/holdout, so claims say `tasks: ~/holdout/SUITE`. Its transcripts
# are pushed there with a second deploy key, SUGARPILL_HOLDOUT_WRITE_KEY.
name: sugarpill run

on:
  workflow_dispatch:
    inputs:
      study:
        description: A study whose registration is merged
        required: true
        type: string
      budget:
        description: A new cap on spending, in US dollars
        type: string
      accept-change:
        description: Go on although the agent's version or the model that answers has changed
        type: boolean
  workflow_call:
    inputs:
      study: { required: true, type: string }
      budget: { type: string }
      accept-change: { type: boolean }
      # sugarpill-approve.yml has the logs pushed to the default branch, in place of a pull request.
      merge: { type: boolean }
      # For a stranger's skill: refuses any credential that would be inside the sandbox with it.
      protect-keys: { type: boolean }
      # sugarpill-run-matrix.yml calls the two jobs one at a time.
      only: { type: string }
      shard: { type: string }
      shards: { type: string }
    outputs:
      verdict:
        description: The exit code of `sugarpill verdict`
        value: ${{ jobs.publish.outputs.verdict }}

permissions:
  contents: read

concurrency: sugarpill-run ${{ inputs.study }}${{ inputs.only }}${{ inputs.shard }}

env:
  STUDY: ${{ inputs.study }}
  GIT_AUTHOR_NAME: github-actions[bot]
  GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
  GIT_COMMITTER_NAME: github-actions[bot]
  GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com

defaults:
  run:
    shell: bash
    working-directory: .

jobs:
  # This job runs the study's code, so it gets no token that can write.
  run:
    if: inputs.only != 'publish'
    runs-on: ubuntu-24.04
    environment: sugarpill
    permissions:
      contents: read
    env:
      SHARD: ${{ inputs.shard }}
      ACCEPT_CHANGE: ${{ inputs.accept-change && 'yes' || '' }}
    steps:
      - name: Install sugarpill
        working-directory: ${{ runner.temp }}
        run: |
          echo "::error::The workflows cannot install sugarpill until its source is set. Run \`sugarpill init --source OWNER/REPO@REF --checksum SHA256\` with the values in the notes of its release, and commit the change."
          exit 1
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          persist-credentials: false
      - name: Take up the runs made so far
        run: |
          if git rev-parse --quiet --verify "origin/sugarpill/$STUDY"; then
            git restore --overlay --source "origin/sugarpill/$STUDY" -- "logs/$STUDY"
          fi
          sugarpill verify "$STUDY" || [ $? -eq 3 ]
      - if: vars.SUGARPILL_HOLDOUT
        uses: actions/checkout@v6
        with:
          repository: ${{ vars.SUGARPILL_HOLDOUT }}
          ssh-key: ${{ secrets.SUGARPILL_HOLDOUT_KEY }}
          path: private-holdout
          persist-credentials: false
      - name: Move the hold-out out of the collection
        if: vars.SUGARPILL_HOLDOUT
        run: mv "$GITHUB_WORKSPACE/private-holdout" ~/holdout
      # A private suite's transcripts are not published, and a run cannot be graded later without its own.
      - name: Take up the private transcripts
        if: vars.SUGARPILL_HOLDOUT
        run: |
          if [ -d ~/holdout/.transcripts/"$STUDY" ]; then
            mkdir --parents .sugarpill/private
            mv ~/holdout/.transcripts/"$STUDY" .sugarpill/private
          fi
      - name: Install the sandbox
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap ripgrep
          sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
          # A stranger's code gets the stronger sandbox, or does not run.
          echo SUGARPILL_SANDBOX=bubblewrap >>"$GITHUB_ENV"
      - uses: actions/setup-node@v6
        with:
          node-version: 26
          package-manager-cache: false
      # A new study gets the version that sugarpill is tested with. One that has runs keeps its own.
      - name: Install the agent
        run: |
          logged() {
            [ -z "$ACCEPT_CHANGE" ] && [ -d "logs/$STUDY" ] || return 0
            find "logs/$STUDY" -name run.json -exec cat {} + | jq --raw-output --slurp \
              "map(select($1)) | max_by(.started_at) | $1 // \"\" | [scan(\"[0-9]+[.][0-9]+[.][0-9]+[-.a-z0-9]*\")][0] // \"\""
          }
          install() {
            kind=$(jq --raw-output "$1" "preregistrations/$STUDY.lock")
            package=$(sugarpill doctor --format json | jq --raw-output --arg kind "$kind" '.agents[] | select(.name == $kind) | .package // ""')
            [ -n "$package" ] || return 0
            version=$(logged "$2")
            # Since npm 12, the script that puts the program in place runs only if it is allowed.
            npm install --global --allow-scripts="${package%@*}" "${package%@*}@${version:-${package##*@}}"
          }
          install .terms.judge.agent.kind .agent.judge_version
          install .terms.agent.kind .agent.version
      - name: Install what the tasks need
        working-directory: ${{ github.workspace }}
        run: if [ -f .github/sugarpill-setup.sh ]; then bash -e .github/sugarpill-setup.sh; fi
      - name: Check that the gate will accept the signature
        env:
          KEY: ${{ secrets.SUGARPILL_SIGNING_KEY }}
        run: |
          listed=$(sed 's/#.*//' sugarpill.yaml | grep --only-matching 'ssh-ed25519 \+[[:alnum:]+/=]\+') || exit 0
          public=$(tr --delete '\r' <<<"$KEY" | ssh-keygen -y -f /dev/stdin | cut --delimiter ' ' --fields 2) || true
          if [ -z "$public" ] || ! grep --quiet --fixed-strings "$public" <<<"$listed"; then
            echo "::error::The secret SUGARPILL_SIGNING_KEY must hold the private key of one of the policy's runners."
            exit 1
          fi
      - name: Run the study
        # Short of the job's six hours, so that the finished runs are kept.
        timeout-minutes: 330
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          CLAUDE_CODE_OAUTH_TOKEN: ${{ !inputs.protect-keys && secrets.CLAUDE_CODE_OAUTH_TOKEN || '' }}
          COPILOT_GITHUB_TOKEN: ${{ !inputs.protect-keys && secrets.COPILOT_GITHUB_TOKEN || '' }}
          SUGARPILL_SIGNING_KEY: ${{ secrets.SUGARPILL_SIGNING_KEY }}
          SUGARPILL_PROTECT_KEYS: ${{ inputs.protect-keys && '1' || '' }}
          SHARDS: ${{ inputs.shards }}
          BUDGET: ${{ inputs.budget }}
        # With `exec`, the time limit's signal reaches sugarpill, and no shell is left that holds the keys.
        run: >-
          exec sugarpill run "$STUDY" ${SHARD:+--shard "$SHARD/$SHARDS"}
          ${BUDGET:+--budget "$BUDGET"} ${ACCEPT_CHANGE:+--accept-change}
      - name: Pack the logs
        if: always()
        env:
          PASSPHRASE: ${{ secrets.SUGARPILL_HOLDOUT_KEY }}
        run: |
          if [ -d "logs/$STUDY" ]; then
            tar --create --file "$RUNNER_TEMP/logs-$GITHUB_RUN_ATTEMPT-$SHARD.tar" "logs/$STUDY"
          fi
          if [ -d ".sugarpill/private/$STUDY" ] && [ -n "$PASSPHRASE" ]; then
            tar --create --directory .sugarpill/private "$STUDY" |
              gpg --quiet --batch --symmetric --passphrase-file <(sha256sum <<<"$PASSPHRASE") \
                >"$RUNNER_TEMP/private-$GITHUB_RUN_ATTEMPT-$SHARD.gpg"
          fi
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: logs-${{ github.run_attempt }}-${{ inputs.shard }}
          path: ${{ runner.temp }}/logs-*.tar
      - if: always() && vars.SUGARPILL_HOLDOUT
        uses: actions/upload-artifact@v7
        with:
          name: logs-private-${{ github.run_attempt }}-${{ inputs.shard }}
          path: ${{ runner.temp }}/private-*.gpg

  # Runs cost money and count as an attempt, so they are published whatever became of the study.
  publish:
    needs: run
    if: always() && inputs.only != 'run'
    runs-on: ubuntu-24.04
    environment: sugarpill
    permissions:
      contents: write
      pull-requests: write
    outputs:
      verdict: ${{ steps.verdict.outputs.verdict }}
    env:
      DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          token: ${{ secrets.SUGARPILL_TOKEN || github.token }}
      - uses: actions/download-artifact@v8
        with:
          pattern: logs-*
          merge-multiple: true
          path: ${{ runner.temp }}/logs
      - name: Push the logs
        id: push
        env:
          MERGE: ${{ inputs.merge && 'yes' || '' }}
        run: |
          if ! compgen -G "$RUNNER_TEMP/logs/*.tar" >/dev/null; then
            echo "::error::No run of $STUDY was made: the job before this one says why."
            exit 1
          fi
          git switch "sugarpill/$STUDY" || git switch --create "sugarpill/$STUDY"
          # Each worker wrote files of its own, so copying merges them.
          for logs in "$RUNNER_TEMP"/logs/*.tar; do
            tar --extract --file "$logs" "logs/$STUDY"
          done
          git add --force "logs/$STUDY"
          git diff --cached --quiet || git commit --quiet --message "Log the runs of $STUDY"
          git push origin HEAD
          [ -n "$MERGE" ] || exit 0
          # The default branch may move between the pull and the push.
          for _ in 1 2 3; do
            if git pull --quiet --rebase origin "$DEFAULT_BRANCH" && git push origin "HEAD:$DEFAULT_BRANCH"; then
              echo merged=true >>"$GITHUB_OUTPUT"
              git push origin --delete "sugarpill/$STUDY"
              break
            fi
          done
      - name: Install sugarpill
        working-directory: ${{ runner.temp }}
        run: |
          echo "::error::The workflows cannot install sugarpill until its source is set. Run \`sugarpill init --source OWNER/REPO@REF --checksum SHA256\` with the values in the notes of its release, and commit the change."
          exit 1
      - name: Read the verdict
        id: verdict
        run: |
          sugarpill verdict "$STUDY" >"$RUNNER_TEMP/verdict" 2>&1 && verdict=0 || verdict=$?
          echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
      - name: Open or update the pull request
        if: steps.push.outputs.merged != 'true'
        env:
          GH_TOKEN: ${{ secrets.SUGARPILL_TOKEN || github.token }}
        run: |
          body=$(
            echo "Run by the collection: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
            echo
            awk '{ gsub(/\r/, " "); size += length + 5 } size < 60000 { print "    " $0 }' "$RUNNER_TEMP/verdict"
          )
          open=$(gh pr list --head "sugarpill/$STUDY" --json number,isCrossRepository --jq 'map(select(.isCrossRepository | not))[0].number // ""')
          if [ -n "$open" ]; then
            gh pr edit "$open" --body "$body"
          elif ! gh pr create --head "sugarpill/$STUDY" --title "Log the runs of $STUDY" --body "$body"; then
            # By default a repository does not let the workflow's own token open pull requests.
            echo "::warning::The logs are pushed. Open their pull request at $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/compare/sugarpill/$STUDY?expand=1"
          fi
      # An artifact expires, so a private suite's transcripts are kept beside the suite.
      - if: always() && vars.SUGARPILL_HOLDOUT
        uses: actions/checkout@v6
        with:
          repository: ${{ vars.SUGARPILL_HOLDOUT }}
          ssh-key: ${{ secrets.SUGARPILL_HOLDOUT_WRITE_KEY }}
          path: private-holdout
      - name: Push the private transcripts
        if: always() && vars.SUGARPILL_HOLDOUT
        working-directory: ${{ github.workspace }}
        env:
          PASSPHRASE: ${{ secrets.SUGARPILL_HOLDOUT_KEY }}
        run: |
          compgen -G "$RUNNER_TEMP/logs/*.gpg" >/dev/null || exit 0
          fail() {
            echo "::error::The private transcripts were not pushed. Set SUGARPILL_HOLDOUT_WRITE_KEY to a deploy key that may write, and run this job again before its artifacts expire."
            exit 1
          }
          [ -d private-holdout/.git ] || fail
          cd private-holdout
          mkdir --parents .transcripts
          echo '* -text' >.transcripts/.gitattributes
          for packed in "$RUNNER_TEMP"/logs/*.gpg; do
            gpg --quiet --batch --decrypt --passphrase-file <(sha256sum <<<"$PASSPHRASE") "$packed" |
              tar --extract --directory .transcripts "$STUDY"
          done
          git add --force .transcripts
          git diff --cached --quiet || git commit --quiet --message "Keep the transcripts of $STUDY"
          for _ in 1 2 3; do
            if git pull --quiet --rebase && git push --quiet; then exit 0; fi
          done
          fail
