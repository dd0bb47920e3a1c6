"""Have the model read the fixed start of a person's prompts before they ask anything."""

import logging
from dataclasses import replace
from datetime import datetime

from bot.agent.tool_menu import ToolMenu
from bot.app.root import App
from bot.core.agent_io import AgentInput
from bot.core.entries import Received
from bot.core.messages import Message
from bot.core.steps import stamped
from bot.intake.commands import ASK
from bot.journal.writer import RunJournal
from bot.queue.lanes import Lease
from bot.runs.feature import Question

log = logging.getLogger(__name__)


async def warm_up(app: App, message: Message) -> None:
    """Find the tools that this message would be offered, and hand them to the agent. Nothing is stored."""
    if not app.agent:
        return
    try:
        received = stamped(Received(message=message, lane=message.id, command=ASK))
        # Redis knows no such lease, so this run could not write even if it tried.
        lease = Lease(app.queue.lanes, message.id, message.id, message.id, [received.dump()])
        run = app.runner.new_run(RunJournal(lease, app.mask, app.usage), rank=0)
        asker = await app.people.sender_of(message)
        run = replace(run, asker=asker, audience=replace(run.audience, asker=asker))
        added = await app.features.context(run, Question(""))
        idle = await app.features.idle_tools(run, added)
        menu = ToolMenu(run.tools, app.settings.agent.tool_tokens, await app.agent.context_tokens())
        offered = [tool for tool in menu.offer([]) if tool.name not in idle]
        now = datetime.now(await app.zones.of(asker))
        given = AgentInput(question="", now=now, situation=" ".join(added.situation))
        await app.agent.warm_up(given, offered, run.tools)
    except Exception:  # The first question then does the reading, and reports what is wrong.
        log.info("Could not warm the model up", exc_info=True)
