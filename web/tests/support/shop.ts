import type { Locator, Page } from "@playwright/test";

import type { Setup } from ".";
import { drawnNode } from "./canvas";

const STATEMENTS = [
  "CREATE TABLE customers (id BIGINT PRIMARY KEY, name TEXT)",
  "INSERT INTO customers SELECT value, 'name' FROM generate_series(1, 30)",
  "CREATE TABLE products (sku TEXT PRIMARY KEY)",
  "INSERT INTO products VALUES ('a'), ('b'), ('c')",
  "CREATE TABLE orders (id BIGINT PRIMARY KEY, customer_id BIGINT)",
  "INSERT INTO orders SELECT value, value FROM generate_series(1, 40)",
  "CREATE TABLE lines (order_id BIGINT, sku TEXT)",
  "INSERT INTO lines VALUES (1, 'a'), (2, 'b')",
  "CREATE SCHEMA archive",
  'CREATE TABLE archive."Old <b>& notes" ("Order No" BIGINT)',
];

const BUYERS = `/* lineal
checks:
  - references: {column: buyer, table: customers, to: id}
*/
SELECT DISTINCT customer_id AS buyer FROM orders WHERE customer_id <= 30`;

/** Six tables, with two declared relationships and that of a check. Those of `customer_id` and `sku` are missing. */
export const SHOP: Setup = {
  files: {
    "lineal.yaml": `relationships:\n  lines.order_id: orders.id\n  'archive."Old <b>& notes"."Order No"': orders.id\n`,
    "transforms/buyers.sql": BUYERS,
  },
  commands: [
    ["sql", STATEMENTS.join(";")],
    ["run", "buyers"],
  ],
};

export function drawnField(page: Page, table: string, name: string): Locator {
  return drawnNode(page, table).locator(`[data-column="${name}"]`);
}
