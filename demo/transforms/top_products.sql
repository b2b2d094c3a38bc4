/* lineal
description: The best sellers, and how often they come back
params:
  top: {type: number, default: 10}
*/
WITH sold AS (SELECT sku, sum(quantity) AS units, sum(amount) AS revenue FROM sales GROUP BY sku),
  returned AS (SELECT sku, count(*) AS returns FROM 'out/returns.csv' GROUP BY sku)
SELECT p.sku, p.title, units, revenue, round(100.0 * coalesce(returns, 0) / units, 1) AS returned_percent
FROM sold
JOIN products p ON p.sku = sold.sku
LEFT JOIN returned ON returned.sku = sold.sku
ORDER BY revenue DESC, p.sku
LIMIT {{top}}
