// A page in headless Chromium, which can reach nothing but loopback.

import { chromium } from "playwright-core";

import { PATIENCE, setting } from "./world.mjs";

const ARGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export async function withPage(url, use) {
  const browser = await chromium.launch({ executablePath: setting("HSX_CHROMIUM"), args: ARGS });
  try {
    const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
    page.setDefaultTimeout(PATIENCE);
    await page.goto(url);
    await use(page);
  } finally {
    await browser.close();
  }
}
