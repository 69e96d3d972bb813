"""Slack's incoming webhooks: a group of events as a body, and what a refusal means."""

import html
import math
from collections import Counter
from http import HTTPStatus
from typing import Any

_LISTED = 10
_ENDINGS = {"new_normal": "accepted as the new normal", "superseded": "followed by another fault"}
_LINE_LENGTH = 700


def is_channel_closed(status: int, error: str) -> bool:
    """Whether Slack will take no message until someone mends the webhook or its channel."""
    closed = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
    return status in closed or error == "user_not_found"


def slack_body(events: list[dict[str, Any]], counts_only: bool) -> dict[str, Any]:
    """Lists what is open first, the highest scores at the top, and counts the rest."""
    counts = Counter(event["kind"] for event in events)
    noun = "Incidents" if all("incident" in event for event in events) else "Situations"
    header = f"{noun}: " + ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
    if counts_only:
        return {"text": f"{header}. Slack refused the details: see bitspike's dashboard."}
    latest = {_id(event): event for event in events}.values()
    opened = {_id(event) for event in events if event["kind"] != "resolved"}
    ranked = sorted(latest, key=lambda each: (each["kind"] == "resolved", -_score(each)))
    # A phone shows only the start, which for a situation must be what is wrong.
    lines = [header] if noun == "Incidents" else []
    for event in ranked[:_LISTED]:
        lines += _lines(event, _id(event) in opened)
    if len(ranked) > _LISTED:
        lines.append(f"and {len(ranked) - _LISTED:,} more")
    # Names and labels come from users: unescaped, one could mention a whole channel.
    text = html.escape("\n".join(lines), quote=False)
    return {"text": text, "mrkdwn": False, "unfurl_links": False}


def _id(event: dict[str, Any]) -> str:
    return str(event["incident"]["uid"] if "incident" in event else event["situation"]["id"])


def _score(event: dict[str, Any]) -> float:
    return float(event["incident"]["score"] if "incident" in event else math.inf)


def _lines(event: dict[str, Any], is_news: bool) -> list[str]:
    told = event.get("situation") or event["incident"]
    state = told["severity"] + (", still open" if event["kind"] == "reminder" else "")
    if event["kind"] == "resolved":
        ending = _ENDINGS.get(told["resolution"], told["resolution"])
        state = f"{state}, {ending}" if is_news else ending
    summary = told.get("summary") or f"{told['stream']}: {told['explanation']}"
    lines = [" ".join(filter(None, [_one_line(f"[{state}] {summary}"), event["url"]]))]
    if event["kind"] != "resolved" and len(suspects := told.get("suspects", ())) > 1:
        lines += [
            f"  {n}. {_one_line(each['explanation'])}" for n, each in enumerate(suspects[:3], 1)
        ]
    return lines


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_LINE_LENGTH]
