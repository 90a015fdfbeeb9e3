from approvals.admin import policies, records

__all__ = ["policies", "records"]
