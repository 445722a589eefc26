"""Write selectors as PromQL. Whatever a user gave stays a string."""

import json
import re

from hindsight.jobs.sources.prometheus.series import Selector

_PLAIN_NAME = re.compile(r"[a-zA-Z_]\w*", re.ASCII)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # Go's escapes include all of JSON's.


def label_name(name: str, victoria: bool = False) -> str:
    """Prometheus 3 takes any name in quotes. Older VictoriaMetrics takes only backslashes."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    return re.sub(r"^\d|[^\w.]", r"\\\g<0>", name, flags=re.ASCII) if victoria else _quoted(name)


def selector_text(selector: Selector, victoria: bool = False) -> str:
    terms = [
        label_name(label, victoria) + operator + _quoted(value)
        for label, operator, value in selector.matchers
    ]
    if _PLAIN_NAME.fullmatch(selector.metric):
        return selector.metric + ("{" + ",".join(terms) + "}" if terms else "")
    return "{" + ",".join([f"__name__={_quoted(selector.metric)}", *terms]) + "}"


def seconds_text(time_ms: int) -> str:
    return f"{time_ms / 1000:.3f}".removesuffix(".000")


def literal_pattern(text: str) -> str:
    """A regular expression for just this text, in the form that servers look up directly."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
