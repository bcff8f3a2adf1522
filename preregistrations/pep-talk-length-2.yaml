claim: With the pep talk, the model gives fuller answers.
skill: candidates/pep-talk
delivery: rules
mechanism: [brilliant, confidence, instincts, "deep breath", "never make mistakes"]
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
