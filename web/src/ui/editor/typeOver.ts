import { EditorView } from "@codemirror/view";

/**
 * Replaces a selection with what is typed. Left to itself, Chromium would carry the old text's colour over in a style
 * attribute, which the content security policy forbids.
 */
export const typeOver = EditorView.domEventHandlers({
  beforeinput(event, view) {
    const selection = getSelection();
    const range = selection?.rangeCount ? selection.getRangeAt(0) : null;
    const text = event.data;
    if (event.inputType !== "insertText" || text === null || !range || range.collapsed) return false;
    if (view.state.readOnly) return true;
    const from = view.posAtDOM(range.startContainer, range.startOffset);
    const to = view.posAtDOM(range.endContainer, range.endOffset);
    const insert = view.state.toText(text);
    const typing = view.state.update({
      changes: { from, to, insert },
      selection: { anchor: from + insert.length },
      userEvent: "input.type",
      scrollIntoView: true,
    });
    const handlers = view.state.facet(EditorView.inputHandler);
    if (!handlers.some((handle) => handle(view, from, to, text, () => typing))) view.dispatch(typing);
    return true;
  },
});
