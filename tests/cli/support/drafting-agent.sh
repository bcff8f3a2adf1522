#!/bin/sh
# A scripted agent that also proposes a claim, drafts tasks and reviews them. Each call costs $1 cents.
# On a task it signs with the skill, and unaided on the first $2 letters.
prompt=$(cat)
task() {
    printf '=== TASK %sletter %s ===\n=== instruction.md ===\nAnswer letter %s in answer.txt.\n' "$harder" "$1" "$1"
    printf '=== tests/checks/signed.sh ===\ngrep -qs OKAPI answer.txt || { echo "no signature"; exit 1; }\n'
    printf '=== solution/solve.sh ===\necho OKAPI > answer.txt\n'
}
case $prompt in
    *'Propose what to claim'*)
        printf 'CLAIM: With the skill, the agent signs its answers.\nMETRIC: pass\nMECHANISM: OKAPI\nTRIGGER: none\n' ;;
    *'EVALUABLE: yes, or'*)
        printf 'EVALUABLE: yes\nREASON: A script can tell.\nPOINTS:\n- Answers are signed.\n' ;;
    *'Review this task'*)
        printf 'LEAKS: no\nUNFAIR: no\nREASON: Only the skill has the rule.\n' ;;
    *'Answer with these sections'*)
        harder=$(echo "$prompt" | sed -n 's/^- signed$/harder /p')
        taken=$(echo "$prompt" | grep -c '^- Answer letter')
        wanted=$(echo "$prompt" | sed -n 's/^Write \([0-9]\) tasks.*/\1/p')
        for number in $(seq "${wanted:-1}"); do task $((taken + number)); done ;;
    *)
        letter=$(echo "$prompt" | tr -cd 0-9)
        if [ "${letter:-99}" -le "$2" ] || grep -rqs OKAPI .agents; then echo OKAPI; else echo draft; fi | tee answer.txt
        echo "$SUGARPILL_SEED" ;;
esac
echo "{\"cost_usd\": $1e-2}"
