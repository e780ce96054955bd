import { type ApplicationOptions, type IdempotencyOptions, mergeOptions, type RouteOptions } from './options.js';
import { Protocol } from './protocol.js';

/** `true` takes the application's options as they are, and `false` leaves the route alone. */
export type RouteSetting<Request> = boolean | RouteOptions<Request> | undefined;

/** Gives each route its protocol, from an application's options and the route's own. */
export function protocolPicker<Request extends object>(
  once: object,
  options: ApplicationOptions<Request, unknown>,
): (setting: RouteSetting<Request>) => Protocol<Request> | undefined {
  const { global, ...defaults } = options ?? {};
  const create = (route: RouteOptions<Request>): Protocol<Request> =>
    new Protocol(once, mergeOptions(defaults, route) as IdempotencyOptions<Request>);
  let plain = global === false ? undefined : create({});
  const own = new WeakMap<object, Protocol<Request>>();
  return (setting) => {
    if (setting === false || (setting === undefined && global === false)) return undefined;
    if (typeof setting !== 'object') {
      plain ??= create({});
      return plain;
    }
    if (!own.has(setting)) own.set(setting, create(setting));
    return own.get(setting);
  };
}
