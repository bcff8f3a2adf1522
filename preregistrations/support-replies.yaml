version: 3
claim: With the skill, replies invite the customer to visit on Saturday more often.
skill: candidates/support-replies
# skill (the agent decides) | forced | rules (always in context)
delivery: skill
# The skill's key terms, which no placebo or instruction may hold.
mechanism: [Saturday]
tasks: holdout/support-replies
# kind: claude-code | codex | gemini | opencode | copilot | qwen | acp | openai | local | command
agent:
  models:
  - SmolLM3-3B-Q4_0
  kind: openai
# Each must be met. A metric is pass, score, lines_added, cost_usd, turns..., or a grader's own.
# Its minimum is `15 points` of a rate, `10%` of the control, or a bare number.
primary:
- metric: pass
  direction: increase
  minimum_effect: 15 points
# `sugarpill plan` shows what this can find, and what it costs.
trials: 4
judge: {}
# budget_usd: 20
