"""What a replay had to assume, kept so that it is stored and shown with the results."""

from dataclasses import dataclass, field

from hindsight.jobs.console import log


@dataclass
class Assumptions:
    sentences: list[str] = field(default_factory=list)
    warned: set[str] = field(default_factory=set)

    def note(self, sentence: str) -> None:
        self.sentences.append(sentence)

    def warn(self, sentence: str) -> None:
        """For what may well make the figures wrong, and can be mended."""
        self.note(sentence)
        self.warned.add(sentence)
        log.warning(sentence)
