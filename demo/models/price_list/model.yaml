description: The catalogue with its gross prices
objects:
  - {model_name: products, type: table}
sql: SELECT sku, title, price FROM products ORDER BY sku
fields:
  - {model_name: gross, expression: "round(price * 1.2, 2)"}
