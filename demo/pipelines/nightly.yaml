description: Loads the shop's files, and rebuilds its reports
schedule: "0 0 3 * * ?"
params:
  top: {type: number, default: 10}
steps:
  customers: {transform: customers}
  products: {transform: products}
  orders: {transform: orders}
  order_items: {transform: order_items}
  returns: {graph: returns}
  sales: {transform: sales}
  any_sales:
    compute: >
      SELECT sum(amount) / count(DISTINCT customer_id) AS average_spent,
        CASE WHEN count(*) > 0 THEN 1 ELSE 0 END AS branch
      FROM sales
  nothing_sold: {compute: "SELECT 'no paid orders' AS note", after: {step: any_sales, branch: 0}}
  customer_value: {transform: customer_value, after: {step: any_sales, branch: 1}}
  daily_revenue: {transform: daily_revenue, after: {step: any_sales, branch: 1}}
  top_products: {transform: top_products}
  price_list: {model: price_list}
  funnel: {transform: funnel}
