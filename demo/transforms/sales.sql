/* lineal
description: The paid lines, with their prices
materialize: view
*/
SELECT o.id AS order_id, o.customer_id, CAST(o.updated_at AS DATE) AS day, p.sku, p.category,
  i.quantity, i.quantity * p.price AS amount
FROM orders o
JOIN order_items i ON i.order_id = o.id
JOIN products p ON p.sku = i.sku
WHERE o.status = 'paid'
