# Runs a merged registration with the collection's own key, and opens a pull request with its logs.
# Start it from the Actions tab. After an outage, start it again: it goes on from the branch
# sugarpill/STUDY, which holds every run made so far.
#
# Secrets:   the agent's key, and SUGARPILL_TOKEN (a pull request that the workflow's own token
#            opens does not start the gate).
# Variables: SUGARPILL_SETUP, a shell line that installs what the tasks or the agent need.
# A private hold-out is the repository in the variable SUGARPILL_HOLDOUT, read with the deploy key
# in the secret SUGARPILL_HOLDOUT_KEY. It is put at ~/holdout, so claims say `tasks: ~/holdout/SUITE`.
name: sugarpill run

on:
  workflow_dispatch:
    inputs:
      study:
        description: A study whose registration is merged
        required: true
        type: string
  # sugarpill-run-matrix.yml calls the two jobs one at a time.
  workflow_call:
    inputs:
      study: { required: true, type: string }
      only: { required: true, type: string }
      shard: { type: string }
      shards: { type: string }
    outputs:
      verdict:
        description: The exit code of `sugarpill verdict`
        value: ${{ jobs.propose.outputs.verdict }}

permissions:
  contents: read

concurrency: sugarpill-run ${{ inputs.study }}${{ inputs.only }}${{ inputs.shard }}

env:
  # Set this repository variable to pin a version, or to install with `--git URL`.
  SUGARPILL_INSTALL: ${{ vars.SUGARPILL_INSTALL || 'sugarpill --locked --no-default-features --profile quick' }}

defaults:
  run:
    shell: bash
    working-directory: .

jobs:
  # This job runs the study's code, so it gets no token that can write.
  run:
    if: inputs.only != 'propose'
    runs-on: ubuntu-latest
    env:
      STUDY: ${{ inputs.study }}
      SHARD: ${{ inputs.shard }}
      SHARDS: ${{ inputs.shards }}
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
        uses: actions/checkout@v5
        with:
          repository: ${{ vars.SUGARPILL_HOLDOUT }}
          ssh-key: ${{ secrets.SUGARPILL_HOLDOUT_KEY }}
          path: private-holdout
          persist-credentials: false
      - name: Move the hold-out out of the collection
        if: vars.SUGARPILL_HOLDOUT
        run: mv "$GITHUB_WORKSPACE/private-holdout" ~/holdout
      - name: Install the sandbox and the agent
        env:
          SETUP: ${{ vars.SUGARPILL_SETUP }}
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
          for kind in $(jq --raw-output '.terms | .agent.kind, .judge.agent.kind' "preregistrations/$STUDY.lock"); do
            case $kind in
              claude-code) npm install --global @anthropic-ai/claude-code ;;
              codex) npm install --global @openai/codex ;;
              gemini) npm install --global @google/gemini-cli ;;
              opencode) npm install --global opencode-ai ;;
            esac
          done
          bash -ec "$SETUP"
      - name: Run the study
        # Short of the job's six hours, so that the finished runs are kept.
        timeout-minutes: 330
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        run: sugarpill run "$STUDY" ${SHARD:+--shard "$SHARD/$SHARDS"}
      - name: Pack the logs
        if: always()
        run: |
          if [ -d "logs/$STUDY" ]; then
            tar --create --file "$RUNNER_TEMP/logs-$GITHUB_RUN_ATTEMPT-$SHARD.tar" "logs/$STUDY"
          fi
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: logs-${{ github.run_attempt }}-${{ inputs.shard }}
          path: ${{ runner.temp }}/logs-*.tar

  # Runs cost money and count as an attempt, so they are proposed whatever became of the study.
  propose:
    needs: run
    if: always() && inputs.only != 'run'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    outputs:
      verdict: ${{ steps.push.outputs.verdict }}
    env:
      STUDY: ${{ inputs.study }}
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
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
          token: ${{ secrets.SUGARPILL_TOKEN || github.token }}
      - uses: actions/download-artifact@v5
        with:
          pattern: logs-*
          merge-multiple: true
          path: ${{ runner.temp }}/logs
      - name: Push the logs
        id: push
        run: |
          git switch "sugarpill/$STUDY" || git switch --create "sugarpill/$STUDY"
          # Each shard wrote files of its own, so copying merges them.
          for logs in "$RUNNER_TEMP"/logs/*.tar; do
            tar --extract --file "$logs" "logs/$STUDY"
          done
          git add --force "logs/$STUDY"
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          git diff --cached --quiet || git commit --message "Log the runs of $STUDY"
          git push origin HEAD
          sugarpill verdict "$STUDY" >"$RUNNER_TEMP/verdict" && verdict=0 || verdict=$?
          echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
      - name: Open or update the pull request
        env:
          GH_TOKEN: ${{ secrets.SUGARPILL_TOKEN || github.token }}
        run: |
          body=$(
            echo "Run by the collection: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
            echo
            sed 's/^/    /' "$RUNNER_TEMP/verdict"
          )
          open=$(gh pr list --head "sugarpill/$STUDY" --json number,isCrossRepository --jq 'map(select(.isCrossRepository | not))[0].number // ""')
          if [ -n "$open" ]; then
            gh pr edit "$open" --body "$body"
          else
            gh pr create --head "sugarpill/$STUDY" --title "Log the runs of $STUDY" --body "$body"
          fi
