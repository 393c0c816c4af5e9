"""Undoes what unsuccessful attempts did to Delta tables.

The store says where to look, and each table's log says what happened there. All is planned first, with every table
locked, and one refusal leaves all as it was. Then checkpoints go back, then rows, then names. Each step can be told
from what it leaves, so the next attempt finishes a rollback that was killed, and undoes nothing twice.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from headrace.model.home import Home
from headrace.model.touches import Touched
from headrace.runtime.object_stores import is_s3
from headrace.runtime.spark.delta import REFRESHES, DeltaFolder
from headrace.runtime.spark.rollback import names, streams, tables
from headrace.runtime.spark.rollback.attempts import Attempts, Place, refusal
from headrace.runtime.spark.rollback.history import History, summary
from headrace.runtime.spark.streaming.checkpoints import Checkpoint
from headrace.runtime.spark.streaming.ledger import COPY_INTO

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

__all__ = ["Attempts", "undo", "warnings"]


def undo(session: "Session", attempts: Attempts) -> Iterator[str]:
    """Says what it does as it goes. Raises NotRolledBackError before its first change."""
    home = session.locations.home
    with ExitStack() as held:
        places = attempts.places(home, Touched.TABLE)
        folders = {place: folder for place in places if (folder := _folder(session, home, place)).exists}
        known_as = names.current(session, attempts)
        for place, folder in folders.items():
            # The right to change a table goes by its name, if it has one.
            _lock(held, replace(folder, table=next(iter(known_as[place.location]), "")))
        catalog = names.Names(session, attempts)
        plans = [_plan(folder, place, attempts) for place, folder in folders.items() if folder.exists]
        renames = catalog.plan(plans)
        changing = [each for each in plans if each.changes]
        if changing or renames:
            catalog.require_nothing_lost()
        if changing:
            rewinds = streams.plan(held, home, attempts, {each.history.folder.metadata()["id"] for each in changing})
            for rewind in rewinds:
                yield rewind.apply()
        for plan in changing:
            if not plan.drops:
                yield plan.commit(attempts)
            elif dropped := catalog.drop(plan):
                yield dropped
        yield from catalog.rename(renames)


def warnings(session: "Session", home: Home, attempts: Attempts) -> Iterator[str]:
    """Of what the attempts have left, for one that runs on top of it."""
    for place in attempts.places(home, Touched.TABLE):
        try:
            folder = _folder(session, home, place)
            own = History.read(folder, place, attempts).own if folder.exists else []
        except Exception as error:
            # A warning must not fail the attempt, whose code may yet bring the credentials for this table.
            yield f"Warning: {attempts.called(attempts.numbers)} may have committed to {place.name}: {error}"
            continue
        if own:
            who = attempts.called(each.attempt for each in own)
            yield (
                f"Warning: {who} had committed {summary(own)} to {place.name}. "
                'This attempt runs on top of that. The job tag headrace.rollback: "true" would undo it first.'
            )


def _plan(folder: DeltaFolder, place: Place, attempts: Attempts) -> tables.Plan:
    try:
        history = History.read(folder, place, attempts)
    except FileNotFoundError:
        raise refusal(f"The log of {place.name} no longer goes back to version {place.version + 1}.") from None
    return tables.plan(history, attempts)


def _folder(session: "Session", home: Home, place: Place) -> DeltaFolder:
    location = place.location if is_s3(place.location) else str(home.shared / place.location)
    return replace(DeltaFolder.stored(session, location, place.name), allows_derived=True)


def _lock(held: ExitStack, folder: DeltaFolder) -> None:
    """In the order of a load, which must not number its batch before the rollback and commit it after."""
    for ledger in (folder.path / COPY_INTO, folder.path / REFRESHES):
        if ledger.is_dir():
            held.enter_context(Checkpoint(ledger).held(wait=True))
    held.enter_context(folder.locked())
