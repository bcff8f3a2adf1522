claim: With the skill, commit messages follow the house form and name the change more often.
skill: skills/commit-subjects
delivery: rules
mechanism:
- fix
- feat
- docs
- single short line
tasks: holdout/commit-changes
agent:
  kind: local
  models:
  - HuggingFaceTB/SmolLM2-360M-Instruct
  temperature: 0
  max_tokens: 32
primary:
- metric: pass
  direction: increase
  minimum_effect: 15 points
trials: 1
readings:
  admit: The model follows a house form that it is told of. This says nothing of whether it picks the right type.
  reject: Stating the house form is not enough to make this model follow it.
