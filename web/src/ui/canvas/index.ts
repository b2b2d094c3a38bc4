export { Canvas } from "./Canvas";
export { type Box, layOut } from "./layOut";
