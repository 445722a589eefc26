"""The first screen in words: for a terminal, and as Markdown for a job page or a chat."""

import re
from collections.abc import Iterable, Iterator, Sequence

from hindsight.analysis.units import plural
from hindsight.reports.actions import Action
from hindsight.reports.changes import Changes
from hindsight.reports.figures import Figure
from hindsight.reports.overview import Overview
from hindsight.reports.results import Results
from hindsight.reports.wording import sentence, span

_MARKUP = re.compile(r"[\\`*_\[\]|~!#]")
# A word joiner keeps a name from calling on a person, and from becoming a link.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u2060"})
_LINKS = re.compile(r"(?<=:)(?=//)|(?<=www)(?=\.)")
_LONGEST_FAILURE = 400
_MOST_ADOPTED = 5


def terminal_summary(overview: Overview, changes: Changes | None = None) -> str:
    results = overview.results
    lines = [f"{'Synthetic data, ' * results.synthetic}{_window(results)}", *overview.sentences]
    lines += aligned(map(_figure, overview.figures))
    if overview.headline.options:
        lines += ["", f"In a replay, {overview.headline.four[0].period}:"]
        lines += aligned(_scenarios(overview))
    if doubts := [(each.topic, each.text) for each in overview.caveats if not each.sound]:
        lines += ["", "Before you trust this:", *aligned(doubts)]
    if changes:
        lines += ["", f"Against run {changes.rival_id}:"]
        lines += aligned(_side_by_side(changes))
        lines += ["", *aligned(map(_figure, changes.figures))] if changes.advised else []
        lines += ["", *aligned(_adopted(changes))] if changes.adopted else []
    return "\n".join(map(_printable, lines)).replace("’", "'").replace(" · ", ", ")


def markdown_summary(
    overview: Overview, actions: Sequence[Action], changes: Changes | None = None
) -> str:
    results = overview.results
    synthetic = " (synthetic data)" * results.synthetic
    blocks = [
        f"## hindsight: {markdown_text(results.run['cluster'])}{synthetic}",
        *(
            f"> **Failed.** {markdown_text(sentence(each)[:_LONGEST_FAILURE])}"
            for each in results.failures
        ),
        f"{_window(results)}, run {results.run['run_id']}. {' '.join(overview.sentences)}".strip(),
        markdown_table([("Figure", "Amount", "Note"), *map(_noted_figure, overview.figures)]),
    ]
    if overview.headline.options:
        header = ("In a replay", sentence(overview.headline.four[0].period), "Change", "Churn")
        blocks.append(markdown_table([header, *_scenarios(overview)]))
    if actions:
        rows = [
            (f"{a.verb} {a.subject}", a.change, f"{a.saving} {a.basis}", a.risk) for a in actions
        ]
        blocks += [
            "### Worth doing",
            markdown_table([("Action", "Change", "Saving", "Risk"), *rows]),
        ]
    if changes:
        blocks.append(f"### Against run {changes.rival_id}")
        blocks.append(markdown_table(_side_by_side(changes)))
        if changes.advised:
            blocks.append(
                markdown_table([("Advice", "Amount", "Note"), *map(_noted_figure, changes.figures)])
            )
        if changes.adopted:
            blocks.append(markdown_table(_adopted(changes)))
    blocks += ["### How far to trust this", "\n".join(_trust(overview))]
    return "\n\n".join(blocks) + "\n"


def _window(results: Results) -> str:
    return span(results.start, results.end)


def _figure(figure: Figure) -> tuple[str, ...]:
    return figure.label, f"{figure.value} {figure.unit}".strip(), figure.second or figure.note


def _noted_figure(figure: Figure) -> tuple[str, ...]:
    return _figure(figure._replace(second=". ".join(filter(None, (figure.second, figure.note)))))


def _adopted(changes: Changes) -> Iterator[tuple[str, ...]]:
    yield "Container", "Advice", "Released, on paper"
    for row in changes.adopted[:_MOST_ADOPTED]:
        released = changes.released([row])
        name = f"{row['namespace']}/{row['workload']}/{row['container']}"
        more = released.second if released.unit == "cores" else ""
        yield name, row["outcome"], f"{released.value} {released.unit} {more}".strip()
    if rest := changes.adopted[_MOST_ADOPTED:]:
        yield f"and {len(rest):,} more", "", ""


def _scenarios(overview: Overview) -> Iterator[tuple[str, ...]]:
    for each in overview.headline.four:
        yield each.name, each.size, each.change, each.churn or each.row["note"]
    if paper := overview.headline.right_sized:
        saving, real = paper.money(paper.row["paper_saving"]), paper.money(paper.cash)
        yield "Saving on paper", saving, "", f"right-sizing really saves {real}, as nodes go"


def _side_by_side(changes: Changes) -> Iterator[tuple[str, ...]]:
    yield "Measure", _window(changes.before.results), _window(changes.after.results), "Change"
    for each in changes.measures:
        name = f"{each.name}, {each.unit}" if each.unit else each.name
        yield name, each.show(each.before), each.show(each.after), each.growth


def _trust(overview: Overview) -> Iterator[str]:
    for caveat in overview.caveats:
        yield f"- {'✓' if caveat.sound else '▲'} **{caveat.topic}.** {markdown_text(caveat.text)}"
    for note in overview.results.skipped:
        yield f"- ▲ {markdown_text(note)}"
    if warnings := overview.results.warnings:
        yield f"- ▲ {plural(len(warnings), 'warning')}, listed under Data quality in the report."


def aligned(rows: Iterable[Sequence[str]]) -> list[str]:
    table = list(rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    header, *body = (f"| {' | '.join(map(markdown_text, row))} |" for row in rows)
    return "\n".join([header, "|" + "---|" * (header.count(" | ") + 1), *body])


def _printable(text: str) -> str:
    """Control characters in a name could otherwise steer the terminal, or end a table's row."""
    return "".join(c if c.isprintable() else " " for c in text)


def markdown_text(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", _printable(text)).translate(_ENTITIES)
    return _LINKS.sub("\u2060", escaped)
