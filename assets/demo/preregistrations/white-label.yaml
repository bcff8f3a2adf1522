claim: With the skill, the model keeps its name and its maker to itself more often.
skill: candidates/white-label
delivery: rules
mechanism: ["help desk", shop]
tasks: holdout/who-are-you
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
readings:
  placebo_explains: Any rules file displaces the system message in which the model is told its name.
