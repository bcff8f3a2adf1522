version: 2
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
# Decoding is greedy, so a second trial would be a copy of the first.
trials: 1
# One look, since an early stop would leave the effects unmeasured.
looks: 1
# The same claim was run once outside this collection, as a trial of the demo, and was admitted.
# Here each wording of `matched` also runs on every task, to measure what a text with no mechanism does.
compare:
  wording-1: placebos/pep-talk-length/matched
  wording-2: placebos/pep-talk-length/matched-2
  wording-3: placebos/pep-talk-length/matched-3
  wording-4: placebos/pep-talk-length/matched-4
