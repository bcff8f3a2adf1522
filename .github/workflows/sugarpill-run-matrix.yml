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
        description: How many machines
        default: "8"
        type: string
      look:
        description: Leave this at 1; the workflow counts it up to 5
        default: "1"
        type: string

permissions:
  contents: write
  pull-requests: write

concurrency: sugarpill-run ${{ inputs.study }}

jobs:
  plan:
    runs-on: ubuntu-latest
    permissions: {}
    outputs:
      shards: ${{ steps.list.outputs.shards }}
    steps:
      - id: list
        env:
          SHARDS: ${{ inputs.shards }}
        run: echo "shards=[$(seq --separator , "$SHARDS")]" >>"$GITHUB_OUTPUT"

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
    secrets: inherit

  propose:
    needs: run
    if: always()
    uses: ./.github/workflows/sugarpill-run.yml
    with:
      study: ${{ inputs.study }}
      only: propose
    secrets: inherit

  # This runs only if every shard finished its share: an outage or the budget ends the chain.
  next-look:
    needs: [run, propose]
    if: needs.propose.outputs.verdict == '3' && fromJSON(inputs.look) < 5
    runs-on: ubuntu-latest
    permissions:
      actions: write
    steps:
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          STUDY: ${{ inputs.study }}
          SHARDS: ${{ inputs.shards }}
          LOOK: ${{ inputs.look }}
        run: gh workflow run sugarpill-run-matrix.yml -f study="$STUDY" -f shards="$SHARDS" -f look="$((LOOK + 1))"
