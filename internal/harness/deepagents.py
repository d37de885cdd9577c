"""An extension through which furrow follows dcode, which prints only text, and speaks in mid-step."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from pathlib import Path

from deepagents_code.extensions import ExtensionAPI
from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools.tool_node import ToolCallRequest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.tracers.context import register_configure_hook

SCRATCH = Path(os.environ["FURROW_PROMPT_FILE"]).parent
INSTRUCTIONS = (SCRATCH / "instructions.md").read_text(encoding="utf-8", errors="replace")

IN_MIDDLEWARE = ContextVar("furrow_in_middleware", default=False)


def tell(**event: object) -> None:
    with open(SCRATCH / "events.jsonl", "a", encoding="utf-8") as events:
        events.write(json.dumps(event, default=str) + "\n")


async def take_mail() -> str:
    hook = await asyncio.create_subprocess_exec(
        "/bin/sh", SCRATCH / "mail" / "hook.sh", "tool", stdin=asyncio.subprocess.DEVNULL, stdout=asyncio.subprocess.PIPE
    )
    output, _ = await hook.communicate()
    return json.loads(output)["hookSpecificOutput"]["additionalContext"] if output else ""


class Asides(BaseCallbackHandler):
    """Counts the calls that pass no middleware of an extension: those of named sub-agents, and summaries."""

    def on_llm_end(self, response: LLMResult, **_: object) -> None:
        if not IN_MIDDLEWARE.get():
            for choices in response.generations:
                tell(type="aside", usage=getattr(getattr(choices[0], "message", None), "usage_metadata", None))


class Furrow(AgentMiddleware):
    async def awrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]) -> ModelResponse:
        if INSTRUCTIONS:
            blocks = request.system_message.content_blocks if request.system_message else []
            request = request.override(system_message=SystemMessage([*blocks, {"type": "text", "text": INSTRUCTIONS}]))
        outside = IN_MIDDLEWARE.set(True)
        try:
            response = await handler(request)
        except Exception as error:
            headers = getattr(getattr(error, "response", None), "headers", {})
            await asyncio.to_thread(
                tell, type="error", text=str(error), status=getattr(error, "status_code", 0), retry_after=headers.get("retry-after")
            )
            raise
        finally:
            IN_MIDDLEWARE.reset(outside)
        window = (getattr(request.model, "profile", None) or {}).get("max_input_tokens")
        for message in response.result:
            if isinstance(message, AIMessage):
                await asyncio.to_thread(
                    tell, type="call", text=message.text, calls=message.tool_calls, usage=message.usage_metadata, window=window
                )
        return response

    async def awrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[object]]) -> object:
        result = await handler(request)
        if isinstance(result, ToolMessage):
            await asyncio.to_thread(tell, type="output", text=result.text[:4000])
            if mail := await take_mail():
                result.content += "\n\n" + mail if isinstance(result.content, str) else [{"type": "text", "text": mail}]
        return result


async def extension(api: ExtensionAPI) -> None:
    register_configure_hook(ContextVar("furrow_asides", default=Asides()), inheritable=True)
    api.register_middleware(Furrow())
