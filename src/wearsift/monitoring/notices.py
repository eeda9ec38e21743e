"""Tells people of each new event and each newly lost machine, once, through Apprise."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from wearsift.errors import InputError
from wearsift.monitoring.state import Notice, Notified
from wearsift.tables.times import when

if TYPE_CHECKING:
    from wearsift.monitoring.findings import Findings


class Notifier:
    """An address may hold a secret, so it is known to the state and to messages by its place."""

    def __init__(self, addresses: Sequence[str]) -> None:
        try:
            import apprise
        except ImportError:
            raise InputError("notices need Apprise: pip install 'wearsift[notify]'") from None
        self._services: list[Any] = []
        for number, address in enumerate(addresses, 1):
            self._services.append(apprise.Apprise())
            if not _unlogged(self._services[-1].add, address):
                raise InputError(
                    f"address {number} to notify is not one that Apprise knows, such as "
                    "mailtos://user:password@example.com"
                )

    def notify(self, found: "Findings") -> int:
        """Send what is due, and record it in `found.state`. Returns how many notices must wait."""
        notified, everyone = found.state.notified, list(range(len(self._services)))
        due = [*notified.unsent, *(Notice(*words, everyone) for words in _news(found))]
        failed: set[int] = set()  # an address is not tried again, since each try may time out
        unsent = []
        for notice in due:
            waiting = [place for place in notice.addresses if place in everyone] or everyone
            for place in set(waiting) - failed:
                if not self._sent(place, notice):
                    failed.add(place)
            if waiting := sorted(failed.intersection(waiting)):
                unsent.append(replace(notice, addresses=waiting))
        events = {
            name: asset.event.start for name, asset in found.state.assets.items() if asset.event
        }
        found.state.notified = Notified(events, found.lost, unsent)
        return len(unsent)

    def _sent(self, place: int, notice: Notice) -> bool:
        words = {"title": notice.title, "body": notice.body}
        # As text, so that a service that shows HTML escapes the names.
        return _unlogged(
            self._services[place].notify, **words, body_format="text", notify_type="warning"
        )


def _news(found: "Findings") -> list[tuple[str, str]]:
    """The title and text of each. An open event counts as new until a run has told of it."""
    notified, events = found.state.notified, found.events
    ended = events[(events["new"] == 1) & (events["ongoing"] == 0)]
    fleet = found.fleet.set_index("asset")
    untold = [
        name
        for name, asset in found.state.assets.items()
        if asset.event and notified.events.get(name) != asset.event.start
    ]
    stories = [*zip(ended["asset"], ended["story"], strict=True), *fleet["story"][untold].items()]
    news = [(f"wearsift: alarm on {name or 'the machine'}", story) for name, story in stories]
    for name in sorted(set(found.lost) - set(notified.lost)):
        last, name = when(fleet["last_time"][name]), name or "the machine"
        since = f" Its last row is from {last}." if last else ""
        news.append((f"wearsift: no data from {name}", f"No usable readings from {name}.{since}"))
    return news


def _unlogged(call: Any, *arguments: Any, **options: Any) -> bool:
    """Whether the call succeeded. Its logs and errors may quote an address, so none gets out."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        return bool(call(*arguments, **options))
    except Exception:
        return False
    finally:
        logging.disable(level)
