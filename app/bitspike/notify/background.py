"""Starts and stops the work of notifying: couriers, the silence watch and the tally."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from bitspike.notify.alertmanager import AlertmanagerOutbox
from bitspike.notify.courier import ATTEMPTS, Courier
from bitspike.notify.duties import keep_duty
from bitspike.notify.outbox import Outbox
from bitspike.notify.settings import Alertmanager, NotifySettings, Webhook
from bitspike.notify.silence import SilenceWatch
from bitspike.notify.webhooks import WebhookOutbox
from bitspike.protocols.tally import Tally
from bitspike.service.service import Service
from bitspike.service.tasks import in_background


@asynccontextmanager
async def notifying(
    service: Service, settings: NotifySettings, idle_after: float, tally: Tally
) -> AsyncIterator[None]:
    def open_outbox(destination: Webhook | Alertmanager, state: bytes) -> Outbox:
        if isinstance(destination, Webhook):
            return WebhookOutbox(destination, settings.public_url, state)
        return AlertmanagerOutbox(destination, settings.public_url, state)

    duties = {"silence": SilenceWatch(service, idle_after).run}
    for destination in settings.destinations:
        courier = Courier(service, destination, partial(open_outbox, destination), tally)
        # Before the first request, so that no event can come ahead of a new destination's start.
        await courier.enrol()
        for outcome in ("delivered", "failed"):
            # A counter that first shows as 1 has no increase in Prometheus.
            tally.add((ATTEMPTS, destination.name, outcome), 0)
        duties[f"notify-{destination.name}"] = courier.run
    kept = [keep_duty(service, *duty) for duty in duties.items()]
    try:
        async with in_background([*kept, tally.run()]):
            yield
    finally:
        await tally.flush()
