/* lineal
description: One row for each customer
materialize: incremental
key: [id]
checks:
  - not_null: [name, email]
  - unique: [email]
*/
SELECT id, name, lower(email) AS email, city, CAST(joined AS DATE) AS joined
FROM raw_customers
