import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { programs } from '../servers/install.js';

/** One Chromium for the file. Returns a function that opens a page for one test. */
export function useBrowser() {
  let browser = null;
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath: join(programs('chromium'), 'chromium'),
      args: ['--disable-quic'],
    });
  });
  afterAll(() => browser.close());
  return async (options = {}) => {
    const page = await browser.newPage(options);
    onTestFinished(() => page.close());
    return page;
  };
}
