"""Finding secrets and card numbers in text. Best effort: it knows shapes, not meanings."""

import re
from collections import Counter

from detect_secrets.plugins.aws import AWSKeyDetector
from detect_secrets.plugins.azure_storage_key import AzureStorageKeyDetector
from detect_secrets.plugins.basic_auth import BasicAuthDetector
from detect_secrets.plugins.discord import DiscordBotTokenDetector
from detect_secrets.plugins.github_token import GitHubTokenDetector
from detect_secrets.plugins.gitlab_token import GitLabTokenDetector
from detect_secrets.plugins.mailchimp import MailchimpDetector
from detect_secrets.plugins.pypi_token import PypiTokenDetector
from detect_secrets.plugins.sendgrid import SendGridDetector
from detect_secrets.plugins.slack import SlackDetector
from detect_secrets.plugins.square_oauth import SquareOAuthDetector
from detect_secrets.plugins.telegram_token import TelegramBotTokenDetector
from detect_secrets.plugins.twilio import TwilioKeyDetector

# Only keyed detectors: the entropy ones would flag every order number.
_DETECTORS = [
    AWSKeyDetector(),
    AzureStorageKeyDetector(),
    BasicAuthDetector(),
    DiscordBotTokenDetector(),
    GitHubTokenDetector(),
    GitLabTokenDetector(),
    MailchimpDetector(),
    PypiTokenDetector(),
    SendGridDetector(),
    SlackDetector(),
    SquareOAuthDetector(),
    TelegramBotTokenDetector(),
    TwilioKeyDetector(),
]
_KEY_ARMOUR = "[A-Z0-9 ]{0,20}PRIVATE KEY"
# Where the library only has to notice a secret, we have to remove all of it, or it has no pattern.
_OUR_PATTERNS = {
    "private key": rf"(?s)-{{0,5}}BEGIN {_KEY_ARMOUR}.*?(?:END {_KEY_ARMOUR}-*|\Z)",
    "Stripe key": r"\b(?:[rs]k_(?:live|test)|whsec)_\w{10,}",
    "Countersign key": r"\bcsk_[A-Za-z0-9]{48}",
    "API key": r"(?<![\w-])(?:sk-(?=[\w-]{0,200}\d)[\w-]{20,}|github_pat_\w{20,}|AIza[\w-]{35})",
    "Slack Token": r"\b(?:xox[a-z]|xapp)-[\w-]{10,}",
    "JSON Web Token": r"(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    "bearer token": r"(?<=Bearer )[\w.~+/=-]{20,}",
}
_PATTERNS = [
    *((kind, re.compile(pattern)) for kind, pattern in _OUR_PATTERNS.items()),
    *((each.secret_type, pattern) for each in _DETECTORS for pattern in each.denylist),
]

_GAP = r"[\s.\-\u2010-\u2015]{1,3}"
_CARD_SHAPES = [
    rf"\d{{4}}(?:{_GAP}\d{{4}}){{3}}{_GAP}\d{{3}}",
    rf"\d{{4}}(?:{_GAP}\d{{4}}){{3}}",
    rf"\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}",
    r"\d{14,19}",
]
# Matched by lookahead, so that a number just before a card cannot swallow its first digits.
_CARD_CANDIDATES = [
    re.compile(rf"(?<![\dA-Za-z])(?=({shape})(?![\dA-Za-z]))") for shape in _CARD_SHAPES
]
_ISSUED = re.compile(
    r"4(\d{15}|\d{18})|(5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3\d{13}|(35|6\d)\d{14,17}"
)


def redact(text: str, found: Counter[str]) -> str:
    """Return `text` without its secrets, and count in `found` what was taken out."""
    for kind, pattern in _PATTERNS:
        text, times = pattern.subn(f"[redacted {kind}]", text)
        if times:
            found[kind] += times
    for candidates in _CARD_CANDIDATES:
        for number in {match[1] for match in candidates.finditer(text)}:
            digits = "".join(str(int(each)) for each in number if each.isdecimal())
            if number in text and _ISSUED.fullmatch(digits) and _passes_luhn(digits):
                found["card number"] += text.count(number)
                text = text.replace(number, f"[redacted card ending {digits[-4:]}]")
    return text


def _passes_luhn(digits: str) -> bool:
    from_right = [int(digit) for digit in reversed(digits)]
    doubled = (sum(divmod(digit * 2, 10)) for digit in from_right[1::2])
    return (sum(from_right[::2]) + sum(doubled)) % 10 == 0
