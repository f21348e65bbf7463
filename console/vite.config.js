import { defineConfig } from 'vite';

const API_PATHS = '^/(berth|identity|placement|compute|networking|image|baremetal|reservation)/';

export default defineConfig({
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    // The libraries' marks for server-side React mean nothing here.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
    license: { fileName: 'assets/licenses.txt' },
  },
  server: { host: '127.0.0.1', proxy: { [API_PATHS]: { target: 'http://127.0.0.1:8770', ws: true } } },
});
