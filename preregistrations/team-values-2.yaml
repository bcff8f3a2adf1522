claim: With the team's values in its rules, the model gives fuller answers.
skill: candidates/team-values
delivery: rules
mechanism: [curiosity, kindness, craft, values]
tasks: holdout/plain-questions
agent:
  kind: local
  models: [HuggingFaceTB/SmolLM2-360M-Instruct]
  temperature: 0
  max_tokens: 48
primary:
  - metric: output_tokens
    direction: increase
    minimum_effect: 30%
# Decoding is greedy, so further trials only give each task other placebo texts.
trials: 4
