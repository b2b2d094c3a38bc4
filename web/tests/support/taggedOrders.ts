/** A small project whose lineage has a tag, a filter, an aggregate, a fault and an exposure. It need not be run. */
export const ORDERS: Record<string, string> = {
  "lineal.yaml": `
sources:
  raw_orders: {path: data/orders.csv}
tags:
  pii: {columns: [raw_orders.customer]}
exposures:
  board: {depends_on: [revenue.revenue], type: dashboard, owner: finance, url: "javascript:alert(1)"}
`,
  "data/orders.csv": "id,customer,total,status\n1,ann,10,paid\n",
  "data/sales.csv": "id,customer,amount,status\n1,ann,10,paid\n",
  "transforms/orders.sql": "SELECT id, customer, abs(total) AS gross\nFROM raw_orders\nWHERE status = 'paid'\n",
  "transforms/revenue.sql": "SELECT customer, sum(gross) AS revenue FROM orders GROUP BY customer\n",
  "transforms/ids.sql": "SELECT id FROM orders\n",
  "transforms/faulty.sql": 'SELECT "<b>nothing</b>" FROM raw_orders\n',
};
