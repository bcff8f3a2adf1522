"""Orders build steps so that each comes after those it needs."""


class BuildError(Exception):
    pass


def order(needs: dict[str, list[str]]) -> list[str]:
    """Every step once, each after all that it needs."""
    done: list[str] = []

    def visit(step: str) -> None:
        if step not in needs:
            raise BuildError(f"unknown step {step}")
        if step not in done:
            for needed in needs[step]:
                visit(needed)
            done.append(step)

    for step in needs:
        visit(step)
    return done
