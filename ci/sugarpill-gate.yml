# The merge check. Neither job has a secret or a token that can write. Make both required checks.
name: sugarpill gate

on:
  pull_request:
  merge_group:

permissions:
  contents: read

env:
  BASE: ${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}
  GIT_AUTHOR_NAME: github-actions[bot]
  GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
  GIT_COMMITTER_NAME: github-actions[bot]
  GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com

defaults:
  run:
    shell: bash
    working-directory: .

jobs:
  # This job runs none of the contributor's code.
  gate:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: read
    steps:
      - name: Install sugarpill
        working-directory: ${{ runner.temp }}
        run: |
          echo "::error::The workflows cannot install sugarpill until its source is set. Run \`sugarpill init --source OWNER/REPO@REF --checksum SHA256\` with the values in the notes of its release, and commit the change."
          exit 1
      - uses: actions/checkout@v6
        with:
          # The order of commits is the proof, so all of them are needed.
          fetch-depth: 0
          persist-credentials: false
      # A job that is run again gets its old merge, without the receipts that the base has gained since.
      - name: Merge the base as it is now
        run: git merge --quiet --no-edit "$BASE"
      - name: Check the receipts
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
          QUEUED: ${{ github.event.merge_group.head_ref }}
        run: |
          api=repos/$GITHUB_REPOSITORY
          if [[ $QUEUED =~ /pr-([0-9]+)-[0-9a-f]+$ ]]; then
            NUMBER=${BASH_REMATCH[1]}
            COMMIT=$(gh api "$api/pulls/$NUMBER" --jq .head.sha)
          fi
          # A waiver is a comment that names this very commit, by someone who may push.
          comments=$(gh api --paginate "$api/issues/$NUMBER/comments" \
            --jq '.[] | "\(.user.login) \(.body | split("\n")[0] // "" | rtrimstr("\r"))"')
          waivers=()
          waiver="^([^ ]+) /sugarpill +waive +$COMMIT +(\"([^\"]+)\"|([^ \"]+)) +([^ ].*)"
          while read -r comment; do
            [[ $comment =~ $waiver ]] || continue
            user=${BASH_REMATCH[1]} skill=${BASH_REMATCH[3]}${BASH_REMATCH[4]} reason=${BASH_REMATCH[5]}
            if [[ $(gh api "$api/collaborators/$user/permission" --jq .permission) =~ ^(admin|write)$ ]]; then
              waivers+=("--waive=$skill" "--reason=$reason ($user)")
            fi
          done <<<"$comments"
          sugarpill gate --base "$BASE" --offer-comments "$COMMIT" "${waivers[@]}"

  # This job runs the hidden tests again on each patch that the change logs, in the sandbox.
  regrade:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: List the studies with new runs
        id: changed
        run: |
          studies=$(git diff --name-only --no-renames --relative "$BASE...HEAD" -- logs |
            sed --quiet --regexp-extended 's|^logs/([[:alnum:]][[:alnum:]._-]*)/[^/]+/run\.json$|\1|p' | sort --unique)
          echo "studies=${studies//$'\n'/ }" >>"$GITHUB_OUTPUT"
      - name: Install sugarpill
        working-directory: ${{ runner.temp }}
        run: |
          echo "::error::The workflows cannot install sugarpill until its source is set. Run \`sugarpill init --source OWNER/REPO@REF --checksum SHA256\` with the values in the notes of its release, and commit the change."
          exit 1
      - name: Install the sandbox
        if: steps.changed.outputs.studies
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap ripgrep
          sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
          # A stranger's code gets the stronger sandbox, or does not run.
          echo SUGARPILL_SANDBOX=bubblewrap >>"$GITHUB_ENV"
      - name: Install what the tasks need
        if: steps.changed.outputs.studies
        working-directory: ${{ github.workspace }}
        run: if [ -f .github/sugarpill-setup.sh ]; then bash -e .github/sugarpill-setup.sh; fi
      # Exit code 3 is a study that is still under way.
      - name: Grade the runs again
        if: steps.changed.outputs.studies
        env:
          STUDIES: ${{ steps.changed.outputs.studies }}
        run: |
          for study in $STUDIES; do
            sugarpill verify "$study" --regrade || [ $? -eq 3 ]
          done
