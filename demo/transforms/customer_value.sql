/* lineal
description: What each customer has spent, with no personal data
*/
SELECT c.id AS customer_id, md5(c.email) AS email_hash, c.city, sum(s.amount) AS spent,
  CASE WHEN sum(s.amount) > 2 * {{ctx.average_spent}} THEN 'gold' ELSE 'regular' END AS segment
FROM customers c
JOIN sales s ON s.customer_id = c.id
GROUP BY c.id, c.email, c.city
