flow:
  name: clicks
  steps:
    - {name: read, type: source, config: {type: file, path: data/clicks.jsonl}, destination: flatten}
    - {name: flatten, type: dsl, dsl: {path: clicks.tr}, destination: store, error: rejects}
    - name: store
      type: destination
      config: {type: table, table: clicks}
      columns: {clicked_at: timestamp, customer_id: bigint, device: text, action: text, sku: text}
    - {name: rejects, type: destination, config: {type: file, path: out/bad_clicks.jsonl}}
