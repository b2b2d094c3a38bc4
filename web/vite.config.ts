import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  base: "/data-architect/",
  plugins: [react()],
  build: { emptyOutDir: true, reportCompressedSize: false, chunkSizeWarningLimit: 800 },
  server: { host: "127.0.0.1", proxy: { "/api": "http://127.0.0.1:8470" } },
});
