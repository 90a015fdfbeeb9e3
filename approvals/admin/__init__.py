from approvals.admin import policies, records, rules

__all__ = ["policies", "records", "rules"]
