"""pydantic-ai's models, taking the incomplete replies that servers and gateways send."""

import json
from typing import Any

from anthropic.types.beta import BetaMessage, BetaUsage
from openai.types.chat import ChatCompletion
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel


class LenientChatModel(OpenAIChatModel):
    """Takes calls with no id, with no arguments, or with an object where text belongs."""

    def validate_completion(self, response: ChatCompletion) -> Any:
        for choice in response.choices or ():
            for call in choice.message.tool_calls or ():
                call.id = call.id or ""
                function: Any = getattr(call, "function", None)
                if function and not isinstance(function.arguments, str):
                    written = function.arguments
                    function.arguments = "" if written is None else json.dumps(written)
        return super().validate_completion(response)


class LenientAnthropicModel(AnthropicModel):
    """Takes a reply with no usage."""

    def _process_response(self, response: BetaMessage, *args: Any, **kwargs: Any) -> ModelResponse:
        response.usage = response.usage or BetaUsage(input_tokens=0, output_tokens=0)
        return super()._process_response(response, *args, **kwargs)
