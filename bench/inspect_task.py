"""The peer's half of the harness benchmark: a shell agent and a shell grader, 400 times."""

import sys
from typing import Any

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer
from inspect_ai.solver import solver
from inspect_ai.util import sandbox


def shell_agent() -> Any:
    async def solve(state: Any, generate: Any) -> Any:
        await sandbox().exec(["sh", "-c", "echo done > answer.txt"], input=state.input_text)
        return state

    return solve


def shell_grader() -> Any:
    async def score(state: Any, target: Any) -> Any:
        result = await sandbox().exec(["sh", "-c", "grep -qs done answer.txt"])
        return Score(value=CORRECT if result.success else INCORRECT)

    return score


def main(runs: int) -> None:
    samples = [Sample(input=f"Answer question {n}.", files={"question.txt": f"{n}\n"}) for n in range(runs)]
    grader = scorer(metrics=[accuracy()])(shell_grader)
    task = Task(dataset=samples, solver=solver(shell_agent)(), scorer=grader(), sandbox="local")
    [log] = eval(task, model="mockllm/model", max_samples=2, display="none")
    if log.status != "success" or log.results is None or log.results.completed_samples != runs:
        raise SystemExit(f"the peer did not finish: {log.error}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
