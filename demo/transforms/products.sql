/* lineal
description: The catalogue
materialize: incremental
key: [sku]
checks:
  - accepted_values: {column: category, values: [coffee, tea]}
*/
SELECT sku, title, category, CAST(price AS DECIMAL(8, 2)) AS price
FROM raw_products
