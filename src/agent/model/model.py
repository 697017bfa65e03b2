"""The model as one run sees it: a question in, a validated object out, within the run's time and tokens."""

from __future__ import annotations

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from analyst.agent.call import Call
from analyst.agent.deadline import Deadline
from analyst.agent.model.address import Address
from analyst.agent.model.errors import ModelError, NoVision
from analyst.agent.model.faults import Fault, Kind
from analyst.agent.model.limits import SHORTEST, ReplyLimit
from analyst.agent.model.memory import QuirkMemory
from analyst.agent.model.quirks import Prompt, Quirk, quirk_in
from analyst.agent.model.replies import BadReply, Completion, T, Unwrap, read_reply
from analyst.agent.model.retries import Backoff, race
from analyst.agent.model.schema import strict_schema
from analyst.agent.settings import Settings
from analyst.tools.catalog import Picture
from analyst.tools.tokens import count_tokens

if TYPE_CHECKING:
    from analyst.agent.model.endpoint import Endpoint

_SHORT_PAUSE = 5
_LONGEST_QUOTE = 12_000  # characters of a bad reply that are shown to the model again

_ENDS_THE_RUN = (Kind.KEY, Kind.QUOTA, Kind.TOKENS)
_ENDS_THE_MODEL = (Kind.UNKNOWN, Kind.UNREACHABLE, Kind.BROKEN, Kind.RATE, Kind.STALLED)


@dataclass(frozen=True)
class Connection:
    address: Address
    endpoint: Endpoint
    memory: QuirkMemory


@dataclass
class _Exchange:
    """One question to one model."""

    connection: Connection
    model: str
    purpose: str
    prompt: Prompt
    deadline: Deadline
    quirks: set[Quirk]
    limit: ReplyLimit

    async def remember(self, quirks: set[Quirk]) -> None:
        if quirks - self.connection.memory.of(self.model):
            saving = asyncio.get_running_loop().run_in_executor(None, self.connection.memory.add, self.model, quirks)
            await asyncio.wait([saving], timeout=min(1, self.deadline.left))  # a slow disk must not make a reply late


class Model:
    def __init__(
        self,
        settings: Settings,
        connect: Callable[[], Awaitable[Connection]],
        backoff: Backoff,
        deadline: Deadline,
        calls: list[Call],
    ) -> None:
        self.down: str | None = None
        """Set, to the reason, once asking again in this run is pointless."""
        self.fell_back = False
        self._settings, self._connect, self._backoff = settings, connect, backoff
        self._deadline, self._calls = deadline, calls
        self._dead: dict[str, Fault] = {}
        self._tokens_in_flight = 0

    async def ask(
        self,
        system: str,
        user: str,
        schema: type[T],
        *,
        purpose: str,
        pictures: Sequence[Picture] = (),
        repair: bool = False,
        unwrap: Unwrap | None = None,
    ) -> T:
        """Raises `ModelError`, whose text is the reason to show to the user."""
        if self.down:
            raise ModelError(self.down)
        prompt = Prompt(
            system, user, strict_schema(schema), await self._images(pictures), self._settings.reasoning_effort
        )
        deadline, models = self._deadline, self._models(repair)
        faults: dict[str, Fault] = {}
        for position, model in enumerate(models):
            if model in self._dead:
                faults[model] = self._dead[model]
                continue
            is_last = set(models[position + 1 :]) <= self._dead.keys()
            share = deadline if is_last else deadline.sooner(0.4 * deadline.left)
            try:
                answer = await self._converse(
                    model, purpose, prompt, share, partial(read_reply, schema=schema, unwrap=unwrap)
                )
            except Fault as fault:
                faults[model] = fault
                if fault.kind in _ENDS_THE_MODEL:
                    self._dead[model] = fault
                elif fault.kind in (*_ENDS_THE_RUN, Kind.INVALID, Kind.REFUSED):
                    break
            else:
                self.fell_back |= position > 0 and model not in (self._settings.model, self._settings.repair_model)
                return answer
        raise self._give_up(faults)

    def _models(self, repair: bool) -> list[str]:
        settings = self._settings
        names = (settings.repair_model if repair else None, settings.model, settings.fallback_model)
        return list(dict.fromkeys(name for name in names if name))

    def _give_up(self, faults: dict[str, Fault]) -> ModelError:
        reason = " ".join(fault.explain(model) for model, fault in faults.items())
        kinds = {fault.kind for fault in faults.values()}
        if kinds.intersection(_ENDS_THE_RUN) or self._dead.keys() >= set(self._models(repair=True)):
            self.down = reason
        return NoVision(reason) if Kind.BLIND in kinds else ModelError(reason)

    async def _images(self, pictures: Sequence[Picture]) -> list[str]:
        if not pictures:
            return []
        if not self._settings.vision:
            raise NoVision(
                "ANALYST_VISION is false, so images are not read. Turn it on, or attach the data as a table."
            )
        if not self._settings.send_values:
            raise NoVision(
                "ANALYST_SEND_VALUES is false, so no image is sent to the model. Attach the data as a table."
            )
        return await asyncio.to_thread(lambda: [_data_uri(picture) for picture in pictures])

    async def _converse(
        self, model: str, purpose: str, prompt: Prompt, deadline: Deadline, read: Callable[..., T]
    ) -> T:
        """Ask, and ask again: once if the reply is cut off, and once if it is invalid, saying what was wrong."""
        try:  # apart from the request, which would otherwise seem to stall while the libraries load
            connection = await asyncio.wait_for(self._connect(), deadline.left)
        except TimeoutError:
            raise Fault(Kind.STALLED, "no time was left to ask it") from None
        quirks = connection.memory.of(model)
        thinks = Quirk.THINKS_AT_LENGTH in quirks or prompt.effort in ("high", "xhigh")
        limit = ReplyLimit.for_purpose(purpose, thinks=thinks)
        exchange = _Exchange(connection, model, purpose, prompt, deadline, quirks, limit)
        was_cut_off = was_invalid = False
        while True:
            reply, call = await self._persist(exchange)
            try:
                answer = read(reply, exact_keys=not was_invalid and Quirk.NO_JSON_SCHEMA not in quirks)
            except BadReply as error:
                bad = error
            else:
                # Remembered only now that they have helped, so that one misleading error cannot spoil later runs.
                await exchange.remember(quirks)
                return answer
            call.error = f"its reply was unusable ({bad})"
            if was_cut_off if reply.cut_off else was_invalid:
                raise Fault(Kind.INVALID, str(bad))
            was_cut_off, was_invalid = was_cut_off or reply.cut_off, was_invalid or not reply.cut_off
            if bad.off_schema:
                quirks.add(Quirk.NO_JSON_SCHEMA)
            if reply.cut_off and reply.mostly_thought:
                quirks.add(Quirk.THINKS_AT_LENGTH)
            if not (reply.cut_off and limit.grow()):
                exchange.prompt = replace(prompt, user=f"{prompt.user}\n\n{_correction(reply, bad)}")

    async def _persist(self, exchange: _Exchange) -> tuple[Completion, Call]:
        """Send until a reply comes: at once without what was refused, or after a pause if the fault may pass."""
        has_images, retries = bool(exchange.prompt.images), 0
        while not (has_images and Quirk.NO_IMAGES in exchange.quirks):
            try:
                return await race(partial(self._send, exchange), exchange.deadline, self._settings.call_timeout)
            except Fault as fault:
                pause = self._backoff.pause(fault, retries, exchange.deadline.left)
                if exchange.limit.lower(fault):
                    # A long wait was named for the larger request. The smaller one may fit now.
                    await asyncio.sleep(pause if pause and pause < _SHORT_PAUSE else 0)
                elif quirk := quirk_in(fault, exchange.quirks, has_images=has_images):
                    exchange.quirks.add(quirk)
                elif pause is not None:
                    retries += 1
                    await asyncio.sleep(pause)
                else:
                    raise
        await exchange.remember({Quirk.NO_IMAGES})
        raise Fault(Kind.BLIND)

    async def _send(self, exchange: _Exchange) -> tuple[Completion, Call]:
        """One request, and its entry in the record."""
        prompt, quirks, connection = exchange.prompt, exchange.quirks, exchange.connection
        sent = prompt.tokens(quirks)
        limit = min(exchange.limit.tokens, self._room_after(sent))
        parameters = prompt.parameters(quirks, limit, connection.address.limit_names)
        call = Call(purpose=exchange.purpose, model=exchange.model, error="abandoned before it replied")
        self._calls.append(call)
        self._tokens_in_flight += sent
        started = time.monotonic()
        try:
            reply = await connection.endpoint.send(exchange.model, prompt.messages(quirks), parameters)
            call.prompt_tokens = reply.prompt_tokens or sent
            call.completion_tokens = reply.completion_tokens or count_tokens(reply.text)
            if reply.refusal:
                raise Fault(Kind.REFUSED, reply.refusal)
            if reply.missed_part_of(sent):
                raise Fault(Kind.TRUNCATED, f"{reply.prompt_tokens:,} of about {sent:,} tokens")
        except Fault as fault:
            call.error = str(fault)
            raise
        finally:
            self._tokens_in_flight -= sent
            call.seconds = round(time.monotonic() - started, 3)
        call.error = None
        return reply, call

    def _room_after(self, prompt_tokens: int) -> int:
        """The most tokens that the reply to such a prompt may take."""
        allowed = self._settings.max_tokens
        spent = self._tokens_in_flight + sum(call.prompt_tokens + call.completion_tokens for call in self._calls)
        room = allowed - spent - prompt_tokens
        if room < SHORTEST:
            raise Fault(Kind.TOKENS, f"{spent:,} of {allowed:,} are spent, and the prompt takes {prompt_tokens:,}")
        return room


def _correction(reply: Completion, bad: BadReply) -> str:
    quotable = 0 < len(reply.text.strip()) <= _LONGEST_QUOTE and not reply.cut_off
    quote = f"You replied:\n{reply.text}\n\nThat" if quotable else "Your last"
    return f"{quote} reply could not be used: {bad}. Send the whole JSON object again, corrected."


def _data_uri(picture: Picture) -> str:
    return f"data:{picture.mime};base64,{base64.b64encode(picture.path.read_bytes()).decode()}"
