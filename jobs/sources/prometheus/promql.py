"""Write selectors as PromQL. Whatever a user gave stays a string."""

import json
import re

from hindsight.jobs.sources.prometheus.series import Selector

_PLAIN_NAME = re.compile(r"[a-zA-Z_]\w*", re.ASCII)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)  # Go's escapes include all of JSON's.


def label_name(name: str) -> str:
    """Prometheus 3 takes any name in quotes."""
    return name if _PLAIN_NAME.fullmatch(name) else _quoted(name)


def selector_text(selector: Selector) -> str:
    terms = [label_name(m.label) + m.operator + _quoted(m.value) for m in selector.matchers]
    if _PLAIN_NAME.fullmatch(selector.metric):
        return selector.metric + ("{" + ",".join(terms) + "}" if terms else "")
    return "{" + ",".join([f"__name__={_quoted(selector.metric)}", *terms]) + "}"


def seconds_text(time_ms: int) -> str:
    return f"{time_ms / 1000:.3f}".removesuffix(".000")


def literal_pattern(text: str) -> str:
    """A regular expression for just this text, in the form that servers look up directly."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
