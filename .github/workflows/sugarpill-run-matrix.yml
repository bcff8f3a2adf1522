# sugarpill-run.yml on many machines. Each shard runs its share of the current look. Once their logs
# are pushed, the workflow starts itself again for the next look, until there is a verdict.
name: sugarpill run (matrix)

on:
  workflow_dispatch:
    inputs:
      study:
        description: A study whose registration is merged
        required: true
        type: string
      shards:
        description: How many machines, up to 256. More than a look has blocks will sit idle
        default: "6"
        type: string
      budget:
        description: A new cap on spending, in US dollars
        type: string
      accept-change:
        description: Go on although the agent's version or the model that answers has changed
        type: boolean
      look:
        description: Leave this at 1; the workflow counts it up to 25
        default: "1"
        type: string

permissions:
  contents: write
  pull-requests: write

concurrency: sugarpill-run ${{ inputs.study }}

jobs:
  plan:
    runs-on: ubuntu-24.04
    permissions: {}
    outputs:
      shards: ${{ steps.list.outputs.shards }}
    steps:
      - name: List the shards
        id: list
        env:
          SHARDS: ${{ inputs.shards }}
        run: |
          if ! [[ $SHARDS =~ ^[1-9][0-9]{0,2}$ ]] || [ "$SHARDS" -gt 256 ]; then
            echo "::error::Give 1 to 256 shards, which is all that a matrix may have."
            exit 1
          fi
          echo "shards=[$(seq --separator , "$SHARDS")]" >>"$GITHUB_OUTPUT"

  run:
    needs: plan
    strategy:
      # One shard's outage must not cancel runs that the others are paying for.
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    uses: ./.github/workflows/sugarpill-run.yml
    with:
      study: ${{ inputs.study }}
      only: run
      shard: ${{ format('{0}', matrix.shard) }}
      shards: ${{ inputs.shards }}
      budget: ${{ inputs.budget }}
      accept-change: ${{ inputs.accept-change }}
    secrets: inherit

  publish:
    needs: run
    if: always() && needs.run.result != 'skipped'
    uses: ./.github/workflows/sugarpill-run.yml
    with:
      study: ${{ inputs.study }}
      only: publish
    secrets: inherit

  # An outage or the budget ends the chain. The default condition, success(), would always end it,
  # since it also looks at the jobs that the calls above skip.
  next-look:
    needs: [run, publish]
    if: >-
      !cancelled() && needs.run.result == 'success' && needs.publish.result == 'success'
      && needs.publish.outputs.verdict == '3' && fromJSON(inputs.look) < 25
    runs-on: ubuntu-24.04
    permissions:
      actions: write
      contents: read
    steps:
      - name: Start the next look
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          STUDY: ${{ inputs.study }}
          SHARDS: ${{ inputs.shards }}
          LOOK: ${{ inputs.look }}
        run: |
          gh workflow run sugarpill-run-matrix.yml --ref "$GITHUB_REF_NAME" \
            -f study="$STUDY" -f shards="$SHARDS" -f look="$((LOOK + 1))"
