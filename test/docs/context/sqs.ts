export { debit, once, url as debitsUrl, url as eventsUrl } from './shared.js';
