const [FIRST, SECOND] = [Symbol('first'), Symbol('second')];

/**
 * Express gives each request and response a new prototype, after which V8 makes a new shape in its old space for
 * every property that is added. Deleting one that is not the last turns the object into a dictionary, which has none.
 */
export function expectProperties(object: object): void {
  if (Object.hasOwn(Object.getPrototypeOf(object), 'constructor')) return;
  Reflect.deleteProperty(Object.assign(object, { [FIRST]: undefined, [SECOND]: undefined }), FIRST);
}
