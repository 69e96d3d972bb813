"""Slack's incoming webhooks: a group of events as a body, and what a refusal means."""

import html
from collections import Counter
from http import HTTPStatus
from typing import Any

_LISTED = 10
_ENDINGS = {"new_normal": "accepted as the new normal", "superseded": "followed by another fault"}
_LINE_LENGTH = 500


def is_channel_closed(status: int, error: str) -> bool:
    """Whether Slack will take no message until someone mends the webhook or its channel."""
    closed = (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
    return status in closed or error == "user_not_found"


def slack_body(events: list[dict[str, Any]], counts_only: bool) -> dict[str, Any]:
    """Lists open incidents first, the highest scores at the top, and counts the rest."""
    counts = Counter(event["kind"] for event in events)
    lines = ["Incidents: " + ", ".join(f"{count:,} {kind}" for kind, count in counts.items())]
    if counts_only:
        return {"text": f"{lines[0]}. Slack refused the details: see bitspike's dashboard."}
    latest = {event["incident"]["uid"]: event for event in events}.values()
    opened = {event["incident"]["uid"] for event in events if event["kind"] != "resolved"}
    ranked = sorted(
        latest, key=lambda each: (each["kind"] == "resolved", -each["incident"]["score"])
    )
    lines += [_line(event, event["incident"]["uid"] in opened) for event in ranked[:_LISTED]]
    if len(ranked) > _LISTED:
        lines.append(f"and {len(ranked) - _LISTED:,} more")
    # Names and labels come from users: unescaped, one could mention a whole channel.
    text = html.escape("\n".join(lines), quote=False)
    return {"text": text, "mrkdwn": False, "unfurl_links": False}


def _line(event: dict[str, Any], is_news: bool) -> str:
    incident = event["incident"]
    state = incident["severity"]
    if event["kind"] == "resolved":
        ending = _ENDINGS.get(incident["resolution"], incident["resolution"])
        state = f"{state}, {ending}" if is_news else ending
    line = " ".join(f"[{state}] {incident['stream']}: {incident['explanation']}".split())
    return " ".join(filter(None, [line[:_LINE_LENGTH], event["url"]]))
