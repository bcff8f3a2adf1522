# What `sugarpill gate` demands before a skill enters skills/.
# The gate reads this file from the base branch, so a pull request cannot weaken it.
version: 1

# Each added or changed skill always needs an admitting receipt for exactly its bytes.
# This collection also demands the following of that receipt.
require:
  minimum_effect: [5 points, 5%]    # the least that a study may register, in each unit
  tasks: 8                          # at least
  alpha: 0.05                       # at most
  accuracy_margin: 10 points        # at most
  attempts: 3                       # at most, since the skill's last admission
  sandbox: true                     # every run was confined
  registration_first: true          # merged before its runs; needed if you squash
  suites: on-base                   # or a list, such as [holdout/release]
  metrics: on-base                  # or a list, such as [pass]
  commands: on-base                 # or a list of a `command` agent's lines
  # agents: [claude-code]           # one of these
  # models: [claude-haiku-4-5]      # all of these
  # endpoints: []                   # hosts allowed besides the agent's own
  # unit: task                      # the verdict speaks of tasks like the registered ones
  # clean_tasks: true               # no result on a task could have shaped the skill
