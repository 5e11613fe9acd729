"""What the journals of earlier formats mean. A journal is upgraded as it is read, never on disk.

Format 3 only adds to format 2: controls, receipts with their bills, and items that repeat another.
Format 1 says less about each call, and filed a seat's calls under another fingerprint.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from judge_lib.data.journal import Record
from judge_lib.presets import PRESETS
from judge_lib.run.question import PanelMember, Question

# Format 1 had no probes, and did not store a call's token limit.
_CALL_IN_FORMAT_1 = {"probe": False, "token_limit": 0}


def call_in_todays_format(call: Record) -> Record:
    """A `call` record with every field that its money and its reply are read from."""
    return call if "probe" in call else _CALL_IN_FORMAT_1 | call


def in_todays_format(
    record: Record, seats: Sequence[PanelMember], item_record: Callable[[str], Record]
) -> Record:
    """A record of the ledger as it would be written today. `seats` are those of its run."""
    if record["type"] == "sent":
        return {"fingerprint": "", **record}  # Only a probe's is ever read.
    if record["type"] != "call":
        return record
    call = call_in_todays_format(record)
    if "effort" in call:
        return call
    named = [seat for seat in seats if (seat.model.name, seat.run) == (call["judge"], call["run"])]
    if len(named) > 1:  # One model was asked at two efforts, and only the key tells which this is.
        texts = item_record(call["id"])
        named = [seat for seat in named if _key_of(seat, call, texts) == call["key"]]
    return call | {"effort": named[0].model.effort if named else ""}


def _key_of(seat: PanelMember, call: Record, texts: Record) -> str:
    filed = replace(seat, stored_fingerprint=call["fingerprint"])
    return Question(filed, call["id"], texts, lambda _: None).key


def as_in_format_1(seat: PanelMember) -> PanelMember:
    """The seat that the same command made in format 1.

    That sent no effort for a preset under its long name, unless the user gave one.
    """
    model = seat.model
    has_long_name = model.preset is not None and model.model not in PRESETS
    has_usual_effort = model.title == model.name
    if has_long_name and has_usual_effort:
        return replace(seat, model=replace(model, effort="default"))
    return seat
