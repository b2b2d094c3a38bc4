/* lineal
description: From a look to a purchase, by device
*/
SELECT device, count(*) FILTER (WHERE action = 'view') AS views,
  count(*) FILTER (WHERE action = 'cart') AS carts, count(*) FILTER (WHERE action = 'buy') AS purchases
FROM clicks
GROUP BY device
