// The layout and the links rely on these, so that nothing has to be measured. DatasetCard.css repeats them.
export const CARD_WIDTH = 188;
export const HEADER_HEIGHT = 48;
export const ROW_HEIGHT = 22;
export const ROWS_PADDING = 4;

/** With more nodes than this, none shows its columns, and all are plain boxes from afar. */
export const CROWD = 120;
