/* lineal
description: The lines of each order
checks:
  - unique: [order_id, line]
*/
SELECT order_id, line, sku, quantity
FROM raw_order_items
