import fc from 'fast-check';

// A fixed seed keeps every run the same. Set TEST_SEED to explore.
fc.configureGlobal({ seed: Number(process.env.TEST_SEED ?? 20270102), numRuns: 500 });

/** From few characters, separators and digits among them, so that near misses are common. */
export const trickyText = fc.string({
  unit: fc.constantFrom('a', 'A', '1', ':', ',', ' ', '\0', 'é', '😀'),
  minLength: 1,
  maxLength: 4,
});

const text = fc.oneof(
  trickyText,
  fc.constantFrom('', '\ud800', '\ud801', '\uFFFD', 's1:a', 'n1;'),
  fc.string({ unit: 'binary' }),
);

export const { data } = fc.letrec((tie) => ({
  data: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(
      fc.constantFrom(null, undefined, true, false, 1, 1n),
      text,
      fc.double(),
      fc.bigInt(),
      fc.date({ noInvalidDate: true }),
      fc.uint8Array({ maxLength: 3 }),
      fc.uint8Array({ maxLength: 3 }).map((bytes) => Buffer.from(bytes)),
    ),
    fc.array(tie('data'), { maxLength: 3 }),
    fc.dictionary(text, tie('data'), { maxKeys: 3, noNullPrototype: true }),
    fc.array(tie('data'), { maxLength: 3 }).map((items) => new Set(items)),
    fc.array(fc.tuple(tie('data'), tie('data')), { maxLength: 2 }).map((pairs) => new Map(pairs)),
  ),
}));

export { fc };
