import { python } from "@codemirror/lang-python";
import { PostgreSQL, sql } from "@codemirror/lang-sql";
import { yaml, yamlLanguage } from "@codemirror/lang-yaml";
import {
  completeFromList,
  type Completion,
  type CompletionContext,
  type CompletionResult,
} from "@codemirror/autocomplete";
import { indentUnit } from "@codemirror/language";
import type { Extension } from "@codemirror/state";

export type CodeLanguage = "sql" | "yaml" | "python" | "text";
/** The columns of each table. A table's name may have its schema before it. */
export type SqlTables = Record<string, readonly string[]>;

export function languageSupport(language: CodeLanguage, tables: SqlTables = {}): Extension {
  switch (language) {
    case "sql":
      return [
        sql({ dialect: PostgreSQL, schema: tables, upperCaseKeywords: true }),
        PostgreSQL.language.data.of({ autocomplete: (context: CompletionContext) => bareColumns(context, tables) }),
      ];
    case "yaml":
      // A model's SQL lies inside its YAML.
      return [
        yaml(),
        yamlLanguage.data.of({ autocomplete: completeFromList(Object.keys(tables)) }),
        yamlLanguage.data.of({ autocomplete: (context: CompletionContext) => bareColumns(context, tables) }),
      ];
    case "python":
      return [python(), indentUnit.of("    ")];
    case "text":
      return [];
  }
}

/** CodeMirror offers a column only after its table and a dot. This offers those of every table that the text names. */
function bareColumns(context: CompletionContext, tables: SqlTables): CompletionResult | null {
  const word = context.matchBefore(/[\p{L}\d_."]*/u);
  if (!word || /[."]/.test(word.text) || (word.text === "" && !context.explicit)) return null;
  if (context.tokenBefore(["String", "LineComment", "BlockComment"])) return null;
  const named = new Set(
    context.state.doc
      .toString()
      .toLowerCase()
      .match(/[\p{L}\d_]+/gu),
  );
  const options = Object.entries(tables)
    .filter(([table]) => named.has(table.slice(table.lastIndexOf(".") + 1).toLowerCase()))
    .flatMap(([table, columns]) =>
      columns.map((label): Completion => ({ label, apply: quoted(label), detail: table, type: "property", boost: 1 })),
    );
  return { from: word.from, options, validFor: /^[\p{L}\d_]*$/u };
}

function quoted(name: string): string {
  return /^[a-z_][a-z\d_]*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
}
