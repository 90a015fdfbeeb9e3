from agents.shop.admin import mappings, payments, records

__all__ = ["mappings", "payments", "records"]
