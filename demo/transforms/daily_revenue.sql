/* lineal
description: Revenue by day and category
*/
SELECT day, category, count(DISTINCT order_id) AS orders, sum(amount) AS revenue
FROM sales
GROUP BY day, category
