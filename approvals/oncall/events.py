from audit.log import Kind

STARTED = Kind("shift.started", "went on call for {group}")
ENDED = Kind("shift.ended", "went off call for {group}")
