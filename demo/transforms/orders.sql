/* lineal
description: Loads only the orders that are new or changed
materialize: incremental
cursor: updated_at
key: [id]
checks:
  - references: {column: customer_id, table: customers, to: id}
*/
SELECT id, customer_id, status, updated_at
FROM raw_orders
