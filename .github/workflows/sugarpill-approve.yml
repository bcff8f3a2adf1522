# Acts on a maintainer's comment on a pull request. COMMIT is all 40 digits of the commit that they read.
#
#   /sugarpill test COMMIT PATH --metric pass --direction increase --minimum-effect "15 points"
#       Registers, runs and signs a study of the skill at PATH, on the policy's `study` defaults.
#       Repeat the comment to go on after an outage, with --budget USD or --accept-change if needed.
#   /sugarpill waive COMMIT PATH REASON
#       Lets that skill in untested. The gate reads this comment, so here it is only started again.
#
# Only the skill's folder is taken from the pull request. Its code runs in the sandbox, in jobs that
# have no token that can write. It can reach the model's key: use one of its own, with a spending limit.
name: sugarpill approve

on:
  issue_comment:
    types: [created]

permissions: {}

env:
  NUMBER: ${{ github.event.issue.number }}
  GH_REPO: ${{ github.repository }}
  DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
  JOB_URL: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
  GIT_AUTHOR_NAME: github-actions[bot]
  GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
  GIT_COMMITTER_NAME: github-actions[bot]
  GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
  # Writes standard input to this workflow's one comment on the pull request.
  COMMENT: |
    mark='<!-- sugarpill -->'
    body=$(echo "$mark"; cat)
    id=$(gh api --paginate "repos/$GH_REPO/issues/$NUMBER/comments" \
      --jq ".[] | select(.user.login == \"github-actions[bot]\" and (.body | startswith(\"$mark\"))) | .id")
    if [ -n "$id" ]; then
      gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/${id%%[!0-9]*}" --raw-field body="$body"
    else
      gh api --silent --method POST "repos/$GH_REPO/issues/$NUMBER/comments" --raw-field body="$body"
    fi

defaults:
  run:
    shell: bash
    working-directory: .

jobs:
  approve:
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/sugarpill ')
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    outputs:
      command: ${{ steps.read.outputs.command }}
      commit: ${{ steps.read.outputs.commit }}
      skill: ${{ steps.read.outputs.skill }}
      claim: ${{ steps.read.outputs.claim }}
      budget: ${{ steps.read.outputs.budget }}
      accept-change: ${{ steps.read.outputs.accept-change }}
    steps:
      - name: Read the approval
        id: read
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
          AUTHOR: ${{ github.event.comment.user.login }}
          BODY: ${{ github.event.comment.body }}
        run: |
          permission=$(gh api "repos/$GH_REPO/collaborators/$AUTHOR/permission" --jq .permission)
          if [ "$permission" != admin ] && [ "$permission" != write ]; then
            echo "::notice::Only someone who may push can approve a test or a waiver."
            exit 0
          fi
          refuse() { echo "Nothing was started. $1" | bash -ec "$COMMENT"; exit 1; }
          read -r _ command commit skill rest <<<"${BODY//$'\r'/}"
          if ! [[ $command =~ ^(test|waive)$ && -n $rest ]]; then
            refuse "Write \`/sugarpill test COMMIT PATH --metric M --direction D --minimum-effect E\` or \`/sugarpill waive COMMIT PATH REASON\`."
          fi
          head=$(gh api "repos/$GH_REPO/pulls/$NUMBER" --jq .head.sha)
          [ "$commit" = "$head" ] ||
            refuse "An approval must give all 40 digits of the newest commit. Read that commit, \`$head\`, and comment again."
          skill=${skill%/SKILL.md}
          printf '%s\n' "command=$command" "commit=$commit" "skill=${skill%/}" >"$RUNNER_TEMP/outputs"
          if [ "$command" = test ]; then
            # xargs splits at spaces and honours quotes, and runs nothing that it reads.
            rest=${rest//[“”]/\"}
            words=$(xargs printf '%s\n' <<<"$rest") || refuse "A quotation mark is not closed."
            jq --raw-input --raw-output --null-input '[inputs | if test("^--[a-z-]+=") then capture("(?<a>[^=]+)=(?<b>.*)")[] else . end]
              | (index("--budget") // length) as $budget
              | "budget=\(.[$budget + 1] // "")", "accept-change=\(index("--accept-change") != null)",
                "claim=\(del(.[$budget:$budget + 2]) - ["--accept-change"] | tojson)"' <<<"$words" >>"$RUNNER_TEMP/outputs"
            echo "Testing \`$skill\` as of $commit, as $AUTHOR approved. [Follow the run]($JOB_URL)." | bash -ec "$COMMENT"
          fi
          cat "$RUNNER_TEMP/outputs" >>"$GITHUB_OUTPUT"

  # Registering runs a plugin's hooks, so this job has no signing key and no token that can write.
  register:
    needs: approve
    if: needs.approve.outputs.command == 'test'
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      study: ${{ steps.register.outputs.study }}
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
      - name: Install the sandbox
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap ripgrep
          sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
          # A stranger's code gets the stronger sandbox, or does not run.
          echo SUGARPILL_SANDBOX=bubblewrap >>"$GITHUB_ENV"
      - name: Install what the tasks need
        working-directory: ${{ github.workspace }}
        run: if [ -f .github/sugarpill-setup.sh ]; then bash -e .github/sugarpill-setup.sh; fi
      - name: Fetch the approved commit
        env:
          GH_TOKEN: ${{ github.token }}
          COMMIT: ${{ needs.approve.outputs.commit }}
        run: git -c credential.helper= -c 'credential.helper=!gh auth git-credential' fetch --quiet origin "$COMMIT"
      - name: Register the study
        id: register
        env:
          COMMIT: ${{ needs.approve.outputs.commit }}
          SKILL: ${{ needs.approve.outputs.skill }}
          CLAIM: ${{ needs.approve.outputs.claim }}
        run: |
          mkdir "$RUNNER_TEMP/registration"
          log=$RUNNER_TEMP/registration/log
          trap 'cat "$log"' EXIT
          stop() { echo "$1" >>"$log"; exit 1; }
          top() { git --literal-pathspecs -C "$GITHUB_WORKSPACE" "$@"; }
          read -r mode _ id _ < <(top ls-tree "$COMMIT" -- "$SKILL") || true
          [[ $mode =~ ^(040000|100644)$ ]] || stop "That commit has no skill at $SKILL."
          # The same bytes and claim give the same name, so a repeated approval goes on with its study.
          name=$(basename "$SKILL" .md | tr '[:upper:]' '[:lower:]' | tr --complement --squeeze-repeats 'a-z0-9' - | cut -c -40)
          name=${name#-}
          study=${name%-}-$(sha256sum <<<"$SKILL $id $CLAIM" | cut -c -12)
          study=${study#-}
          echo "study=$study" >>"$GITHUB_OUTPUT"
          if [ -f "preregistrations/$study.lock" ]; then
            echo "$study is registered already." >>"$log"
            exit 0
          fi

          base=$(git rev-parse HEAD)
          top restore --source "$COMMIT" --worktree -- "$SKILL"
          mapfile -t claim < <(jq --raw-output '.[]' <<<"$CLAIM")
          sugarpill new "$study" --skill "$GITHUB_WORKSPACE/$SKILL" "${claim[@]}" >"$log" 2>&1
          sugarpill register "$study" >"$log" 2>&1
          registered=$(git rev-parse HEAD)

          # Nothing is spent on a study that could never let its skill in, so the gate is asked now.
          top add --all --force -- "$SKILL"
          git commit --quiet --allow-empty --message 'Add the skill'
          unmet=$({ GITHUB_STEP_SUMMARY=/dev/null sugarpill gate --base "$registered" --format json || [ $? -eq 1 ]; } |
            jq --raw-output --arg study "$study" '.studies[] | select(.study == $study) | .unmet[].message')
          [ -z "$unmet" ] || stop "The policy would refuse this study: $unmet"
          git diff --binary --no-renames "$base" "$registered" >"$RUNNER_TEMP/registration/patch"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: registration
          path: ${{ runner.temp }}/registration
          overwrite: true

  # The lock is public before any run, so closing the pull request erases no attempt.
  lock:
    needs: register
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.repository.default_branch }}
          # A protected branch needs the token of an account that may push to it.
          token: ${{ secrets.SUGARPILL_TOKEN || github.token }}
      - uses: actions/download-artifact@v8
        with:
          name: registration
          path: ${{ runner.temp }}/registration
      - name: Push the registration
        env:
          STUDY: ${{ needs.register.outputs.study }}
        run: |
          # The skill itself is left out: it enters through the gate, with its pull request.
          only=()
          for path in {preregistrations,placebos}/"$STUDY"{.*,/*} {preregistrations,placebos,holdout,logs}/.git{attributes,ignore} 'holdout/starter/*'; do
            only+=("--include=$(git rev-parse --show-prefix)$path")
          done
          # The default branch may move between the fetch and the push.
          for _ in 1 2 3; do
            [ ! -f "preregistrations/$STUDY.lock" ] || exit 0
            git -C "$GITHUB_WORKSPACE" apply --cached --3way --whitespace=nowarn "${only[@]}" "$RUNNER_TEMP/registration/patch"
            git commit --quiet --message "Register the study $STUDY" --message "Approved in pull request $NUMBER."
            git push origin "HEAD:$DEFAULT_BRANCH" && exit 0
            git fetch --quiet origin "$DEFAULT_BRANCH"
            git reset --quiet --hard FETCH_HEAD
          done
          exit 1

  run:
    needs: [approve, register, lock]
    permissions:
      actions: read
      contents: write
      pull-requests: write
    uses: ./.github/workflows/sugarpill-run.yml
    with:
      study: ${{ needs.register.outputs.study }}
      budget: ${{ needs.approve.outputs.budget }}
      accept-change: ${{ needs.approve.outputs.accept-change == 'true' }}
      merge: true
      protect-keys: true
    secrets: inherit

  comment:
    needs: [approve, register, lock, run]
    if: always() && needs.approve.outputs.command == 'test'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    outputs:
      result: ${{ steps.verdict.outputs.result }}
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
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          name: registration
          path: ${{ runner.temp }}/registration
      - name: Read the verdict
        id: verdict
        if: needs.lock.result == 'success'
        env:
          STUDY: ${{ needs.register.outputs.study }}
        run: |
          if git rev-parse --quiet --verify "origin/sugarpill/$STUDY"; then
            echo result=unmerged >>"$GITHUB_OUTPUT"
            exit 0
          fi
          # The receipt decides, since it also checks the logs and counts the attempts.
          { sugarpill verify "$STUDY" --format json || true; } | jq --raw-output '.studies[0] | "result=" +
            if .runs.logged == 0 then "none"
            elif .standing == "unfinished" then "unfinished"
            elif .standing == "valid" and .verdict == "admit" and .fails_as_attempt == null then "admitted"
            else "refused" end' >>"$GITHUB_OUTPUT"
          { sugarpill verify "$STUDY" || true; echo; sugarpill verdict "$STUDY" || true; } >"$RUNNER_TEMP/verdict" 2>&1
      - name: Put the verdict on the pull request
        if: always()
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
          COMMIT: ${{ needs.approve.outputs.commit }}
          SKILL: ${{ needs.approve.outputs.skill }}
          STUDY: ${{ needs.register.outputs.study }}
          REGISTERED: ${{ needs.register.result }}
          LOCKED: ${{ needs.lock.result }}
          RESULT: ${{ steps.verdict.outputs.result }}
        run: |
          shown=$RUNNER_TEMP/verdict
          if [ "$REGISTERED" != success ]; then
            outcome="**Not registered**, and nothing was spent." shown=$RUNNER_TEMP/registration/log
          elif [ "$LOCKED" != success ]; then
            outcome="**Not started**: the registration could not be pushed to \`$DEFAULT_BRANCH\`. A protected branch needs the secret \`SUGARPILL_TOKEN\`."
          elif [ "${RESULT:-none}" = none ]; then
            outcome="**No run was published.** Fix what the log shows, then repeat the approval."
          elif [ "$RESULT" = unmerged ]; then
            outcome="**The logs could not be pushed** to \`$DEFAULT_BRANCH\`. Merge and delete the branch \`sugarpill/$STUDY\`, then repeat the approval."
          elif [ "$RESULT" = admitted ]; then
            outcome="**Admitted.** The gate now has a receipt for these bytes."
          elif [ "$RESULT" = refused ]; then
            outcome="**Not admitted.** The study is published, and counts as an attempt at this skill."
          else
            outcome="**Not finished.** Repeat the approval to go on, with \`--budget USD\` if the money ran out."
          fi
          {
            echo "\`$SKILL\` as of $COMMIT: $outcome [Log]($JOB_URL)"
            echo
            if [ -f "$shown" ]; then awk '{ gsub(/\r/, " "); size += length + 5 } size < 60000 { print "    " $0 }' "$shown"; fi
          } | bash -ec "$COMMENT"

  gate:
    needs: [approve, comment]
    if: always() && (needs.approve.outputs.command == 'waive' || needs.comment.outputs.result == 'admitted')
    runs-on: ubuntu-latest
    permissions:
      actions: write
      pull-requests: read
    steps:
      - name: Start the gate again
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          head=$(gh api "repos/$GH_REPO/pulls/$NUMBER" --jq .head.sha)
          newest="repos/$GH_REPO/actions/workflows/sugarpill-gate.yml/runs?event=pull_request&head_sha=$head&per_page=1"
          # A run can be started again only once it has ended.
          for _ in $(seq 60); do
            run=$(gh api "$newest" --jq '.workflow_runs[0] | "\(.id) \(.status)"')
            [ "${run#* }" != completed ] || break
            sleep 10
          done
          gh api --silent --method POST "repos/$GH_REPO/actions/runs/${run% *}/rerun"
