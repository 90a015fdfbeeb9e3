from audit.log import Kind

ORDERS_IMPORTED = Kind(
    "orders.imported", "imported orders ({created} new, {updated} updated, {unchanged} unchanged)"
)
