-- Makes the files under data/. `lineal demo` has run it; all names are made up.
COPY (
  SELECT n AS id, first || ' ' || last AS name, lower(first || '.' || last || n) || '@example.com' AS email,
    ['Lisbon', 'Tbilisi', 'Almaty', 'Berlin', 'Belgrade', 'Porto', 'Yerevan'][1 + n * n % 11 % 7] AS city,
    CAST(to_timestamp_seconds(1735689600 + n * 37 % 420 * 86400) AS DATE) AS joined
  FROM (
    SELECT value AS n,
      ['Ada', 'Boris', 'Chen', 'Dana', 'Emil', 'Fatima', 'Goran', 'Hana', 'Ivan', 'Julia', 'Karim'][1 + value % 11] AS first,
      ['Almeida', 'Berg', 'Costa', 'Dimitrov', 'Eriksen', 'Fischer', 'Garcia', 'Horvat', 'Ito'][1 + value % 9] AS last
    FROM generate_series(1, 400)
  ) ORDER BY id
) TO 'data/customers.csv';

COPY (
  SELECT 'SKU-' || (100 + value) AS sku,
    ['Ethiopia', 'Colombia', 'Kenya', 'Sumatra', 'Assam', 'Darjeeling', 'Sencha', 'Rooibos'][1 + value % 8]
      || ' ' || ['100 g', '250 g', '500 g', '1 kg'][1 + value / 8] AS title,
    CASE WHEN value % 8 < 4 THEN 'coffee' ELSE 'tea' END AS category,
    CAST((4.5 + value * 7 % 5) * (1 + value / 8 * 1.3) AS DECIMAL(8, 2)) AS price
  FROM generate_series(0, 31) ORDER BY sku
) TO 'data/products.csv';

COPY (
  SELECT 10000 + value AS id, 1 + value * value % 3989 % 400 AS customer_id,
    CASE WHEN value % 17 = 0 THEN 'cancelled' WHEN value > 4900 THEN 'new' ELSE 'paid' END AS status,
    to_timestamp_seconds(1772323200 + value * 1500 + value * value % 1499) AS updated_at
  FROM generate_series(1, 5000) ORDER BY id
) TO 'data/orders.csv';

COPY (
  SELECT 10000 + o.value AS order_id, l.value AS line, 'SKU-' || (100 + (o.value * o.value % 1009 + l.value * 5) % 32) AS sku,
    1 + (o.value + l.value) % 7 / 3 AS quantity
  FROM generate_series(1, 5000) o JOIN generate_series(1, 3) l ON l.value <= 1 + o.value * 7 % 10 / 4 ORDER BY order_id, line
) TO 'data/order_items.csv';

-- As a carrier sends it, with a few dates that it never filled in.
COPY (
  SELECT 10000 + value * 23 AS "Order", 'SKU-' || (100 + (value * value * 529 % 1009 + 5) % 32) AS "Article",
    CASE WHEN value % 50 = 0 THEN 'unknown' ELSE to_char(to_timestamp_seconds(1772900000 + value * 34500), '%d.%m.%Y') END AS "Received",
    ['damaged', 'late', 'wrong item', 'not collected', 'damaged'][1 + value * 3 % 7 % 5] AS "Reason"
  FROM generate_series(1, 200) ORDER BY 1
) TO 'data/carrier_returns.csv' (DELIMITER ';');

COPY (
  SELECT to_timestamp_seconds(1779000000 + value * 211) AS "at",
    named_struct('id', 1 + value * 13 % 400, 'device', ['phone', 'laptop', 'phone', 'tablet'][1 + value % 4]) AS visitor,
    ['view', 'view', 'view', 'view', 'cart', 'cart', 'buy'][1 + value * value % 101 % 7] AS action,
    CASE WHEN value % 500 > 0 THEN 100 + value * 11 % 37 % 32 END AS product
  FROM generate_series(1, 3000) ORDER BY 1
) TO 'data/clicks.jsonl';
