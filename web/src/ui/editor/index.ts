export { CodeEditor, type CodeEditorHandle } from "./CodeEditor";
export type { CodeLanguage, SqlTables } from "./languages";
