export { type Format, useFormat } from "./format";
export { type Language, setLanguage, useLanguage } from "./language";
export { pluralEn, pluralRu } from "./plural";
export { defineTexts, useTexts } from "./texts";
