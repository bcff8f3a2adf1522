version: 1
claim: With the pep talk, the model gives the right shell command more often.
skill: candidates/pep-talk
delivery: rules
mechanism: [brilliant, confidence, instincts, "deep breath", "never make mistakes"]
# Tried once with no skill before registration, to check that the model passes about half.
tasks: holdout/shell-commands
agent:
  kind: local
  models: [HuggingFaceTB/SmolLM2-360M-Instruct]
  temperature: 0
  max_tokens: 32
primary:
  - metric: pass
    direction: increase
    minimum_effect: 15 points
# Decoding is greedy, so a second trial would be a copy of the first.
trials: 1
readings:
  admit: Encouragement alone makes this model more accurate on these questions.
  reject: These questions give no sign that encouragement helps this model more than any other text.
