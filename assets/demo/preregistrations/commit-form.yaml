claim: With the skill, commit messages follow the house form more often.
skill: candidates/commit-subjects
delivery: rules
mechanism: [fix, feat, docs, "single short line"]
tasks: holdout/commit-changes
agent:
  kind: local
  models: [HuggingFaceTB/SmolLM2-360M-Instruct]
  temperature: 0
  max_tokens: 32
primary:
  - metric: pass
    direction: increase
    minimum_effect: 30 points
# Decoding is greedy, so a second trial would be a copy of the first.
trials: 1
