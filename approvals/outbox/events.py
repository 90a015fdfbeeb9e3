from collections.abc import Callable

from approvals.outbox.wording import messages
from audit.log import Kind
from audit.models import Event


def _says(template: str) -> Callable[[Event], str]:
    return lambda event: template.format(messages(event.data["count"]))


GIVEN_UP = Kind("delivery.abandoned", _says("gave up sending {}"))
REPEATED = Kind("delivery.repeated", _says("had {} sent again"))
DISMISSED = Kind("delivery.dismissed", _says("dismissed {} unsent"))
