"""Measure a run against its limits on steps, repeats, tokens and time."""

from collections import Counter
from dataclasses import dataclass

from bot.core.agent_io import Journal
from bot.core.steps import Limit, ToolModelUsage, Turn, fingerprint, observations_of, set_aside_of, turns_of
from bot.settings.agent import AgentSettings


@dataclass(frozen=True)
class RunLimits:
    settings: AgentSettings
    journal: Journal
    tokens_left: int | None  # Today's budget had this many when the run began.

    def enforce(self, turn: Turn) -> Turn:
        """Return the turn, without its calls if they would be one step or one repeat too many."""
        if not turn.calls or turn.answer is not None:
            return turn
        rounds = [earlier.calls for earlier in turns_of(self.journal.entries) if earlier.calls]
        # Making a call again is no repeat if that is the only way back to its result.
        gone = {call for call, saved in set_aside_of(self.journal.entries).items() if not saved.file}
        made = Counter(
            action for calls in rounds for action in {fingerprint(it) for it in calls if it.id not in gone}
        )
        if len(rounds) >= self.settings.max_steps:
            return turn.model_copy(update={"calls": (), "limit": "steps"})
        if all(made[fingerprint(call)] >= self.settings.max_repeats for call in turn.calls):
            return turn.model_copy(update={"calls": (), "limit": "repeats"})
        return turn

    def reached(self) -> Limit | None:
        if self.is_budget_spent():
            return "budget"
        if self._tokens_used() >= self.settings.max_tokens:
            return "tokens"
        return "time" if self.time_left() <= 0.001 else None

    def is_budget_spent(self, more: int = 0) -> bool:
        return self.tokens_left is not None and self._tokens_used() + more >= self.tokens_left

    def _tokens_used(self) -> int:
        return sum(it.usage.tokens for it in self.journal.entries if isinstance(it, Turn | ToolModelUsage))

    def time_left(self) -> float:
        """Return the run's remaining seconds. A turn's calls run side by side, so the slowest counts."""
        observed = observations_of(self.journal.entries)
        durations = {call: it.seconds for call, it in observed.items() if not it.in_background}
        return self.settings.max_seconds - sum(
            turn.seconds + max((durations.get(call.id, 0) for call in turn.calls), default=0)
            for turn in turns_of(self.journal.entries)
        )

    def has_too_many_corrections(self) -> bool:
        recent = turns_of(self.journal.entries)[-self.settings.max_corrections - 1 :]
        corrections = [turn for turn in recent if turn.correction]
        return len(corrections) > self.settings.max_corrections
