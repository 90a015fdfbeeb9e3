from audit.log import Kind

CUSTOMER_ERASED = Kind("customer.erased", "erased a customer's text (runs: {runs}, calls: {calls})")
TRACES_EXPIRED = Kind("traces.expired", "erased traces older than {days} days (runs: {runs})")
