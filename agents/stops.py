"""Why a step was not carried out. Agent code may catch these; uncaught, they stop the run."""


class RunStopped(Exception):
    code = "stopped"


class BudgetExceeded(RunStopped):
    code = "budget_exceeded"


class StepCapReached(RunStopped):
    code = "step_cap_reached"


class ModelCallDenied(RunStopped):
    code = "model_call_denied"


class InvalidAnswer(RunStopped):
    code = "invalid_answer"


class NoSuchDocument(RunStopped):
    code = "no_such_document"


def from_record(code: str, message: str) -> RunStopped:
    by_code = {stop.code: stop for stop in RunStopped.__subclasses__()}
    return by_code[code](message)
