#!/bin/sh
# A scripted agent that also proposes a claim, drafts, reviews and judges. It does good work if its
# skill holds the phrase $1. Its drafts say whether it was shown that phrase.
prompt=$(cat)
case $prompt in
    *'Propose what to claim'*)
        printf 'CLAIM: With the skill, the agent signs its answers.\nMETRIC: pass\nMECHANISM: none\nTRIGGER: none\n' ;;
    *'EVALUABLE: yes, or'*)
        printf 'EVALUABLE: yes\nREASON: A script can tell.\nPOINTS:\n- Answers are signed.\n' ;;
    *'Review this task'*)
        printf 'LEAKS: no\nUNFAIR: no\nREASON: The request is plain.\n' ;;
    *'Answer with these sections'*)
        case $prompt in *"$1"*) name=informed ;; *) name=blind ;; esac
        taken=$(echo "$prompt" | grep -c '^- Answer letter')
        for number in $(seq "$(echo "$prompt" | sed -n 's/^Write \([0-9]\) tasks.*/\1/p' | grep . || echo 1)"); do
            printf '=== TASK %s %s ===\n' "$name" $((taken + number))
            printf '=== instruction.md ===\nAnswer letter %s in answer.txt.\n' $((taken + number))
            printf '=== tests/checks/signed.sh ===\ngrep -qs WOMBAT answer.txt\n=== solution/solve.sh ===\necho WOMBAT > answer.txt\n'
        done ;;
    *'Is the statement true of the work?'*)
        case $prompt in *WOMBAT*) echo YES ;; *) echo NO ;; esac ;;
    *)
        if grep -rqsF "$1" .agents; then echo WOMBAT; else echo draft; fi | tee answer.txt
        echo "$SUGARPILL_SEED" ;;
esac
