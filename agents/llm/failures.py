"""Why a request failed, in words for a person, and whether asking again may help."""

import json
from datetime import timedelta

import httpx2
from pydantic_ai import exceptions

from agents.llm import keys
from agents.llm.endpoints import Endpoint
from agents.llm.interface import ModelBusy, ModelError

_LONGEST_QUOTE = 500
_LONGEST_RETRY_AFTER = timedelta(days=365)


def explain(error: Exception, reply: httpx2.Response | None, endpoint: Endpoint) -> ModelError:
    """`reply` is what the server sent, if it sent the whole of it."""
    if reply is None or type(error) is TimeoutError:
        return _unanswered(error, endpoint)
    if reply.is_error:
        return _turned_down(error, reply, endpoint)
    if not reply.is_success:
        return ModelError(
            "model_redirected",
            f"{endpoint} answered with a redirect (HTTP {reply.status_code}), which is never "
            "followed. Set the final address instead.",
        )
    # The libraries' own words would hold shortened values, in which a key cannot be recognised.
    return ModelError(
        "model_bad_reply", f"{endpoint} sent something other than a model's turn: {_cause(reply)}"
    )


def quoted(outside_text: object) -> str:
    # Keys go first, or shortening could leave half of one.
    text = " ".join(keys.hide_in_text(str(outside_text)).split())
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"


def _unanswered(error: Exception, endpoint: Endpoint) -> ModelError:
    if isinstance(error, TimeoutError | exceptions.ModelTimeoutError):
        return ModelBusy("model_timeout", f"{endpoint} did not answer in time.")
    cause = _transport_error(error)
    if isinstance(cause, httpx2.UnsupportedProtocol):
        return ModelError(
            "bad_address", f"{endpoint.provider.upper()}_BASE_URL must be an http or https URL."
        )
    if isinstance(cause, httpx2.TransportError):
        return ModelBusy(
            "model_unreachable",
            f"The connection to {endpoint} failed: {quoted(str(cause) or type(cause).__name__)}",
        )
    return ModelError(
        "model_request_failed", f"The request to {endpoint} failed: {quoted(cause or error)}"
    )


def _transport_error(error: BaseException | None) -> httpx2.RequestError | None:
    while error and not isinstance(error, httpx2.RequestError):
        error = error.__cause__
    return error if isinstance(error, httpx2.RequestError) else None


def _turned_down(error: Exception, reply: httpx2.Response, endpoint: Endpoint) -> ModelError:
    status = reply.status_code
    said = f"HTTP {status}: {_cause(reply)}"
    # OpenAI reports an empty account as 429, but no wait will fill it.
    if status == 402 or isinstance(error, exceptions.ModelQuotaExceededError):
        return ModelError("model_quota", f"The account for {endpoint} is out of quota. {said}")
    if status == 429:
        return ModelBusy("model_rate_limited", f"{endpoint} is rate limited. {said}", _wait(error))
    if status in (408, 409) or reply.is_server_error:
        return ModelBusy("model_unavailable", f"{endpoint} is unavailable. {said}", _wait(error))
    if status in (401, 403):
        return ModelError(
            "model_forbidden", f"{endpoint} refused access. Check {endpoint.key_variable}. {said}"
        )
    if status == 404:
        return ModelError(
            "model_not_found", f"{endpoint} was not found. Check its name and address. {said}"
        )
    return ModelError("model_rejected", f"{endpoint} rejected the request. {said}")


def _wait(error: Exception) -> timedelta | None:
    if not isinstance(error, exceptions.ModelAPIError) or error.retry_after is None:
        return None
    return timedelta(seconds=min(error.retry_after, _LONGEST_RETRY_AFTER.total_seconds()))


def _cause(reply: httpx2.Response) -> str:
    try:
        body = json.loads(reply.content)
    except (ValueError, RecursionError):
        return quoted(reply.text) or "(an empty body)"
    match body:
        case {"error": {"message": str(said)} | str(said)} | {"message": str(said)}:
            return quoted(said)
        case _:
            return quoted(json.dumps(body, ensure_ascii=False))
