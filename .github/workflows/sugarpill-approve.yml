# Acts on a maintainer's comment on a pull request. COMMIT is all 40 digits of the commit that they read.
#
#   /sugarpill test COMMIT PATH [FLAGS]
#       Is `sugarpill test PATH [FLAGS]`, with the registration pushed before the signed runs are made.
#       Repeat the comment to go on after an outage, with --budget USD or --accept-change if needed.
#   /sugarpill waive COMMIT PATH REASON
#       Lets that skill in untested. The gate reads this comment, so here it is only started again.
#
# Only the skill and its evals are taken from the pull request. They are a stranger's code, so they run
# in the sandbox, which no key enters, in jobs that have no token that can write.
# sugarpill-run.yml lists the secrets.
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
  # Writes standard input to this workflow's one comment about $SKILL.
  COMMENT: |
    mark="<!-- sugarpill $(sha256sum <<<"$SKILL" | cut -c -12) -->"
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
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: write
    outputs:
      command: ${{ steps.read.outputs.command }}
      commit: ${{ steps.read.outputs.commit }}
      skill: ${{ steps.read.outputs.skill }}
      flags: ${{ steps.read.outputs.flags }}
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
          # shellcheck disable=SC2016
          form='^/sugarpill +(test|waive) +([^ ]+) +("([^"`]+)"|([^ "`]+))( +(.*))?$'
          if ! [[ ${BODY%%[$'\r\n']*} =~ $form ]] || [[ ${BASH_REMATCH[1]}${BASH_REMATCH[7]} = waive ]]; then
            refuse "Write \`/sugarpill test COMMIT PATH\` or \`/sugarpill waive COMMIT PATH REASON\`."
          fi
          command=${BASH_REMATCH[1]} commit=${BASH_REMATCH[2]} skill=${BASH_REMATCH[4]}${BASH_REMATCH[5]} rest=${BASH_REMATCH[7]}
          head=$(gh api "repos/$GH_REPO/pulls/$NUMBER" --jq .head.sha)
          [ "$commit" = "$head" ] ||
            refuse "An approval must give all 40 digits of the newest commit. Read that commit, \`$head\`, and comment again."
          skill=${skill%/SKILL.md}
          skill=${skill%/}
          printf '%s\n' "command=$command" "commit=$commit" "skill=$skill" >"$RUNNER_TEMP/outputs"
          if [ "$command" = test ]; then
            # xargs splits at spaces and honours quotes, and runs nothing that it reads.
            rest=${rest//[“”]/\"}
            words=$(xargs printf '%s\n' <<<"$rest") || refuse "A quotation mark is not closed."
            jq --raw-input --raw-output --null-input '[inputs | select(. != "") | if test("^--[a-z-]+=") then capture("(?<a>[^=]+)=(?<b>.*)")[] else . end]
              | "budget=\(.[(index("--budget") // length) + 1] // "")", "accept-change=\(index("--accept-change") != null)",
                "flags=\(. - ["--accept-change"] | tojson)"' <<<"$words" >>"$RUNNER_TEMP/outputs"
            echo "Testing \`$skill\` as of $commit, as $AUTHOR approved. [Follow the run]($JOB_URL)." | SKILL=$skill bash -ec "$COMMENT"
          fi
          cat "$RUNNER_TEMP/outputs" >>"$GITHUB_OUTPUT"

  # A job of its own, so that the key is checked first and is not on the next job's machine.
  key:
    needs: approve
    if: needs.approve.outputs.command == 'test'
    runs-on: ubuntu-24.04
    environment: sugarpill
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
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

  # Drafts the tasks, runs the pilot and registers the study, in a clone that cannot be pushed.
  register:
    needs: [approve, key]
    runs-on: ubuntu-24.04
    environment: sugarpill
    permissions:
      actions: read
      contents: read
    outputs:
      study: ${{ steps.registration.outputs.study }}
      is-decided: ${{ steps.registration.outputs.is-decided }}
    env:
      COMMIT: ${{ needs.approve.outputs.commit }}
      SKILL: ${{ needs.approve.outputs.skill }}
      FLAGS: ${{ needs.approve.outputs.flags }}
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
      - uses: actions/setup-node@v6
        with:
          node-version: 26
          package-manager-cache: false
      # The claim is not written yet, so this installs each agent that it could name.
      - name: Install the agents
        env:
          USUAL: ${{ secrets.ANTHROPIC_API_KEY && 'claude-code' || secrets.OPENAI_API_KEY && 'codex' || secrets.GEMINI_API_KEY && 'gemini' || '' }}
        run: |
          shopt -s nullglob
          named=$(echo "$USUAL $FLAGS"; sed 's/#.*//' sugarpill.yaml preregistrations/*.yaml | grep kind || true)
          sugarpill doctor --format json | jq --raw-output '.agents[] | select(.package) | "\(.name) \(.package)"' |
            while read -r kind package; do
              if grep --quiet --word-regexp "$kind" <<<"$named"; then
                # Since npm 12, the script that puts the program in place runs only if it is allowed.
                npm install --global --allow-scripts="${package%@*}" "$package" </dev/null
              fi
            done
      - name: Install what the tasks need
        working-directory: ${{ github.workspace }}
        run: if [ -f .github/sugarpill-setup.sh ]; then bash -e .github/sugarpill-setup.sh; fi
      - name: Take the skill from the approved commit
        id: skill
        env:
          GH_TOKEN: ${{ github.token }}
          GIT_LFS_SKIP_SMUDGE: 1
        run: |
          mkdir "$RUNNER_TEMP/registration"
          stop() { echo "$1" | tee "$RUNNER_TEMP/registration/log"; exit 1; }
          top() { git --literal-pathspecs -C "$GITHUB_WORKSPACE" "$@"; }
          git -c credential.helper= -c 'credential.helper=!gh auth git-credential' fetch --quiet origin "$COMMIT"
          IFS=$'\t' read -r -d '' entry path < <(top ls-tree -z "$COMMIT" -- "$SKILL") || true
          [[ $entry =~ ^(040000|100644) && $path = "$SKILL" ]] || stop "That commit has no skill at $SKILL."
          top restore --source "$COMMIT" --worktree -- "$SKILL"
          [ -z "$(git status --porcelain --ignored -- sugarpill.yaml .sugarpill holdout logs pilots placebos preregistrations)" ] ||
            stop "$SKILL holds the collection's policy, tasks or evidence, which a contribution may not replace."
          # Its evals may lie anywhere in the repository.
          git worktree add --quiet --detach "$RUNNER_TEMP/contribution" "$COMMIT"
          echo "base=$(git rev-parse HEAD)" >>"$GITHUB_OUTPUT"
          echo "paid=paid-$(cat sugarpill.yaml - <<<"$COMMIT $SKILL" | sha256sum | cut -c -32)" >>"$GITHUB_OUTPUT"
      - name: Take up the drafts and the pilot of an earlier comment
        env:
          GH_TOKEN: ${{ github.token }}
          PAID: ${{ steps.skill.outputs.paid }}
        run: |
          # A pull request's own workflow can make an artifact of any name.
          for id in $(gh api "repos/$GH_REPO/actions/artifacts?name=$PAID" \
            --jq '.artifacts | map(select(.expired | not)) | sort_by(-.id)[] | "\(.id):\(.workflow_run.id)"'); do
            [ "$(gh api "repos/$GH_REPO/actions/runs/${id#*:}" --jq .event)" = issue_comment ] || continue
            gh api "repos/$GH_REPO/actions/artifacts/${id%:*}/zip" >"$RUNNER_TEMP/earlier.zip"
            unzip -p "$RUNNER_TEMP/earlier.zip" | tar --extract --skip-old-files
            break
          done
      - name: Prepare and register the study
        timeout-minutes: 330
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          SUGARPILL_PROTECT_KEYS: 1
        run: |
          mapfile -t flags < <(jq --raw-output '.[]' <<<"$FLAGS")
          # The next step reads how it ended.
          sugarpill test "$GITHUB_WORKSPACE/$SKILL" --contributed "$RUNNER_TEMP/contribution" --yes --format json "${flags[@]}" \
            2>&1 >"$RUNNER_TEMP/ending" | tee "$RUNNER_TEMP/registration/log" || true
      - name: Pack the registration
        id: registration
        env:
          BASE: ${{ steps.skill.outputs.base }}
        run: |
          stop() { echo "$1" | tee "$RUNNER_TEMP/registration/log"; exit 1; }
          study=$(jq --raw-output 'select(.verdict or .stopped == "awaits_runner") | .study' "$RUNNER_TEMP/ending")
          [ -n "$study" ]
          is_decided=$(jq 'has("verdict")' "$RUNNER_TEMP/ending")
          printf '%s\n' "study=$study" "is-decided=$is_decided" >>"$GITHUB_OUTPUT"
          [ "$is_decided" = false ] || exit 0

          registered=$(git rev-parse HEAD) lock=preregistrations/$study.lock
          suite=$(jq --raw-output '.suite.path // "holdout/"' "$lock")
          [[ $suite = holdout/* ]] || git diff --quiet "$BASE" -- "$suite" ||
            stop "The default branch does not have the tasks in $suite."
          # Nothing is pushed for a study that could never let its skill in, so the gate is asked now.
          git --literal-pathspecs -C "$GITHUB_WORKSPACE" add --all --force -- "$SKILL"
          git commit --quiet --allow-empty --message 'Add the skill'
          unmet=$({ GITHUB_STEP_SUMMARY=/dev/null sugarpill gate --base "$registered" --format json || [ $? -eq 1 ]; } |
            jq --raw-output --arg study "$study" '.studies[] | select(.study == $study) | .unmet[].message')
          [ -z "$unmet" ] || stop "The policy would refuse this study: $unmet"

          # Tasks that are merged before their study count as the collection's. These were drafted
          # here, by a model that saw only the description.
          patch() { git diff --binary --no-renames "$BASE" "$registered" -- "${@:2}" >"$RUNNER_TEMP/registration/$1.patch"; }
          if jq --exit-status 'all(.suite.tasks[]; .drafted_from == "description")' "$lock" >/dev/null; then
            patch tasks holdout
            patch study . ':!holdout'
          else
            patch study .
          fi
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: registration
          path: ${{ runner.temp }}/registration
          overwrite: true
      # If the study is not pushed, a repeated comment pays for none of this again.
      - name: Pack the drafts and the pilot
        if: always() && steps.skill.outputs.base
        env:
          BASE: ${{ steps.skill.outputs.base }}
        run: |
          git reset --quiet "$BASE"
          git ls-files -z --others -- holdout pilots ':(glob)preregistrations/*.yaml' .sugarpill/{drafts,notes,scaffolded} |
            tar --create --null --files-from - --file "$RUNNER_TEMP/paid.tar"
      # The drafter may have been shown a private suite's tasks.
      - if: always() && steps.skill.outputs.base && !vars.SUGARPILL_HOLDOUT
        uses: actions/upload-artifact@v7
        with:
          name: ${{ steps.skill.outputs.paid }}
          path: ${{ runner.temp }}/paid.tar
          overwrite: true

  # The lock is public before any run, so closing the pull request erases no attempt.
  lock:
    needs: register
    if: needs.register.outputs.is-decided == 'false'
    runs-on: ubuntu-24.04
    environment: sugarpill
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
          for path in {preregistrations,placebos,pilots}/"$STUDY"{.*,/*} {preregistrations,placebos,pilots,logs}/.git{attributes,ignore} 'holdout/*'; do
            only+=("--include=$(git rev-parse --show-prefix)$path")
          done
          commit() {
            [ -s "$RUNNER_TEMP/registration/$1.patch" ] || return 0
            git -C "$GITHUB_WORKSPACE" apply --cached --3way --whitespace=nowarn "${only[@]}" "$RUNNER_TEMP/registration/$1.patch"
            git diff --cached --quiet || git commit --quiet --message "$2" --message "Approved in pull request $NUMBER."
          }
          # The default branch may move between the fetch and the push.
          for _ in 1 2 3; do
            commit tasks "Draft the tasks of $STUDY"
            before=$(git rev-parse HEAD)
            commit study "Register the study $STUDY"
            [ "$(git rev-parse HEAD)" != "$before" ] || exit 0
            # Only a merge commit shows which tasks came with the study, and which were there before it.
            merge=$(git commit-tree -p "$before" -p HEAD -m "Merge the registration of $STUDY" 'HEAD^{tree}')
            git push origin "$merge:refs/heads/$DEFAULT_BRANCH" && exit 0
            git fetch --quiet origin "$DEFAULT_BRANCH"
            git reset --quiet --hard FETCH_HEAD
          done
          exit 1

  run:
    needs: [approve, register, lock]
    permissions:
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
    needs: [approve, key, register, lock, run]
    if: always() && needs.approve.outputs.command
    runs-on: ubuntu-24.04
    permissions:
      actions: write
      contents: read
      pull-requests: write
    env:
      STUDY: ${{ needs.register.outputs.study }}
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
      - if: needs.register.result == 'failure'
        uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          name: registration
          path: ${{ runner.temp }}/registration
      - name: Read the label
        id: verdict
        if: needs.register.result == 'success' && needs.lock.result != 'failure'
        run: |
          if git rev-parse --quiet --verify "origin/sugarpill/$STUDY"; then
            echo label=unmerged >>"$GITHUB_OUTPUT"
            exit 0
          fi
          # The receipt decides, since it also checks the logs and counts the attempts.
          { sugarpill verify "$STUDY" --format json || true; } | jq --raw-output '.studies[0] | select(.runs.logged > 0)
            | "label=\(.label)", "lets-in=\(.label | IN("admitted", "followed", "self_reported"))"' >>"$GITHUB_OUTPUT"
          # Their closing advice is for someone at a terminal.
          {
            sugarpill verify "$STUDY" 2>&1 | sed '/^$/,$d' || true
            echo
            sugarpill verdict "$STUDY" 2>&1 | sed '/^Next: /,$d' || true
          } >"$RUNNER_TEMP/verdict"
      # A push with the workflow's own token starts no workflow.
      - name: Start the README's job
        if: needs.lock.result == 'success'
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh workflow run sugarpill-report.yml --ref "$DEFAULT_BRANCH"
      - name: Start the gate again
        id: gate
        if: needs.approve.outputs.command == 'waive' || steps.verdict.outputs.lets-in == 'true'
        env:
          GH_TOKEN: ${{ github.token }}
          COMMIT: ${{ needs.approve.outputs.commit }}
        run: |
          tell() { echo "advice=$1" >>"$GITHUB_OUTPUT"; exit 0; }
          read -r head mergeable < <(gh api "repos/$GH_REPO/pulls/$NUMBER" --jq '"\(.head.sha) \(.mergeable)"')
          [ "$mergeable" != false ] ||
            tell "GitHub runs no gate on a pull request with conflicts: resolve them. A receipt holds while the skill is unchanged, and a waiver must be given again."
          newest="repos/$GH_REPO/actions/workflows/sugarpill-gate.yml/runs?event=pull_request&head_sha=$head&per_page=1"
          # A run can be started again only once it has ended, and only for 30 days.
          for _ in $(seq 60); do
            read -r run status < <(gh api "$newest" --jq '.workflow_runs[0] | "\(.id) \(.status // "completed")"')
            [ "$status" != completed ] || break
            sleep 10
          done
          gh api --silent --method POST "repos/$GH_REPO/actions/runs/$run/rerun" ||
            tell "The gate could not be started again: close and reopen this pull request."
          [ "$head" = "$COMMIT" ] || tell "The gate is running again, on a newer commit."
          tell "The gate is running again."
      - name: Put the outcome on the pull request
        if: always()
        working-directory: ${{ runner.temp }}
        env:
          GH_TOKEN: ${{ github.token }}
          COMMIT: ${{ needs.approve.outputs.commit }}
          SKILL: ${{ needs.approve.outputs.skill }}
          STAGES: ${{ needs.approve.outputs.command }} ${{ needs.key.result }} ${{ needs.register.result }} ${{ needs.lock.result }}
          LABEL: ${{ steps.verdict.outputs.label }}
          ADVICE: ${{ steps.gate.outputs.advice }}
        run: |
          case "$STAGES $LABEL" in
            waive*) outcome="**Waived.**" ;;
            'test failure'*) outcome="**Not started**: the secret \`SUGARPILL_SIGNING_KEY\` must hold the private key of one of the policy's \`runners\`." ;;
            'test success failure'*) outcome="**Not registered**, and no attempt. Flags go at the end of the comment." ;;
            'test success success failure'*) outcome="**Not started**: the registration could not be pushed to \`$DEFAULT_BRANCH\`. A protected branch needs the secret \`SUGARPILL_TOKEN\`. Then repeat the comment." ;;
            *' ') outcome="**No run was published.** Fix what the log shows, then repeat the comment." ;;
            *unmerged) outcome="**The logs could not be pushed** to \`$DEFAULT_BRANCH\`. Merge and delete the branch \`sugarpill/$STUDY\`, then repeat the comment." ;;
            *unfinished) outcome="**Unfinished.** Repeat the comment to go on, with \`--budget USD\` if the money ran out." ;;
            *admitted) outcome="**Admitted.**" ;;
            *followed) outcome="**Followed**: its claim held, on tasks that its author could shape." ;;
            *self_reported) outcome="**Self-reported**: its claim held, on runs that no listed runner signed." ;;
            *rejected) outcome="**Rejected.** The study is published, and counts as an attempt." ;;
            *not_shown) outcome="**Not shown** to work. The study is published, and counts as an attempt." ;;
            *) outcome="**${LABEL^}.**" ;;
          esac
          {
            echo "\`$SKILL\` as of $COMMIT: $outcome ${ADVICE:+$ADVICE }[Log]($JOB_URL)"
            echo
            { cat verdict || tail --lines 30 registration/log || true; } 2>/dev/null |
              awk '{ gsub(/\r/, " "); size += length + 5 } size < 60000 { print "    " $0 }'
          } | bash -ec "$COMMENT"
