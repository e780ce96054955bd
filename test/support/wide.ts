/** Under TEST_WIDE=1 each adapter runs in every mode and variant, and otherwise in those that differ most. */
export const isWide = process.env.TEST_WIDE === '1';

export const firstUnlessWide = (variants) => (isWide ? variants : variants.slice(0, 1));
