"""What `foldwise.evaluate` returns: a run that can show itself."""

from foldwise.schemas.result import Run


class Evaluation(Run):
    def __repr__(self) -> str:
        return f"<Evaluation {self.info.name!r}: {self.verdict}>"
