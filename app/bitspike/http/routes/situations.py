"""Situations, what people say of them, and what changed in any span of time."""

from typing import Annotated, TypedDict

from fastapi import APIRouter, Query, Response
from msgspec import Meta
from pydantic import ConfigDict

from bitspike.http import schemas
from bitspike.http.dependencies import ServiceOf, SituationsOf, StreamName
from bitspike.http.queries import Listed, Spanned
from bitspike.http.replies import JsonReply
from bitspike.http.struct_schemas import replying
from bitspike.service.names import id_of, no_such_stream
from bitspike.shards.situations import Situation, SituationReply, Suspect, Verdict
from bitspike.situations.service import SituationService
from bitspike.situations.siblings import siblings_of
from bitspike.situations.spans import Surprise
from bitspike.situations.verdicts import Feedback

router = APIRouter(tags=["situations"])

Limit = Annotated[int, Query(ge=1, le=1000)]


class SituationList(TypedDict):
    situations: list[SituationReply]
    next: Annotated[
        str | None, Meta(description="The `before` of the next page, if there may be one.")
    ]


class SuspectList(TypedDict):
    suspects: list[Suspect]
    kept_since: Annotated[float | None, Meta(description="Of the oldest unusual row on record.")]


class FeedbackList(TypedDict):
    feedback: list[Feedback]


class SiblingList(TypedDict):
    siblings: list[str]
    total: int


class NewFeedback(schemas.Schema):
    model_config = ConfigDict(extra="forbid")

    verdict: Verdict


async def _replies(situations: SituationService, found: list[Situation]) -> list[SituationReply]:
    acknowledged = await situations.acknowledgements()
    verdicts = {id: each.verdict for id, each in (await situations.feedback()).items()}
    return [each.to_reply(acknowledged.get(each.id), verdicts.get(each.id)) for each in found]


async def _reply(situations: SituationService, situation: Situation) -> Response:
    return JsonReply((await _replies(situations, [situation]))[0])


@router.get("/v1/situations", responses=replying(SituationList))
async def list_situations(situations: SituationsOf, filters: Listed) -> Response:
    """Situations, the latest opened first."""
    found = await situations.find(**filters)
    following = found[-1].id if len(found) == filters["limit"] else None
    return JsonReply(SituationList(situations=await _replies(situations, found), next=following))


@router.get("/v1/situations/{id}", responses=replying(SituationReply))
async def read_situation(id: str, situations: SituationsOf) -> Response:
    """One situation."""
    return await _reply(situations, await situations.get(id))


@router.post("/v1/situations/{id}/acknowledge", responses=replying(SituationReply))
async def acknowledge(id: str, situations: SituationsOf) -> Response:
    """Stop its repeats. Its escalation and its end are still sent."""
    await situations.acknowledge(situation := await situations.get(id))
    return await _reply(situations, situation)


@router.delete("/v1/situations/{id}/acknowledge", responses=replying(SituationReply))
async def unacknowledge(id: str, situations: SituationsOf) -> Response:
    """Let it repeat again."""
    await situations.unacknowledge(situation := await situations.get(id))
    return await _reply(situations, situation)


@router.post("/v1/situations/{id}/feedback", responses=replying(SituationReply))
async def give_feedback(id: str, feedback: NewFeedback, situations: SituationsOf) -> Response:
    """After `false_alarm`, its like does not page again unless it is clearly worse."""
    await situations.give_feedback(situation := await situations.get(id), feedback.verdict)
    return await _reply(situations, situation)


@router.delete("/v1/situations/{id}/feedback", status_code=204)
async def undo_feedback(id: str, situations: SituationsOf) -> None:
    """Take back what was said, even of a situation that is no longer kept."""
    await situations.undo_feedback(id)


@router.get("/v1/feedback", responses=replying(FeedbackList))
async def list_feedback(situations: SituationsOf) -> Response:
    """All feedback, the latest first, with the pattern that each false alarm keeps quiet."""
    return JsonReply(FeedbackList(feedback=[*(await situations.feedback()).values()]))


@router.get("/v1/suspects", responses=replying(SuspectList))
async def list_suspects(situations: SituationsOf, span: Spanned, limit: Limit = 100) -> Response:
    """What changed between two times, both included, the likeliest cause first."""
    suspects, kept_since = await situations.suspects(limit=limit, **span)
    return JsonReply(SuspectList(suspects=suspects, kept_since=kept_since))


@router.get("/v1/surprise", responses=replying(Surprise))
async def read_surprise(
    situations: SituationsOf,
    span: Spanned,
    by: Annotated[str, Query(max_length=1024, description="A label.")] = "job",
    points: Annotated[int, Query(ge=1, le=2000)] = 120,
) -> Response:
    """Unusual rows' summed scores over time: of all, and for the ten highest values of `by`."""
    return JsonReply(await situations.surprise(by, points, **span))


@router.get("/v1/streams/{name}/siblings", responses=replying(SiblingList))
async def list_siblings(name: StreamName, service: ServiceOf, limit: Limit = 20) -> Response:
    """The series that differ from this one only in their instance."""
    catalogues = await service.catalogues()
    if (head := service.head_of(id_of(name))) is None:
        raise no_such_stream(name)
    names = siblings_of(head, catalogues)
    return JsonReply(SiblingList(siblings=names[:limit], total=len(names)))
