sources:
  raw_customers: {path: data/customers.csv}
  raw_products: {path: data/products.csv}
  raw_orders: {path: data/orders.csv}
  raw_order_items: {path: data/order_items.csv}

# The page suggests the others, under Schema.
relationships:
  order_items.order_id: orders.id

tags:
  pii: {columns: [raw_customers.name, raw_customers.email], forbidden_in: [customer_value]}

exposures:
  sales_board: {type: dashboard, owner: finance, depends_on: [daily_revenue, top_products]}
  loyalty_mailing: {type: application, owner: marketing, depends_on: [customer_value.segment, customers.email]}
